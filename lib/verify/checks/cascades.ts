import { descendants, relationOf, rootOf, tableName } from "../../schema/catalog/lookup";
import type { Catalog, Relation } from "../../schema/catalog/types";
import type { WriteCommand } from "../encode/execution";
import { mayAffect } from "../routes/routes";
import type { CellVerifier } from "./cell-verifier";
import type { Analysis } from "./types";

/** A cell as it stood before any foreign-key action was asked about. */
type Settled = Pick<CellVerifier, "cell" | "fault" | "question" | "open" | "touched">;

interface Write {
  readonly table: Relation;
  readonly command: WriteCommand;
}

/** The writes that a chain of foreign-key actions can turn into this one. */
function causesOf(catalog: Catalog, write: Write): Write[] {
  const found: Write[] = [];
  const queue = [write];
  for (const { table, command } of queue) {
    const keys = [table, ...(table.kind === "partitioned" ? descendants(catalog, table) : [])].flatMap(
      (holder) => holder.foreignKeys,
    );
    for (const key of keys.filter(({ enforced }) => enforced)) {
      const parent = rootOf(catalog, relationOf(catalog, key.target));
      const byDelete = key.onDelete !== "none" && (key.onDelete === "cascade") === (command === "delete");
      const commands = [
        ...(byDelete ? (["delete"] as const) : []),
        ...(command === "update" && key.onUpdate !== "none" ? (["update"] as const) : []),
      ];
      for (const cause of commands) {
        if (found.some((other) => other.table === parent && other.command === cause)) continue;
        for (const list of [found, queue]) list.push({ table: parent, command: cause });
      }
    }
  }
  return found;
}

/**
 * A foreign key's action is permitted when the write that it follows from is. So it needs asking about only where
 * that write's own cell isn't proved, which is why this comes after all other routes.
 */
export async function checkCascades(
  analysis: Analysis,
  verifier: CellVerifier,
  all: readonly Settled[],
): Promise<void> {
  const { table, command } = verifier.cell;
  if (command === "select" || command === "insert" || verifier.fault) return;
  const parentOf = (cause: Write): Settled | undefined =>
    all.find(({ cell }) => cell.table === cause.table && cell.command === cause.command);
  const suspects = causesOf(analysis.schema.catalog, { table, command }).filter((cause) => {
    const parent = parentOf(cause);
    if (!parent || parent.fault || (parent.open && !parent.question)) return true;
    for (const oid of parent.touched) verifier.touched.add(oid);
    if (parent.question)
      verifier.assumptions.push({ kind: "questioned-writes", name: tableName(cause.table), command: cause.command });
    else verifier.closed.push({ kind: "permitted-cascade", ...cause });
    return false;
  });
  for (const entry of new Set(suspects.flatMap((cause) => analysis.routes.to(cause.table, cause.command)))) {
    if (mayAffect(entry.effects, table, command)) await verifier.checkCascade(entry);
  }
  for (const cause of suspects) {
    const parent = parentOf(cause)?.cell;
    for (const entry of parent ? analysis.routes.to(cause.table, cause.command) : []) {
      if (parent && mayAffect(entry.effects, table, command)) await verifier.checkEscalatedCascade(parent, entry);
    }
  }
}
