import type { Command } from "../../../lib/core/types";
import type { AppDraft } from "./draft";
import { type ColumnName, columnsIn, DATA_COLUMNS, type Template } from "./model";
import type { Design } from "./tables";

export interface Grants {
  insert: readonly ColumnName[];
  update: readonly ColumnName[];
}

/** Every kind of statement on a table, or on a view of it. */
export function addStatements(draft: AppDraft, table: Design, view: string | null, grants: Grants): void {
  const { dice } = draft;
  const target = view ?? table.name;
  const add = (command: Command, sql: Template, returns = command === "select"): void => {
    draft.steps.push({ sql, table: table.name, command, returns, via: view ? { kind: "view", name: view } : null });
  };
  add("select", `select body from ${target}`);
  add("select", `select body from ${target} where id = $.id`);
  if (table.visibleTo) add("select", `select '${table.name}@' || id from ${target}`);

  const values = (columns: readonly ColumnName[], id: string) =>
    `(${columns.map((column) => (column === "id" ? id : `$.${column}`)).join(", ")})`;
  const insert = (columns: readonly ColumnName[], ...ids: string[]) =>
    `insert into ${target} (${columns.join(", ")}) values ${ids.map((id) => values(columns, id)).join(", ")}`;
  const undefaulted = grants.insert.filter((column) => !table.defaults[column]);
  const writable = grants.update.filter((column) => column !== "id");
  add("insert", insert(grants.insert, "$.id + 4"));
  add("insert", dice.chance(50) ? insert(undefaulted, "$.id + 4") : insert(grants.insert, "8", "9"));

  const judged = Object.values(table.rules).flatMap((rule) => rule.flatMap(({ sql }) => columnsIn(sql)));
  const telling = [...(table.protection ? [table.protection.column] : []), ...dice.sample([...new Set(judged)], 2)];
  const set = (columns: readonly ColumnName[]) => columns.map((column) => `${column} = $.${column}`).join(", ");
  for (const column of new Set(["body" as const, ...telling])) {
    if (writable.includes(column)) add("update", `update ${target} set ${set([column])}`);
  }
  add("update", `update ${target} set ${set(writable)}${dice.maybe(70, " where id = $.id")}`);
  if (view || dice.chance(30)) {
    const column = dice.pick(writable.filter((other) => DATA_COLUMNS.includes(other)));
    // Postgres before 15.20 lets an upsert through a view take over rows that the view hides.
    if (view) add("update", `update ${target} set ${set([column])} where id = $.id returning body`, true);
    else add("update", `${insert(grants.insert, "$.id")} on conflict (id) do update set ${set([column])}`);
  }
  add("delete", `delete from ${target}`);
  add("delete", `delete from ${target} where id = $.id`);
}
