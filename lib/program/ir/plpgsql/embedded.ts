import { quoteIdent } from "../../../core/sql/quote";
import type { Oid, Routine } from "../../../schema/catalog/types";
import { isConcrete, isInput, isOutput, loneOutput, selectQuery, TEXT_OID, VOID_OID } from "../build";
import { coerceEach, withoutTypmod } from "../coerce";
import type { FunctionFrame, Lowered, Prepared } from "../frame";
import { objectsByName } from "../lexical-effects";
import { type PgNode, visitNodes } from "../node-tree";
import { splitStatement } from "../split/split";
import { compose, dottedName, isOneOf, splitTokens, type Tokens } from "../tokens";
import type { Expr } from "../types";
import { ambiguousName, isOperator } from "./ambiguity";
import { ExecuteLowering } from "./execute";
import type { SqlCommand } from "./syntax";
import type { SqlTemplates } from "./templates";
import type { Variables } from "./variables";

/** Lowers the SQL within a PL/pgSQL body. */
export class EmbeddedSql {
  /**
   * The EXECUTE strings whose expressions alone don't determine the SQL. Constant propagation may still resolve them.
   */
  readonly freeForm = new Map<Expr, SqlCommand>();

  constructor(
    private readonly frame: FunctionFrame,
    private readonly variables: Variables,
    /** The setting of `variable_conflict`. */
    private readonly conflict: string,
    private readonly knownTexts: ReadonlyMap<SqlCommand, SqlTemplates>,
  ) {}

  statement(source: Tokens): Lowered {
    const written = this.conflict === "use_variable" ? this.preferVariables(source) : source;
    const tokens = this.variables.unqualify(written);
    const step = this.frame.lower(tokens, this.variables.bind);
    if (!step.node || !this.mayClash(written, tokens, step.node)) return step;
    if (this.conflict === "error") {
      this.frame.mayNotCompile = true;
      const name = written.length === tokens.length ? ambiguousName(tokens, step, this.variables) : null;
      return name === null
        ? step
        : this.frame.failing(tokens, `the name ${name}, which is both a variable and a column`);
    }
    const gap = this.frame.namedGap(tokens, "a name that is both a variable and a column", this.variables.bind);
    return { kind: "opaque", gap, node: null };
  }

  /** Lowers an expression, without coercion. `expected` is the type that it will be coerced to. */
  expression(tokens: Tokens, expected: Oid = TEXT_OID): Expr {
    const [first] = tokens;
    const line = first?.line ?? 0;
    const { catalog } = this.frame;
    if (first && tokens.length === 1) {
      if (isOneOf(first, "null")) return { kind: "constant", type: expected, text: null };
      // A keyword such as `current_role` keeps its meaning, even if a variable has that name.
      const isName = first.kind === "name" || (first.kind === "word" && quoteIdent(first.value) === first.value);
      const value = isName ? this.variables.bind(first.value)?.usable?.value : null;
      if (value) return value;
    }
    const isLiteral = tokens.length === 1 && first?.kind === "string" && isConcrete(catalog, expected);
    const cast = isLiteral ? `::${catalog.types.get(expected)?.sql}` : "";
    const step = this.statement(compose(line, "select", tokens, cast));
    const type = step.kind === "query" && step.query.types.length === 1 ? step.query.types[0] : undefined;
    if (step.kind === "query" && type !== undefined) {
      return loneOutput(step.query) ?? { kind: "scalar", type, query: step.query };
    }
    const gap =
      step.kind === "opaque"
        ? step.gap
        : this.frame.namedGap(compose(line, "select", tokens), "a list of values", this.variables.bind);
    return { kind: "opaque", type: expected, gap };
  }

  command(command: SqlCommand, line: number): Prepared {
    if (command.kind === "dynamic") return this.dynamic(command, line);
    const step = isOneOf(command.sql[0], "call") ? this.call(command.sql) : this.statement(command.sql);
    return step.kind === "opaque" && step.fails
      ? { before: [{ kind: "raise" }], last: step }
      : splitStatement(this.frame, step);
  }

  /** The arguments that a procedure may assign to. */
  callTargets(tokens: Tokens): Tokens[] {
    const { candidates, args } = this.callParts(tokens);
    if (!candidates.some(({ parameters }) => parameters.some(isOutput))) return [];
    const values = args.map((arg) =>
      isOneOf(arg[1], ":=") ? arg.slice(2) : isOneOf(arg[2], ">") ? arg.slice(3) : arg,
    );
    return values.filter((value) => {
      const parts = dottedName(value, 0);
      const kind = this.variables.resolve(parts)?.variable.kind;
      return value.length === 2 * parts.length - 1 && kind !== undefined && kind !== "fixed";
    });
  }

