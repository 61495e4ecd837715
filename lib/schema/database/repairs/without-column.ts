/** The second reading of a guessed column: the real table lacks it, and so the policies that use it were never made. */

import { quoteLiteral } from "../../../core/sql/quote";
import type { Oid } from "../../catalog/types";
import type { Database } from "../../connection";
import type { WrittenName } from "../../input/classify";
import type { LoadStep } from "../plan";
import { columnUsesIn } from "./column-uses";
import { nameKey } from "./definitions";

export interface GuessedColumn {
  readonly relation: Oid;
  readonly table: WrittenName;
  readonly name: string;
}

/**
 * SQL that takes those policies away. Null if the column's absence could also widen access: by losing a restriction, a
 * constraint or a trigger, by leaving an older definition in place, or by failing a block that does more.
 */
export async function withoutColumn(
  db: Database,
  { relation, table, name }: GuessedColumn,
  steps: readonly LoadStep[],
): Promise<string | null> {
  const uses = (step: LoadStep): boolean =>
    step.statement.text.toLowerCase().includes(name.toLowerCase()) &&
    columnUsesIn(step).some((use) => use.column === name && nameKey(use.table) === nameKey(table));
  if (steps.some((step) => !onlyAdds(step, steps) && uses(step))) return null;
  const dependents = await db.rows(`
    select case when polpermissive then pg_catalog.format('drop policy if exists %I on %s', polname, polrelid::regclass) end as sql
    from pg_catalog.pg_attribute
    join pg_catalog.pg_depend on refobjid = attrelid and refobjsubid = attnum
    left join pg_catalog.pg_policy policy on classid = 'pg_catalog.pg_policy'::regclass and objid = policy.oid
    where attrelid = ${relation} and attname = ${quoteLiteral(name)}
      and classid <> 'pg_catalog.pg_rewrite'::regclass
      and not exists (select from pg_catalog.pg_index where indexrelid = objid and not indisunique)`);
  return dependents.every(({ sql }) => sql) ? ["select", ...dependents.map(({ sql }) => sql)].join(";\n") : null;
}

/** Whether the statement's failure would only have left out a policy or a route. Postgres checks no PL/pgSQL body. */
function onlyAdds(step: LoadStep, steps: readonly LoadStep[]): boolean {
  const { verb, object, name } = step.head;
  if (object === null) return verb !== "do" && verb !== "grant" && verb !== "revoke";
  if (verb === "comment" || object === "index") return true;
  if (verb !== "create") return false;
  if (object === "function") return /\blanguage\s+'?plpgsql\b/i.test(step.statement.text);
  const isNamed = ({ statement }: LoadStep): boolean => statement.text.toLowerCase().includes(name?.name ?? "");
  const isOtherDefinition = (other: LoadStep): boolean =>
    other !== step && ["create", "do"].includes(other.head.verb) && isNamed(other);
  return object === "policy" || (object === "view" && !steps.some(isOtherDefinition));
}
