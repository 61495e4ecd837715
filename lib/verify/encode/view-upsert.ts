/**
 * `INSERT … ON CONFLICT DO UPDATE` on a view updates a row of the table below it. Unlike an UPDATE on the view, it fires
 * none of the view's INSTEAD OF UPDATE triggers, and on older servers it ignores the view's WHERE (CVE-2026-16237).
 */
import { type ServerVersions, serversNamed } from "../../core/postgres-version";
import { must } from "../../core/unreachable";
import { relationOf } from "../../schema/catalog/lookup";
import { hasPrivilege, permittedColumns } from "../../schema/catalog/privileges";
import type { Relation } from "../../schema/catalog/types";
import { TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { defaultValue } from "./new-row";
import { codeOf } from "./read";
import type { ViewUpsert } from "./request";
import type { Scope } from "./scope";
import { triggersOn } from "./triggers";
import { same, type Tuple } from "./value";

/** The first minor release of each major version that refuses a conflicting row which the view hides. */
const FIRST_FIXED: Readonly<Record<number, number>> = { 15: 20, 16: 16, 17: 12, 18: 6 };

/** The upsert that a caller may send in place of an UPDATE on this view. Undefined if it would reach nothing more. */
export function upsertThrough(view: Relation, scope: Scope): ViewUpsert | undefined {
  const { context } = scope;
  const { catalog, terms } = context;
  if (!view.view || !hasPrivilege(catalog, scope.role, view, "insert")) return undefined;
  let [table, chosen] = [view, permittedColumns(catalog, scope.role, view, "insert")];
  let [isElevated, hasFilter, skipsTrigger] = [false, false, false];
  while (table.view) {
    const query = must(codeOf(context, table).view);
    const [from] = query.kind === "select" ? query.from : [];
    const hasInstead = (command: "insert" | "update"): boolean =>
      triggersOn(context, table, command, "instead", true).length > 0;
    const isAutomatic = table.view.writable.includes("insert") && !hasInstead("insert");
    if (!isAutomatic || query.kind !== "select" || from?.kind !== "relation") return undefined;
    isElevated ||= !table.view.securityInvoker;
    hasFilter ||= query.where !== null;
    skipsTrigger ||= hasInstead("update");
    const withDefault = table.columns.flatMap((column, index) => (column.default ? [index] : []));
    chosen = [...chosen, ...withDefault].flatMap((index) => {
      const output = query.outputs[index];
      return output?.kind === "column" ? [output.index] : [];
    });
    table = relationOf(catalog, from.relation);
  }
  const affected = hasFilter ? unfixedServers(context.schema.server) : [];
  if (!isElevated || table.uniqueKeys.length === 0 || (affected.length === 0 && !skipsTrigger)) return undefined;

  const base = table;
  const setsAnyKey = base.kind === "partitioned" || triggersOn(context, base, "insert", "before", true).length > 0;
  const conflictsIn = (column: number | null, old: Tuple): Term =>
    column === null || setsAnyKey || chosen.includes(column) || base.columns[column]?.generated
      ? TRUE
      : same(context, old.get(column), defaultValue(base, column, scope));
  const danger = skipsTrigger
    ? "skips its INSTEAD OF UPDATE trigger, on every version of PostgreSQL"
    : `can take over a row that the view hides, on ${serversNamed(affected)}`;
  const remedy = skipsTrigger ? "" : " If your server is newer, name its minor version with --postgres-version.";
  return {
    isSent: context.undecidable({
      what: `an upsert through the view ${view.name}`,
      location: view.location,
      routine: null,
      explanation: `An upsert through the view ${view.name} ${danger}. Revoke INSERT or UPDATE on the view, or make it security_invoker.${remedy}`,
    }),
    ignoresFilter: affected.length > 0,
    conflictsWith: (old) =>
      terms.or(
        ...base.uniqueKeys.map((key) =>
          key.plainEquality ? terms.and(...key.columns.map((column) => conflictsIn(column, old))) : TRUE,
        ),
      ),
  };
}

function unfixedServers({ majors, minor }: ServerVersions): string[] {
  return majors.flatMap((major) => {
    const fixed = FIRST_FIXED[major] ?? 0;
    return (minor ?? 0) < fixed ? [`${major} before ${major}.${fixed}`] : [];
  });
}
