import { assign, BOOL_OID, is, not, selectQuery, TEXT_OID } from "../build";
import { opaqueExpr, projectQuery } from "../coerce";
import { ANYTHING, directEffectsOf, isEmptySummary, SummaryBuilder } from "../effect-summary";
import { lowerForEffect } from "../for-effect";
import type { FunctionFrame, Lowered, Prepared, VariableBinding } from "../frame";
import { tempTableSources } from "../lexical-effects";
import { nth, PgNode, type PgValue, reasonOf, Unsupported } from "../node-tree";
import { outputEntries } from "../query";
import { splitStatement } from "../split/split";
import { templateEffects } from "../template-effects";
import { type BodyToken, nameToken, type Tokens } from "../tokens";
import type { EffectSummary, Expr, Query, Statement } from "../types";
import { isHole, isSortKey, templateOf } from "./dynamic";
import { FREE_FORM, type SqlTemplate, type SqlTemplates, TemplateEvaluator } from "./templates";

/** Lowers one EXECUTE. */
export class ExecuteLowering {
  private readonly before: Statement[] = [];
  private readonly parameters: readonly Expr[];

  constructor(
    private readonly frame: FunctionFrame,
    private readonly line: number,
    private readonly text: Expr,
    using: readonly Expr[],
  ) {
    this.parameters = using.map((value) => this.stored(value));
  }

  /** `known` holds the string's possible values, if constant propagation has found them. */
  lower(known: SqlTemplates | undefined): Prepared {
    const { frame, text, before } = this;
    const texts = (known ?? new TemplateEvaluator(frame.catalog).attempt(text))?.filter((one) => one !== null);
    if (!texts) return this.opaque(ANYTHING);
    try {
      // EXECUTE of NULL is an error, which an empty script over-approximates.
      const [first = this.script({ sql: "", holes: [] }), ...others] = texts.map((one) => this.script(one));
      const prepared = others.length === 0 ? first : this.anyOf(first, others);
      // The string's value is unused, but the calls that build it still have effects.
      if (!isEmptySummary(directEffectsOf(frame.catalog, text))) this.stored(text);
      return { before: [...before, ...prepared.before], last: prepared.last };
    } catch (error) {
      reasonOf(error);
      const summary = new SummaryBuilder();
      for (const { sql } of texts) summary.add(templateEffects(frame, sql));
      // The statement may name a temporary table, or a trigger's transition table.
      for (const oid of tempTableSources(frame.catalog)) summary.reads.add(oid);
      if (frame.site && frame.compiler.context.transitionTables.has(frame.site.trigger.oid))
        summary.reads.add(frame.site.relation.oid);
      return this.opaque(summary);
    }
  }

  /** The string is the gap's first input, which is how constant propagation finds it. */
  private opaque(effects: EffectSummary): Prepared {
    const { frame, line, text, parameters, before } = this;
    const summary = new SummaryBuilder().add(effects).add(directEffectsOf(frame.catalog, text));
    const gap = frame.boundedGap(line, FREE_FORM, summary, parameters);
    return {
      before,
      last: { kind: "opaque", gap: { ...gap, isDynamic: true, inputs: [text, ...gap.inputs] }, node: null },
    };
  }

  private stored(value: Expr): Expr {
    if (value.kind === "variable" || value.kind === "constant") return value;
    const variable = this.frame.newVariable("argument", value.type);
    this.before.push(assign(variable, value));
    return variable;
  }

  private script(text: SqlTemplate): Prepared {
    const { frame, line } = this;
    const holes = [...text.holes];
    const steps = templateOf(text.sql, line).map((tokens) =>
      this.statement(tokens, holes.splice(0, tokens.filter(isHole).length)),
    );
    const { before, last } = splitStatement(
      frame,
      steps.pop() ?? { kind: "query", query: selectQuery([]), node: null },
    );
    return { before: [...steps.flatMap((step) => lowerForEffect(frame, frame.scope(line), step)), ...before], last };
  }

