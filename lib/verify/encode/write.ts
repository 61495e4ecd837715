import { hasPrivilege } from "../../schema/catalog/privileges";
import { FALSE, TRUE } from "../../smt/factory";
import { coarseWrite, isCoarse } from "./coarse-writes";
import type { Execution, ProgramPoint } from "./execution";
import { opaqueConstructOf } from "./gaps";
import { hasEffects, hoist } from "./hoist";
import { effectsOfWrite, opaqueWrite } from "./opaque-write";
import { clausesFor } from "./policies";
import { codeOf, storesOf } from "./read";
import { chooseOutcome, NOTHING_WRITTEN, type WriteOutcome, type WriteRequest } from "./request";
import { writeWithRules } from "./rules";
import { writeTable } from "./table-write";
import { fireStatementTriggers } from "./triggers";
import { writeThroughView } from "./view-write";

const MAX_WRITE_DEPTH = 6;

/** INSERT, UPDATE and DELETE, with privileges, policies, triggers, constraints and referential actions. */
export function performWrite(run: Execution, request: WriteRequest, point: ProgramPoint): WriteOutcome {
  const { context } = run;
  const { catalog, schema } = context;
  const { relation, command } = request;
  const { scope } = point;
  context.touched.add(relation.oid);
  if (point.guard === FALSE) return NOTHING_WRITTEN;
  if (!request.follows && !scope.seesAll && !hasPrivilege(catalog, scope.role, relation, command))
    return { ...NOTHING_WRITTEN, raises: TRUE };

  if (isCoarse(request, scope)) return coarseWrite(run, request, point);
  if (scope.triggerDepth > MAX_WRITE_DEPTH) {
    const opaque = opaqueConstructOf({ what: "triggers that fire one another", location: relation.location }, scope);
    return opaqueWrite(run, request, effectsOfWrite(schema, request), opaque, point);
  }
  const hasRule = relation.rules.some((rule) => rule.command === command);
  return hasRule ? writeWithRules(run, request, point) : writeRelation(run, request, point);
}

/** The write itself, apart from the relation's rewrite rules. */
export function writeRelation(run: Execution, request: WriteRequest, point: ProgramPoint): WriteOutcome {
  const { context } = run;
  const { terms } = context;
  const { relation, command } = request;
  if (relation.kind === "view") return writeThroughView(run, request, point);

  accountForCalls(run, request, point);
  const before = fireStatementTriggers(run, request, "before", point);
  const inner = { ...point, guard: terms.and(point.guard, terms.not(before)) };
  const stores = storesOf(context, relation, request.only || (command === "insert" && relation.kind !== "partitioned"));
  const written = stores
    .map((store) => writeTable(run, request, store, inner))
    .reduce((a, b) => chooseOutcome(context, a, b), NOTHING_WRITTEN);
  const after = fireStatementTriggers(run, request, "after", {
    ...inner,
    guard: terms.and(inner.guard, terms.not(written.raises)),
  });
  return { ...written, raises: terms.or(before, written.raises, after) };
}

/** Policies, defaults and checks may call functions that write. */
function accountForCalls(run: Execution, { relation, command }: WriteRequest, point: ProgramPoint): void {
  const { context } = run;
  const code = codeOf(context, relation);
  const clauses = (["using", "check"] as const).flatMap((kind) =>
    [command, "select" as const].flatMap((which) => clausesFor(relation, which, kind, point.scope) ?? []),
  );
  const exprs = [
    ...clauses.map((clause) => clause.expr),
    ...(command === "delete" ? [] : [...code.checks, ...code.defaults]),
  ];
  for (const expr of new Set(exprs)) {
    // The VALUES wrapper makes `hoist` treat each call as one that may run many times.
    if (expr && hasEffects(context.schema.effects.of(expr)))
      hoist(run, { kind: "values", types: [expr.type], rows: [[expr]] }, point, true);
  }
}
