/**
 * Inference reads the policies, so a fix could change the rule that judges it. This module keeps the original rules.
 */

import { COMMANDS } from "../../../core/types";
import { must } from "../../../core/unreachable";
import type { Condition, Rule, TableIntent } from "../../../program/intent/types";
import { compileCondition } from "../../../program/ir/condition";
import { relationOf } from "../../../schema/catalog/lookup";
import type { Oid } from "../../../schema/catalog/types";
import type { Analysis } from "../../../verify/checks/types";
import { Routes } from "../../../verify/routes/routes";
import { Counterparts } from "./counterparts";

function conditionsOf({ ownership, rules }: TableIntent): Condition[] {
  return [...(ownership ? [ownership.owner] : []), ...Object.values(rules).flatMap((rule) => [rule, ...rule.branches])];
}

/**
 * The patched schema with the intent of `before`. Protections and `visible` lines are declared, so they are the same
 * already.
 */
export async function underSameRules(before: Analysis, after: Analysis): Promise<Analysis> {
  const { catalog } = after.schema;
  const counterparts = new Counterparts(before, after);
  const moved = (oid: Oid): Oid =>
    must(counterparts.of(relationOf(before.schema.catalog, oid)), "a table after a fix").oid;
  const tables = new Map<Oid, TableIntent>();
  for (const was of before.intent.tables.values()) {
    const table = relationOf(catalog, moved(was.table));
    const now = after.intent.tables.get(table.oid);
    const known = now ? conditionsOf(now) : [];
    const carried = async <C extends Condition>(condition: C): Promise<C> => {
      const { sql, onPair } = condition;
      const same = known.find((other) => other.sql === sql && other.onPair === onPair);
      if (same) return { ...condition, expr: same.expr };
      const compiled = await compileCondition(after.db, catalog, table, sql, onPair);
      if (!compiled.ok) throw new Error(`The rule of ${table.name} no longer compiles: ${compiled.error.message}`);
      known.push({ sql, onPair, expr: compiled.expr });
      return { ...condition, expr: compiled.expr };
    };
    const rules: Record<string, Rule> = {};
    for (const command of COMMANDS) {
      const branches: Condition[] = [];
      for (const branch of was.rules[command].branches) branches.push(await carried(branch));
      rules[command] = { ...(await carried(was.rules[command])), branches };
    }
    const { ownership } = was;
    tables.set(table.oid, {
      table: table.oid,
      ownership: ownership && {
        ...ownership,
        through: ownership.through === null ? null : moved(ownership.through),
        owner: await carried(ownership.owner),
      },
      rules: rules as TableIntent["rules"],
      protections: now?.protections ?? [],
      visible: now?.visible ?? [],
    });
  }
  const { callers } = before.intent;
  return { ...after, intent: { ...after.intent, tables, callers }, routes: new Routes(after.schema, callers.roles) };
}
