import { qualifiedName, quoteIdent } from "../../core/sql/quote";
import type { Location } from "../../core/types";
import type { Catalog, Oid, Relation, Routine } from "../../schema/catalog/types";
import type { TriggerSite } from "./body";
import { isConcrete, type VariableRef } from "./build";
import type { Compiler } from "./compiler";
import { type LoweringScope, newScope } from "./context";
import { directEffectsOf, NOTHING, SummaryBuilder } from "./effect-summary";
import { gapOfTree } from "./gaps";
import { lexicalEffects, lexicalReads, objectsByName, tempTableSources } from "./lexical-effects";
import { type PgNode, reasonOf, Unsupported } from "./node-tree";
import { COMMAND, lowerQuery } from "./query";
import { schemasOn, searchPathOf } from "./search-path";
import {
  compose,
  isIdentifierToken,
  isOneOf,
  isQueryOrWrite,
  isSelfContained,
  nameToken,
  type Tokens,
  tokensToSql,
} from "./tokens";
import type { EffectSummary, Expr, Gap, Query, Slot, Statement, Write } from "./types";
import { assignedSlots, raisedValues, visitExprs, visitStatements } from "./walk";
import { lowerWrite, returnsOldOrNew } from "./write";

/** The variable that a name in a statement refers to, if no column has that name. */
export interface VariableBinding {
  /** Null if the variable's type is unknown, in which case a statement that uses it can't be compiled. */
  readonly usable: { readonly typeSql: string; readonly value: Expr } | null;
  /** The values that flow from the variable into an opaque statement that names it. */
  readonly inputs: readonly Expr[];
}

/** One SQL statement of a body. `node` is its tree, where Postgres gave one, and `parameters` name that tree's parameters. */
export type Lowered = { readonly node: PgNode | null; readonly parameters?: readonly string[] } & (
  | { readonly kind: "query"; readonly query: Query }
  | { readonly kind: "write"; readonly write: Write }
  /** `scope` resolves the references in `node`. `fails` is set if Postgres rejects the statement whenever it is run. */
  | { readonly kind: "opaque"; readonly gap: Gap; readonly scope?: LoweringScope; readonly fails?: boolean }
);

/** A command split into the statements to run first, and a last one that produces its rows. */
export interface Prepared {
  readonly before: readonly Statement[];
  readonly last: Lowered;
}

