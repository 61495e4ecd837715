/** Which triggers a write may fire, given who makes it. */

import { must } from "../../core/unreachable";
import { isBuiltin } from "../../program/ir/build";
import type { Expr } from "../../program/ir/types";
import { flattened } from "../../program/ir/walk";
import type { Catalog, Relation } from "../../schema/catalog/types";
import type { AnalyzedSchema } from "../encode/context";
import type { WriteCommand } from "../encode/execution";
import type { LiveTrigger } from "../encode/triggers";

/** In the order of firing. With no `user`, the triggers that fire for anyone. */
export function firingOn(
  { catalog, program }: AnalyzedSchema,
  on: Relation,
  command: WriteCommand,
  user: string | null,
): LiveTrigger[] {
  return on.triggers
    .map((trigger, index) => ({ on, trigger, ...must(program.relations.get(on.oid)?.triggers[index]) }))
    .filter(({ trigger: { mode, commands } }) => (mode === "origin" || mode === "always") && commands.includes(command))
    .filter(({ when }) => user === null || !flattened(when, "and").some((test) => excludes(catalog, test, user)));
}

/** Whether a test is `current_user = …` or `current_user in (…)`, and doesn't name this user. */
function excludes(catalog: Catalog, test: Expr, user: string): boolean {
  const call = test.kind === "array-test" && !test.all ? test.test : test;
  if (call.kind !== "call" || !isBuiltin(catalog.routines.get(call.routine), "nameeq")) return false;
  const [left, right] = call.args;
  if (left?.kind !== "keyword" || left.name !== "current_user" || !right) return false;
  const names = right.kind === "array" ? right.items : call === test ? [right] : null;
  return names?.every((name) => name.kind === "constant" && name.text !== user) === true;
}
