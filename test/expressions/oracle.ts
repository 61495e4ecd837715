import { must } from "../../lib/core/unreachable";
import { compileCondition } from "../../lib/program/ir/condition";
import { EffectAnalysis } from "../../lib/program/ir/effect-analysis";
import { lowerProgram } from "../../lib/program/ir/program";
import { type Expr, ROW } from "../../lib/program/ir/types";
import { visitExprs } from "../../lib/program/ir/walk";
import { findRelation } from "../../lib/schema/catalog/lookup";
import type { Relation } from "../../lib/schema/catalog/types";
import type { Database } from "../../lib/schema/connection";
import type { Term } from "../../lib/smt/types";
import { type AnalyzedSchema, EncodingContext } from "../../lib/verify/encode/context";
import { evaluate, truth } from "../../lib/verify/encode/expression";
import { callerScope, withRow } from "../../lib/verify/encode/scope";
import { Search } from "../../lib/verify/encode/search";
import { lazyTuple, same, symbolic, type Value } from "../../lib/verify/encode/value";
import { Concretizer } from "../../lib/verify/replay/concretizer";
import { learnFromPostgres } from "../../lib/verify/replay/lemmas";
import { load } from "../support/sandbox";
import { literal, SAMPLE_COLUMNS, SCHEMA, TYPE_NAMES, TYPES } from "./samples";

/** A value for each of `SAMPLE_COLUMNS`. */
export type SampleRow = readonly (string | null)[];

/** A row, and what Postgres made of a condition on it. */
export interface RowOutcome {
  readonly row: SampleRow;
  readonly answer: string | null;
}

/** Constants take the encoder's short cuts. Variables that are pinned by equalities take the solver's way. */
export const BINDINGS = ["constants", "variables"] as const;
export type Binding = (typeof BINDINGS)[number];

const LEARNING_ROUNDS = 3;

/** Puts one question to Postgres and to the encoding. */
export class Oracle {
  private readonly constants = new Map<string, Expr>();

  private constructor(
    private readonly db: Database,
    private readonly schema: AnalyzedSchema,
    private readonly table: Relation,
  ) {}

  static async start(): Promise<Oracle> {
    const { db, catalog, platform } = await load(SCHEMA, { platform: "supabase" });
    const program = await lowerProgram(db, catalog);
    const schema = {
      catalog,
      program,
      platform,
      effects: new EffectAnalysis(catalog, program),
      trusted: new Set<number>(),
    };
    const oracle = new Oracle(db, schema, must(findRelation(catalog, "public", "samples")));
    for (const type of TYPE_NAMES) {
      for (const value of [null, ...TYPES[type].values]) {
        const test = await oracle.compile(`${literal(type, value)} is null`);
        if (test.kind !== "is") throw new Error(`IS NULL was lowered to ${test.kind}.`);
        oracle.constants.set(literal(type, value), test.operand);
      }
    }
    return oracle;
  }

  async compile(sql: string): Promise<Expr> {
    const compiled = await compileCondition(this.db, this.schema.catalog, this.table, sql, false);
    if (!compiled.ok) throw new Error(`Postgres rejects ${sql}: ${compiled.error.message}`);
    return compiled.expr;
  }

  /** Postgres's value for an expression, as it prints it. Rows on which it fails are left out. */
  async observe(sql: string, rows: readonly SampleRow[]): Promise<RowOutcome[]> {
    const columns = columnsIn(sql);
    const values = rows.map((row) => `(${["0", ...columns.map((column) => valueIn(row, column))].join(", ")})`);
    const names = ["padding", ...columns.map(({ name }) => name)];
    const outcome = await this.db.trial(
      `select ${sql} as answer from (values ${values.join(", ")} offset 0) samples (${names.join(", ")})`,
    );
    if (outcome.ok) return rows.map((row, index) => ({ row, answer: must(outcome.rows[index]).answer ?? null }));
    if (!/^(2[12]|0A)/.test(outcome.error.code)) throw new Error(`${sql}: ${outcome.error.message}`);
    const observations: RowOutcome[] = [];
    for (const row of rows.length > 1 ? rows : []) observations.push(...(await this.observe(sql, [row])));
    return observations;
  }

  /** Whether the encoding allows all these answers at once, even after what the engine would learn from Postgres. */
  async allows(condition: Expr, observations: readonly RowOutcome[], binding: Binding): Promise<boolean> {
    const { context, pins, agreements } = this.encode(condition, observations, binding);
    const search = new Search(context, context.terms.and(pins, ...agreements));
    const asked = new Set<Term>();
    for (let round = 0; round < LEARNING_ROUNDS; round++) {
      const found = search.decide();
      if (found.kind !== "candidate") break;
      if (!(await learnFromPostgres(search, new Concretizer(found.justification, this.db), this.db, asked))) break;
    }
    return search.decide().kind !== "none";
  }

  /** Whether it is proved that no row can have another answer. */
  forces(condition: Expr, observations: readonly RowOutcome[], binding: Binding): boolean {
    const { context, pins, agreements } = this.encode(condition, observations, binding);
    const { terms } = context;
    return new Search(context, terms.and(pins, terms.not(terms.and(...agreements)))).decide().kind === "none";
  }

  /** The rows share a world, so that a function which is wrongly taken to respect equality contradicts itself. */
  private encode(condition: Expr, observations: readonly RowOutcome[], binding: Binding) {
    const context = new EncodingContext(this.schema, "authenticated");
    const { terms } = context;
    const scope = { ...callerScope(context), seesAll: true };
    const pins: Term[] = [];
    const agreements = observations.map(({ row, answer }) => {
      const tuple = lazyTuple(SAMPLE_COLUMNS.length, (index): Value => {
        const { name, type } = must(SAMPLE_COLUMNS[index]);
        const value = evaluate(must(this.constants.get(literal(type, row[index] ?? null))), scope);
        if (binding === "constants") return value;
        const variable = symbolic(context, context.uniqueName(name), [], value.type);
        pins.push(same(context, variable, value));
        return variable;
      });
      // A quantifier's body is encoded only during the search, which is too late to pin a column.
      for (const index of columnsOf(condition)) tuple.get(index);
      const { isTrue, isFalse } = truth(condition, withRow(scope, ROW, tuple));
      return terms.and(answer === "t" ? isTrue : terms.not(isTrue), answer === "f" ? isFalse : terms.not(isFalse));
    });
    return { context, pins: terms.and(...pins), agreements };
  }
}

function columnsOf(condition: Expr): number[] {
  const indexes: number[] = [];
  visitExprs(condition, (part) => {
    if (part.kind === "column" && part.source === ROW) indexes.push(part.index);
  });
  return indexes;
}

type Column = (typeof SAMPLE_COLUMNS)[number];

function columnsIn(sql: string): Column[] {
  return SAMPLE_COLUMNS.filter(({ name }) => new RegExp(`\\b${name}\\b`).test(sql));
}

function valueIn(row: SampleRow, column: Column): string {
  return literal(column.type, row[SAMPLE_COLUMNS.indexOf(column)] ?? null);
}

/** An expression and Postgres's answers, for the message of a failure. */
export function describeOutcomes(sql: string, observations: readonly RowOutcome[]): string {
  const given = (row: SampleRow) => columnsIn(sql).map((column) => `${column.name} = ${valueIn(row, column)}`);
  return [sql, ...observations.map(({ row, answer }) => `is ${answer} for ${given(row).join(", ")}`)].join("\n");
}
