import type { Level, LoweringScope } from "./context";
import { SummaryBuilder, treeEffects } from "./effect-summary";
import { lowerExpr } from "./expression";
import { PgNode, type PgValue, Unsupported } from "./node-tree";
import { cteOf, levelAbove, lowerParameter, lowerVar, PARAM, RTE } from "./references";
import type { Expr, Gap } from "./types";

/** A gap for a raw node tree: its direct effects, and the variables and outer columns that flow into it. */
export function gapOfTree(scope: LoweringScope, tree: PgValue, what: string): Gap {
  const { catalog } = scope.context;
  const summary = new SummaryBuilder().add(treeEffects(catalog, tree));
  const inputs = new Map<string, Expr>();
  const ctes = new Set<PgNode>();

  function addInput(lower: () => Expr): void {
    try {
      const input = lower();
      const isLeaf = input.kind === "column" || input.kind === "variable" || input.kind === "whole-row";
      if (input.kind !== "constant") inputs.set(isLeaf ? JSON.stringify(input) : String(inputs.size), input);
    } catch (error) {
      if (!(error instanceof Unsupported)) throw error;
      // An input that can't be lowered could carry any data.
      summary.anything = true;
    }
  }

  /** `depth` counts the queries entered below `level`. */
  function visit(value: PgValue, level: Level | null, depth: number, inSublink: boolean): void {
    if (Array.isArray(value)) for (const item of value) visit(item, level, depth, inSublink);
    if (!(value instanceof PgNode)) return;
    const here = { ...scope, level };
    if (level?.hoisted?.has(value)) addInput(() => lowerExpr(here, value));
    if (value.tag === "VAR" && value.number("varlevelsup") >= depth) addInput(() => lowerVar(here, value, depth));
    if (value.tag === "CASETESTEXPR" && scope.caseValue) addInput(scope.caseValue);
    if (value.tag === "PARAM") {
      const kind = value.number("paramkind");
      const isOwn = kind === PARAM.sublink ? inSublink : kind === PARAM.multiple && depth > 0;
      if (!isOwn) addInput(() => lowerParameter(here, value));
    }
    if (value.tag === "RANGETBLENTRY" && value.number("rtekind") === RTE.cte && value.number("ctelevelsup") >= depth) {
      const owner = levelAbove(level, value.number("ctelevelsup") - depth);
      const cte = cteOf(owner, value);
      if (!ctes.has(cte)) {
        ctes.add(cte);
        summary.add(treeEffects(catalog, cte));
        visit(cte, owner, 0, false);
      }
    }
    const inner = value.tag === "QUERY" ? depth + 1 : depth;
    for (const child of Object.values(value.fields)) visit(child, level, inner, inSublink || value.tag === "SUBLINK");
  }

  visit(tree, scope.level, 0, false);
  return { what, location: scope.location, summary, inputs: [...inputs.values()] };
}
