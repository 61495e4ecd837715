import { quoteLiteral } from "../../core/sql/quote";
import type { WitnessValue } from "../../core/types";
import { must } from "../../core/unreachable";
import { baseOid } from "../../schema/catalog/lookup";
import type { Column, Oid } from "../../schema/catalog/types";
import type { Database } from "../../schema/connection";
import { BOOL } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { keyedBy } from "../encode/compare";
import type { EncodingContext } from "../encode/context";
import type { Justification } from "../encode/justification";
import { familyOf, TYPE } from "../encode/types";
import { castTargetSql, NULL_ARGUMENT } from "../encode/uninterpreted";
import type { Value } from "../encode/value";
import type { Concrete, PartialAssignment } from "./assignment";
import { candidatesFor } from "./candidates";
import { type Application, EquivalenceClasses } from "./classes";
import { valueSql } from "./step-sql";

/** An atom of the model that the chosen values must satisfy. */
interface ValueConstraint {
  readonly atom: Term;
  readonly operands: readonly Term[];
  readonly sql: () => string;
}

const MAX_CANDIDATES = 48;

/** The value as an untyped literal, or as the expression that computes it. */
export function untypedValue(value: Concrete | null): WitnessValue {
  if (value === null) return { kind: "null", text: "null" };
  return value.text === undefined ? { kind: "expression", text: value.sql } : { kind: "string", text: value.text };
}

export function concreteSql(value: Concrete | null): string {
  return valueSql(untypedValue(value));
}

/**
 * Turns a model's equivalence classes into values. A class is a constant, is computed by Postgres from other classes,
 * or is free. For a free class, candidates are tried until Postgres finds that one satisfies the class's constraints.
 */
export class Concretizer implements PartialAssignment {
  readonly classes: EquivalenceClasses;
  /** The atoms that no candidate satisfied. */
  readonly unmet = new Set<Term>();
  /** Classes that are a user's id, the victim's first. */
  users: readonly Term[] = [];
  /** Added to numeric ids, so that they don't collide with those in a live database. */
  idOffset = 0;
  private readonly chosen = new Map<Term, Concrete>();
  private readonly computed = new Map<Term, Concrete>();
  private readonly inProgress = new Set<Term>();
  private readonly constraints: ValueConstraint[];

  constructor(
    readonly justification: Justification,
    private readonly db: Database,
  ) {
    this.classes = new EquivalenceClasses(justification);
    this.constraints = this.collectConstraints();
  }

  get context(): EncodingContext {
    return this.justification.context;
  }

  async ofValue(value: Value): Promise<Concrete | null> {
    return this.justification.holds(value.isNull) ? null : this.of(value.term);
  }

  async of(term: Term): Promise<Concrete> {
    if (term.sort === BOOL) return { text: String(this.justification.holds(term)) };
    const value = this.classes.of(term);
    if (value.kind === "constant") return { text: value.text };
    if (this.classes.isFree(value)) return this.choose(value, term);
    const known = this.computed.get(value);
    if (known) return known;
    for (const leaf of this.classes.leavesOf(value)) await this.choose(leaf, leaf);
    const sql = this.sqlOf(value, this.classes.typeOf(value));
    const result = this.isClockRelative(value) ? { sql } : await this.evaluate(sql);
    this.computed.set(value, result);
    return result;
  }

  /** The value as text. A value relative to the clock is evaluated now. */
  async textOf(term: Term): Promise<string> {
    const value = await this.of(term);
    return value.text ?? (await this.evaluate(value.sql)).text ?? "";
  }

  /** Whether every free class that `value` depends on has been assigned. */
  isAssigned(value: Term): boolean {
    return this.classes.leavesOf(value).every((leaf) => this.chosen.has(leaf));
  }

  isInProgress(value: Term): boolean {
    return this.classes.leavesOf(value).some((leaf) => this.inProgress.has(leaf));
  }

  taken(value: Term): Set<string> {
    const others = [...this.classes.all(), ...this.chosen.keys()].filter(
      (other) => other.sort === value.sort && other !== value,
    );
    return new Set(
      others.flatMap((other) =>
        other.kind === "constant" ? other.text : (this.chosen.get(other)?.text ?? this.computed.get(other)?.text ?? []),
      ),
    );
  }

