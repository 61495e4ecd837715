import { must } from "../../core/unreachable";
import { descendants, relationOf, rootOf, tableName } from "../../schema/catalog/lookup";
import type { Catalog, Relation } from "../../schema/catalog/types";
import type { WriteCommand } from "../encode/execution";
import { checkInferredCascade } from "../inferred/check-cell";
import type { EntryPoint } from "../routes/entry-points";
import { mayAffect } from "../routes/routes";
import type { VerificationCondition } from "../solve";
import type { CellQuery, CellVerifier } from "./cell-verifier";
import type { CellCondition } from "./condition";
import { checkAgainstRule } from "./declared";
import { cascadeAfterEscalation, tablesDeciding } from "./escalation";
import { oneStep } from "./one-step";
import type { AttackPath } from "./proof";
import { refute } from "./query";
import type { Chain } from "./setup";
import { chainOf, NO_SETUP } from "./setup";
import { provesNoTurn } from "./turns";
import type { Cell } from "./types";

/** A cell as it stood before any foreign-key action was asked about. */
export type SettledCell = Pick<CellVerifier, "cell" | "attacks" | "fault" | "question" | "open" | "touched">;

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
 * A foreign key's action is permitted when the write that it follows from is. So it needs checking only where that
 * write's own cell isn't proved, which is why this comes after all other routes.
 */
export async function checkCascades(verifier: CellVerifier, all: readonly SettledCell[]): Promise<void> {
  const { analysis } = verifier;
  const { table, command } = verifier.cell;
  if (command === "select" || command === "insert" || verifier.fault || verifier.isGivenUp) return;
  const parentOf = (cause: Write): SettledCell | undefined =>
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
  const entriesOf = (cause: Write): EntryPoint[] =>
    analysis.routes.to(cause.table, cause.command).filter(({ effects }) => mayAffect(effects, table, command));

  const inferredParent = (cause: Write): SettledCell | undefined => {
    const parent = parentOf(cause);
    return parent?.cell.intent.rules[cause.command].source === "inferred" ? parent : undefined;
  };
  // Where all routes of an inferred parent were decided, its problems are the only writes to follow.
  const unsettled = suspects.filter((cause) => inferredParent(cause)?.open !== null);
  for (const { counterexample, harm } of suspects.flatMap((cause) => inferredParent(cause)?.attacks ?? [])) {
    const { entry, role, setup, escalation } = counterexample;
    if (harm.isProblem && mayAffect(entry.effects, table, command))
      await checkCascade(verifier, entry, [role], chainOf(setup, escalation));
  }
  for (const entry of new Set(unsettled.flatMap(entriesOf))) await checkCascade(verifier, entry);
  for (const cause of unsettled) {
    const parent = parentOf(cause)?.cell;
    for (const entry of parent ? entriesOf(cause) : []) await checkEscalatedCascade(verifier, must(parent), entry);
  }
}

/** The foreign-key actions that follow from the writes of one step. */
export async function checkCascade(
  verifier: CellVerifier,
  entry: EntryPoint,
  roles: readonly string[] = entry.roles,
  setup: Chain = NO_SETUP,
): Promise<void> {
  const { analysis, cell } = verifier;
  for (const role of verifier.untrusted([entry]).length > 0 ? roles : []) {
    const query: CellQuery<CellCondition> = {
      name: "cascade",
      path: { kind: "cascade", entry },
      steps: [...setup.steps, entry],
      role,
      encode: () => oneStep(analysis, cell, entry, role, { cascades: true, setup }),
    };
    if (cell.intent.rules[cell.command].source === "declared") await checkAgainstRule(verifier, query);
    else await checkInferredCascade(verifier, entry, role, setup);
  }
}

/** The same, where a first write makes the parent's rule permit the step. The attack is reported on the parent. */
async function checkEscalatedCascade(verifier: CellVerifier, parent: Cell, second: EntryPoint): Promise<void> {
  const { analysis, cell } = verifier;
  const deciding = tablesDeciding(analysis, parent);
  if (deciding.size === 0 || verifier.untrusted([second]).length === 0) return;
  for (const oid of deciding) verifier.touched.add(oid);
  for (const first of verifier.untrusted(analysis.routes.writing(deciding))) {
    for (const role of first.roles.filter((one) => second.roles.includes(one))) {
      if (verifier.isPastProof) return;
      if ((await verifier.isClosed(first, role)) || (await verifier.isClosed(second, role))) continue;
      const path: AttackPath = { kind: "escalated-cascade", first, second };
      if (provesNoTurn(verifier, parent, first, role, path)) continue;
      const encode = (): VerificationCondition => cascadeAfterEscalation(analysis, cell, parent, [first, second], role);
      const outcome = refute(analysis, encode, { touched: verifier.touched });
      const { table, command } = parent;
      verifier.record(
        { path, role },
        outcome ?? { kind: "open", cause: { kind: "escalated-cascade", table, command } },
      );
    }
  }
}