const CLOCK_LITERAL = /^[\s{[("]*(now|today|tomorrow|yesterday)\b|,\s*"?(now|today|tomorrow|yesterday)\b/i;

/** Errors in a statement's own form, which no missing table, column or function could explain. */
const MALFORMED = /^(aggregate|window) function(s are not allowed in| calls cannot) /;

export const DOES_NOT_COMPILE = "a statement that does not compile";

/** Holds the variables of one function body, and lowers the text of its SQL statements. */
export class FunctionFrame {
  readonly variables: { name: string; type: Oid }[] = [];
  readonly recordFields = new Map<Slot, readonly Oid[]>();
  readonly catalog: Catalog;
  readonly searchPath: string;
  readonly schemas: readonly string[];
  /** Whether a statement failed to compile, or has a name that is both a variable and a column. */
  mayNotCompile = false;
  private bodyReads: EffectSummary | undefined;

  constructor(
    readonly compiler: Compiler,
    readonly routine: Routine,
    readonly body: Tokens,
    readonly site: TriggerSite | null = null,
  ) {
    this.catalog = compiler.context.catalog;
    this.searchPath = searchPathOf(routine);
    this.schemas = schemasOn(this.searchPath);
  }

  newVariable(name: string, type: Oid): VariableRef {
    return { kind: "variable", type, slot: this.variables.push({ name, type }) - 1 };
  }

  bindingOf(value: Expr): VariableBinding {
    const typeSql = isConcrete(this.catalog, value.type) ? this.catalog.types.get(value.type)?.sql : undefined;
    return { usable: typeSql ? { typeSql, value } : null, inputs: value.kind === "constant" ? [] : [value] };
  }

  /** `line` counts from the body's first. */
  location(line: number): Location | null {
    const { location, bodyLine } = this.routine;
    return location && bodyLine !== null ? { file: location.file, line: bodyLine + line, column: 1 } : location;
  }

  scope(line: number, overrides: Partial<LoweringScope> = {}): LoweringScope {
    const recordFields = (slot: Slot): readonly Oid[] | undefined => this.recordFields.get(slot);
    const hidden = this.compiler.facts.hidden.get(this.routine.oid);
    return newScope(this.compiler.context, this.location(line), { recordFields, hidden, ...overrides });
  }

  /** A gap over all of the body's reads and variables, which bounds what a cursor or a temporary table may hold. */
  wholeGap(line: number, what: string, summary: EffectSummary): Gap {
    const inputs = this.variables.map(({ type }, slot): Expr => ({ kind: "variable", type, slot }));
    this.bodyReads ??= lexicalReads(this, this.body);
    const all = new SummaryBuilder().add(summary).add(this.bodyReads);
    return { what, location: this.location(line), summary: all, inputs };
  }

  /** A gap for a statement, whose effects are bounded by the names that occur in it. */
  namedGap(tokens: Tokens, what: string, bind: (name: string) => VariableBinding | null): Gap {
    const inputs = [...this.namesOf(tokens)].flatMap((name) => bind(name)?.inputs ?? []);
    return this.boundedGap(tokens[0]?.line ?? 0, what, lexicalEffects(this, tokens), inputs);
  }

  boundedGap(line: number, what: string, summary: EffectSummary, inputs: readonly Expr[]): Gap {
    if (objectsByName(this.catalog).tempTableCreators.includes(this.routine)) return this.wholeGap(line, what, summary);
    return { what, location: this.location(line), summary, inputs };
  }

  /** Replaces the statements with one opaque statement that has all their effects. */
  collapse(statements: readonly Statement[], what: string, line: number): Statement & { kind: "opaque" } {
    const inputs = new Map<Slot, Expr>();
    visitExprs(statements, (expr) => expr.kind === "variable" && inputs.set(expr.slot, expr));
    let returns = false;
    visitStatements(statements, (statement) => {
      if (statement.kind === "opaque") returns ||= statement.returns;
      else returns ||= statement.kind === "write" ? statement.emits : ["return", "emit"].includes(statement.kind);
    });
    const summary = directEffectsOf(this.catalog, statements);
    const gap = {
      what,
      location: this.location(line),
      summary,
      inputs: [...inputs.values()],
      raisesValues: raisedValues(statements).length > 0,
    };
    return { kind: "opaque", gap, assigns: [...assignedSlots(statements)], returns };
  }

  lower(tokens: Tokens, bind: (name: string) => VariableBinding | null): Lowered {
    const names = [...this.namesOf(tokens)];
    const { site } = this;
    const declared = site ? this.compiler.context.transitionTables.get(site.trigger.oid) : undefined;
    const transitions = declared?.filter((name) => names.includes(name)) ?? [];
    const table = transitions.length > 0 ? site?.relation : undefined;
    const opaque = (what: string, tempSources: readonly Oid[] = []): Lowered => {
      const gap = this.namedGap(tokens, what, bind);
      const reads = table ? [...tempSources, table.oid] : tempSources;
      const summary = new SummaryBuilder().add(gap.summary).add({ ...NOTHING, reads: new Set(reads) });
      return { kind: "opaque", gap: { ...gap, summary }, node: null };
    };
    if (!isQueryOrWrite(tokens)) return opaque(`the command ${tokens[0]?.value.toUpperCase()}`);
    if (!isSelfContained(tokens)) return opaque("a statement that could not be read");
    const complete = table ? withTransitions(tokens, transitions, table) : tokens;
    const bindings = new Map(names.map((name) => [name, bind(name)?.usable]));
    const compiled = this.compiler.statement({
      sql: tokensToSql(complete.map((token) => (token.kind === "parameter" ? nameToken(token.value, token) : token))),
      searchPath: this.searchPath,
      name: tokens.some((_, index) => this.isOwnName(tokens, index)) ? this.routine.name : null,
      names: new Map([...bindings].map(([name, usable]) => [name, usable?.typeSql ?? null])),
    });
    if (!compiled.ok) {
      this.mayNotCompile = true;
      if (MALFORMED.test(compiled.message)) return this.failing(tokens, failureOf(compiled.message, bind));
      // A table that doesn't exist may be a temporary one, which another function fills.
      const mayBeTemporary = /^relation "[^.]*" does not exist/.test(compiled.message);
      return opaque(failureOf(compiled.message, bind), mayBeTemporary ? tempTableSources(this.catalog) : []);
    }
    // Before PostgreSQL 18, `returning new.body` reads the variable NEW, which the sandbox's tree doesn't mention.
    if (["old", "new"].some((name) => names.includes(name) && bind(name)) && returnsOldOrNew(compiled.query))
      return opaque("RETURNING OLD or NEW");
    const parameter = (number: number): Expr => {
      const usable = bindings.get(compiled.parameters[number - 1] ?? "");
      if (!usable) throw new Unsupported("an unknown parameter");
      return usable.value;
    };
    const readsClock = tokens.some(({ kind, value }) => kind === "string" && CLOCK_LITERAL.test(value));
    const scope = this.scope(tokens[0]?.line ?? 0, { parameter, readsClock, transitions });
    return { ...lowerStatement(scope, compiled.query), parameters: compiled.parameters };
  }

  /** A statement that fails before it reads or writes anything. */
  failing(tokens: Tokens, what: string): Lowered {
    const gap = { what, location: this.location(tokens[0]?.line ?? 0), summary: NOTHING, inputs: [] };
    return { kind: "opaque", gap, node: null, fails: true };
  }

  /** The names that could be variables. */
  namesOf(tokens: Tokens): Set<string> {
    const isCandidate = (index: number): boolean =>
      !isOneOf(tokens[index - 1], ".") || this.isOwnName(tokens, index - 2);
    const names = tokens.filter(
      (token, index) => (isIdentifierToken(token) || token.kind === "parameter") && isCandidate(index),
    );
    return new Set(names.map(({ value }) => value));
  }

  private isOwnName(tokens: Tokens, index: number): boolean {
    const token = tokens[index];
    return isIdentifierToken(token) && token.value === this.routine.name && isOneOf(tokens[index + 1], ".");
  }
}

/** A SQL function has no transition tables, so CTEs with the table's columns take their names. */
function withTransitions(tokens: Tokens, names: readonly string[], table: Relation): Tokens {
  const line = tokens[0]?.line ?? 0;
  const ctes = names.map((name) => `${quoteIdent(name)} as (select * from ${qualifiedName(table)})`).join(", ");
  if (!isOneOf(tokens[0], "with")) return compose(line, `with ${ctes}`, tokens);
  const start = isOneOf(tokens[1], "recursive") ? 2 : 1;
  return compose(line, tokens.slice(0, start), `${ctes},`, tokens.slice(start));
}

/** Postgres takes `variable.field` for a missing table when the variable has no such field. */
function failureOf(message: string, bind: (name: string) => VariableBinding | null): string {
  const name = /^missing FROM-clause entry for table "(.*)"$/.exec(message)?.[1];
  const binding = name === undefined ? null : bind(name);
  if (!binding) return `${DOES_NOT_COMPILE} (${message})`;
  return binding.usable ? `a field that ${name} does not have` : `the record ${name}, whose fields are not known`;
}

export function lowerStatement(scope: LoweringScope, node: PgNode): Lowered {
  try {
    if (node.number("commandType") !== COMMAND.select) return { kind: "write", write: lowerWrite(scope, node), node };
    if (node.flag("hasModifyingCTE") && !scope.written) throw new Unsupported("a WITH clause that writes");
    return { kind: "query", query: lowerQuery(scope, node), node };
  } catch (error) {
    return { kind: "opaque", gap: gapOfTree(scope, node, reasonOf(error)), node, scope };
  }
}