  chosenCount(value: Term): number {
    return [...this.chosen.keys()].filter((other) => other.sort === value.sort).length;
  }

  /** The SQL for an assigned class. */
  sqlOf(value: Term, type: Oid): string {
    const { catalog } = this.context;
    const isPseudo = catalog.types.get(type)?.shape.kind === "pseudo";
    const cast = `::${castTargetSql(this.context, baseOid(catalog, isPseudo ? this.classes.typeOf(value) : type)).replace(/^pg_catalog\./, "")}`;
    if (value.kind === "constant") return (value.text === NULL_ARGUMENT ? "null" : quoteLiteral(value.text)) + cast;
    const use = this.classes.definitionOf(value);
    if (use)
      return baseOid(catalog, use.meaning.type) === baseOid(catalog, type)
        ? this.render(use)
        : `(${this.render(use)})${cast}`;
    const chosen = this.chosen.get(value) ?? { text: "0" };
    return chosen.text === undefined ? `(${chosen.sql})${cast}` : quoteLiteral(chosen.text) + cast;
  }

  render({ meaning, args }: Application): string {
    return meaning.render(args.map((arg, index) => this.sqlOf(arg, must(meaning.argTypes[index]))));
  }

  isClockRelative(value: Term): boolean {
    return this.classes.partsOf(value).some((part) => {
      const use = this.classes.definitionOf(part);
      return (
        this.chosen.get(part)?.sql !== undefined ||
        (use?.args.length === 0 && familyOf(this.context.catalog, use.meaning.type) === "time")
      );
    });
  }

  async evaluate(sql: string): Promise<Concrete> {
    const outcome = await this.db.trial(`select ${sql} as value`);
    return { text: (outcome.ok ? outcome.rows[0]?.value : null) ?? "" };
  }

  private async choose(value: Term, member: Term): Promise<Concrete> {
    const known = this.chosen.get(value);
    if (known) return known;
    // A value that contains itself can't exist, so any placeholder will do.
    if (this.inProgress.has(value)) return { text: "0" };
    this.inProgress.add(value);
    const own = this.constraints.filter(({ operands }) =>
      operands.some((operand) => this.classes.leavesOf(operand).includes(value)),
    );
    const related = [
      ...new Set(own.flatMap(({ operands }) => operands.flatMap((operand) => this.classes.partsOf(operand)))),
    ].filter((other) => other !== value);
    const candidates = await candidatesFor(this, value, member, related);
    this.inProgress.delete(value);

    const isReady = ({ operands }: ValueConstraint): boolean =>
      operands.every((operand) =>
        this.classes.leavesOf(operand).every((leaf) => leaf === value || this.chosen.has(leaf)),
      );
    const ready = own.filter(isReady);
    const columns = this.classes.columnsOf(value, member);
    const taken = this.taken(value);
    const forbidden = this.mustDifferFrom(value);
    let best = { candidate: must(candidates[0], "a candidate"), cost: Number.POSITIVE_INFINITY, unmet: ready };
    for (const candidate of candidates.slice(0, MAX_CANDIDATES)) {
      const clash =
        candidate.text === undefined ? 0 : forbidden.has(candidate.text) ? 2 : taken.has(candidate.text) ? 1 : 0;
      if (clash >= best.cost) continue;
      this.chosen.set(value, candidate);
      const unmet = await this.test(value, ready, columns);
      const cost = unmet ? clash + 2 * unmet.length : Number.MAX_SAFE_INTEGER;
      if (cost < best.cost) best = { candidate, cost, unmet: unmet ?? ready };
      if (cost === 0) break;
    }
    this.chosen.set(value, best.candidate);
    for (const { atom } of best.unmet) this.unmet.add(atom);
    return best.candidate;
  }

  private mustDifferFrom(value: Term): Set<string> {
    const others = this.classes.differences.flatMap(({ args }) => {
      const [a, b] = args.map((arg) => this.classes.of(arg));
      return a === value && b ? [b] : b === value && a ? [a] : [];
    });
    return new Set(
      others.flatMap((other) => (other.kind === "constant" ? other.text : (this.chosen.get(other)?.text ?? []))),
    );
  }

