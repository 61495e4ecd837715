import { qualifiedName, quoteIdent } from "../../core/sql/quote";
import { permittedColumns } from "../../schema/catalog/privileges";
import { failureOf } from "../checks/broken";
import { memoized } from "../checks/memo";
import type { Analysis } from "../checks/types";
import { columnOf } from "../encode/rows";
import { type EntryPoint, entryKey } from "../routes/entry-points";

/**
 * Whether Postgres refuses a statement before it reaches any row. For a view that may depend on the columns, hence
 * `readsAll`.
 */
export function alwaysFails(side: Analysis, entry: EntryPoint, role: string, readsAll: boolean): Promise<boolean> {
  return memoized(side, `always fails ${entryKey(entry)} ${role} ${readsAll}`, async () => {
    if (entry.kind !== "statement") return false;
    const { relation, command } = entry;
    if (!relation.view) return (await failureOf(side, relation, command, role)) !== null;
    if (relation.kind !== "view" || (command !== "select" && !readsAll)) return false;
    const columns =
      readsAll && command === "select" ? permittedColumns(side.schema.catalog, role, relation, "select") : [];
    const list = columns.map((index) => quoteIdent(columnOf(relation, index).name)).join(", ");
    const name = qualifiedName(relation);
    const [first] = command === "update" ? permittedColumns(side.schema.catalog, role, relation, command) : [];
    const statement = {
      select: `select ${list} from ${name}`,
      insert: `insert into ${name} default values`,
      update: `update ${name} set ${quoteIdent(relation.columns[first ?? 0]?.name ?? "")} = default`,
      delete: `delete from ${name}`,
    }[command];
    const outcome = await side.db.trial(`set local role ${quoteIdent(role)}; explain ${statement}`);
    return !outcome.ok && ["42501", "42P17"].includes(outcome.error.code);
  });
}