  private statement(tokens: Tokens, holes: SqlTemplate["holes"]): Lowered {
    const { frame } = this;
    const holeName = (index: number): string => `hole ${index}`;
    const bind = (name: string): VariableBinding | null => {
      const value = name.startsWith("$")
        ? this.parameters[Number(name.slice(1)) - 1]
        : holes.find((_, index) => holeName(index) === name);
      return value ? frame.bindingOf(value) : null;
    };
    if (holes.length === 0) return frame.lower(tokens, bind);
    const word = (hole: BodyToken, text: string): BodyToken => ({
      ...hole,
      kind: "word",
      value: text,
      text,
      spaced: true,
    });
    const places = [...tokens.keys()].filter((place) => isHole(nth(tokens, place)));
    const filled = (fill: (hole: BodyToken, index: number) => BodyToken): Lowered =>
      frame.lower(
        tokens.map((token, place) => {
          // All rows tie on a constant sort key, so any order is possible.
          if (isSortKey(tokens, place)) return word(token, "current_date");
          return isHole(token) ? fill(token, places.indexOf(place)) : token;
        }),
        bind,
      );
    if (places.every((place, index) => holes[index] !== null || isSortKey(tokens, place))) {
      // A quoted literal takes its type from its context, as NULL does, but a parameter has its own. Both forms must
      // resolve alike.
      const untyped = filled((hole) => word(hole, "null"));
      const typed = filled((hole, index) => nameToken(holeName(index), hole));
      if (typed.node && untyped.node && resolvesAlike(typed.node, untyped.node)) return typed;
    }
    throw new Unsupported(FREE_FORM);
  }

  /** A nondeterministic choice between several scripts. */
  private anyOf(first: Prepared, others: readonly Prepared[]): Prepared {
    const { frame, line } = this;
    const scope = frame.scope(line);
    const all = [first, ...others];
    const choice = (): Expr => is(this.stored(opaqueExpr(scope, BOOL_OID, "a choice of dynamic SQL")), "true");
    const shape = ({ last }: Prepared): string | null =>
      last.kind === "query" && last.node
        ? JSON.stringify([last.query.types, outputEntries(last.node).map((entry) => entry.fields.resname)])
        : null;
    const queries = all.flatMap((one) =>
      one.last.kind === "query" && one.before.length === 0 && shape(one) !== null && shape(one) === shape(first)
        ? [one.last.query]
        : [],
    );
    if (queries.length === all.length) {
      const when = (where: Expr, query: Query): Query => {
        const rows = projectQuery(scope, query, (outputs) => outputs, true);
        return rows.kind === "select" ? { ...rows, where } : rows;
      };
      const query = queries.reduce((left, right): Query => {
        const picked = choice();
        return { kind: "union", types: left.types, left: when(picked, left), right: when(not(picked), right) };
      });
      return { before: [], last: { kind: "query", query, node: first.last.node } };
    }
    const statements = all
      .map(({ before, last }) => [...before, ...lowerForEffect(frame, scope, last)])
      .reduce((consequent, alternative): Statement[] => [{ kind: "if", condition: choice(), consequent, alternative }]);
    if (all.every(({ last }) => last.kind === "write" && last.write.returning.length === 0))
      return { before: statements, last: { kind: "query", query: selectQuery([]), node: null } };
    return { before: [], last: { kind: "opaque", gap: frame.collapse(statements, FREE_FORM, line).gap, node: null } };
  }
}

/** Whether two trees differ only in that the first has parameters where the second has constants of their types. */
function resolvesAlike(typed: PgValue, untyped: PgValue): boolean {
  if (typed instanceof PgNode && untyped instanceof PgNode) {
    if (untyped.tag === "CONST" && typed.tag === "PARAM") return typed.text("paramtype") === untyped.text("consttype");
    if (untyped.tag === "CONST" && typed.tag === "COERCEVIAIO") {
      const isText = typed.child("arg").fields.paramtype === String(TEXT_OID);
      return isText && typed.text("resulttype") === untyped.text("consttype");
    }
    const isIncidental = (name: string): boolean => /^(paramid|resname|location|stmt_len|stmt_location)$/.test(name);
    const sameField = (name: string): boolean =>
      isIncidental(name) || resolvesAlike(typed.fields[name] ?? null, untyped.fields[name] ?? null);
    return typed.tag === untyped.tag && Object.keys(typed.fields).every(sameField);
  }
  if (Array.isArray(typed) && Array.isArray(untyped))
    return typed.length === untyped.length && typed.every((item, index) => resolvesAlike(item, untyped[index]));
  return String(typed) === String(untyped);
}