  /** The constraints that the current choice violates. Null if Postgres rejects the value itself. */
  private async test(
    value: Term,
    constraints: readonly ValueConstraint[],
    columns: readonly Column[],
  ): Promise<ValueConstraint[] | null> {
    const { catalog } = this.context;
    const fits = columns.flatMap((column) => {
      const family = familyOf(catalog, column.type);
      const sql = this.sqlOf(value, column.type);
      // A domain rejects a value with an error, even if the model doesn't include the domain's checks.
      if (catalog.types.get(column.type)?.shape.kind === "domain")
        return [`(${sql}::${column.typeSql})::text is not null`];
      if (family === "text" || family === "number")
        return column.typmod > 0 ? [`${sql}::${column.typeSql} = ${sql}`] : [];
      return family === "other" || family === "record" ? [`(${sql}::${column.typeSql})::text is not null`] : [];
    });
    const type = this.classes.typeOf(value);
    if (columns.length === 0 && familyOf(catalog, type) === "other" && catalog.types.get(type)?.shape.kind !== "pseudo")
      fits.push(`(${this.sqlOf(value, type)})::text is not null`);
    const tests = [...constraints.map(({ sql }) => sql()), ...new Set(fits)];
    if (tests.length === 0) return [];
    const outcome = await this.db.trial(`select ${tests.map((test, index) => `(${test}) as "${index}"`).join(", ")}`);
    const passes = (index: number): boolean => outcome.ok && outcome.rows[0]?.[index] === "t";
    if (!outcome.ok || tests.some((_, index) => index >= constraints.length && !passes(index))) return null;
    return constraints.filter((_, index) => !passes(index));
  }

  private collectConstraints(): ValueConstraint[] {
    const { classes, justification } = this;
    const { catalog } = this.context;
    const sideOf = (atom: Term, index: number): Term => {
      const side = must(atom.args[index]);
      return classes.of(atom.kind === "lt" ? keyedBy(side) : side);
    };
    const pair = (atom: Term): [Term, Term] => [sideOf(atom, 0), sideOf(atom, 1)];
    const compared = (atom: Term, operator: string): ValueConstraint => {
      const [a, b] = pair(atom);
      const type = classes.typeOf(a.kind === "constant" ? b : a);
      const side = (value: Term): string =>
        atom.kind === "lt" && familyOf(catalog, type) === "other"
          ? this.sqlOf(value, type)
          : this.comparable(this.sqlOf(value, familyOf(catalog, type) === "number" ? TYPE.numeric : type), type);
      return {
        atom,
        operands: [a, b],
        sql: () => `(${side(a)} ${operator} ${side(b)}) = ${justification.holds(atom)}`,
      };
    };
    const isBuiltAround = ({ meaning, args }: Application): boolean =>
      meaning.view !== undefined && meaning.view !== "parse" && classes.isFree(must(args[0]));
    const calls = classes.uses
      .filter(
        (use) => !isBuiltAround(use) && (use.term.sort === BOOL || classes.definitionOf(classes.of(use.term)) !== use),
      )
      .map((use): ValueConstraint => {
        const { term, meaning, args } = use;
        if (term.sort === BOOL)
          return { atom: term, operands: args, sql: () => `(${this.render(use)}) = ${justification.holds(term)}` };
        const result = classes.of(term);
        return {
          atom: term,
          operands: [...args, result],
          sql: () =>
            `${this.comparable(this.render(use), meaning.type)} = ${this.comparable(this.sqlOf(result, meaning.type), meaning.type)}`,
        };
      });
    const isReal = (atom: Term): boolean => this.context.peek(`type of ${sideOf(atom, 0).sort.name}`) !== undefined;
    const isComputed = (atom: Term): boolean => pair(atom).some((side) => classes.definitionOf(side) !== undefined);
    return [
      ...calls,
      ...classes.orders.filter(isReal).map((atom) => compared(atom, "<")),
      ...classes.differences.filter(isComputed).map((atom) => compared(atom, "=")),
    ];
  }

  private comparable(sql: string, type: Oid): string {
    const family = familyOf(this.context.catalog, type);
    return family === "number" || family === "time" || family === "uuid" || family === "enum" ? sql : `(${sql})::text`;
  }
}