  private callParts(tokens: Tokens): { candidates: Routine[]; args: Tokens[] } {
    const parts = dottedName(tokens, 1);
    const candidates = (objectsByName(this.frame.catalog).routines.get(parts.at(-1) ?? "") ?? []).filter(
      ({ kind, schema }) => kind === "procedure" && (parts.length === 1 || schema === parts.at(-2)),
    );
    return {
      candidates,
      args: splitTokens(tokens.slice(2 * parts.length + 1, -1), ",").filter((arg) => arg.length > 0),
    };
  }

  /** CALL can't be compiled in a SQL function, so only a call that needs no overload resolution is lowered. */
  private call(tokens: Tokens): Lowered {
    const { candidates, args } = this.callParts(tokens);
    const [routine] = candidates;
    const isPlain = routine?.parameters.every((parameter) => isInput(parameter) && parameter.mode === "in");
    const isNamed = args.some((arg) => isOneOf(arg[1], ":=") || (isOneOf(arg[1], "=") && isOneOf(arg[2], ">")));
    if (!routine || candidates.length > 1 || !isPlain || isNamed || args.length !== routine.parameters.length) {
      return this.statement(tokens);
    }
    const places = routine.parameters.map(({ type }) => withoutTypmod(type));
    const values = args.map((arg, index) => this.expression(arg, places[index]?.type));
    const coerced = coerceEach(this.frame.scope(tokens[0]?.line ?? 0), values, places);
    const call: Expr = {
      kind: "call",
      type: VOID_OID,
      routine: routine.oid,
      args: coerced,
      operator: null,
      cast: false,
      collation: 0,
    };
    return { kind: "query", query: selectQuery([call]), node: null };
  }

  private dynamic(command: SqlCommand & { kind: "dynamic" }, line: number): Prepared {
    // The copy has its own identity, since one variable may be executed in several places with different values.
    const text = { ...this.expression(command.text) };
    const using = command.using.map((tokens) => this.expression(tokens));
    const prepared = new ExecuteLowering(this.frame, line, text, using).lower(this.knownTexts.get(command));
    const { last } = prepared;
    if (last.kind === "opaque" && last.gap.inputs[0] === text) this.freeForm.set(text, command);
    return prepared;
  }

  /** Under `use_variable`, renames each variable that is an operand, so that no column can capture it. */
  private preferVariables(tokens: Tokens): Tokens {
    return tokens.map((token, index) => {
      const [before, after] = [tokens[index - 1], tokens[index + 1]];
      const isName = token.kind === "name" || (token.kind === "word" && quoteIdent(token.value) === token.value);
      const startsCondition = isOneOf(before, "where", "and", "or", "when") && isOperator(after);
      const isOperand = (isOperator(before) || startsCondition) && !isOneOf(after, "(", ".");
      const variable = isName && isOperand ? this.variables.find(token.value) : null;
      return variable ? this.variables.rename(variable, token) : token;
    });
  }

  /**
   * Whether a name could resolve differently in PL/pgSQL. Compiling prefers a column to a variable of the same name.
   * That over-approximates the default, where the clash is an error, and is exact under `use_column` except for
   * rewritten labels.
   */
  private mayClash(written: Tokens, tokens: Tokens, node: PgNode): boolean {
    const isRewritten = written.length !== tokens.length;
    if (this.conflict === "use_column" && !isRewritten) return false;
    const names = this.frame.namesOf(written);
    let clashes = false;
    visitNodes(node, (entry) => {
      if (entry.tag !== "RANGETBLENTRY") return;
      const alias = entry.child("eref").text("aliasname");
      const isLabel = names.has(alias) && this.variables.isLabel(alias);
      const isVariable = (name: string): boolean =>
        this.isUsedBare(written, name) && this.variables.find(name) !== null;
      clashes ||=
        isLabel ||
        (this.conflict !== "use_column" && [alias, ...entry.child("eref").strings("colnames")].some(isVariable));
    });
    return clashes;
  }

  private isUsedBare(tokens: Tokens, name: string): boolean {
    return tokens.some(
      (token, index) => token.kind !== "string" && token.value === name && !isOneOf(tokens[index - 1], ".", "as"),
    );
  }
}
