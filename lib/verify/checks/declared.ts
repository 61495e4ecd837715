/** Checks a cell against a rule that the intent declares. Any caller who breaks it makes a problem. */

import type { Harm } from "../inferred/types";
import type { EntryPoint } from "../routes/entry-points";
import { isDirect } from "../routes/entry-points";
import type { VerificationCondition } from "../solve";
import { addAttack } from "./answers";
import type { CellQuery } from "./cell-verifier";
import { CellVerifier } from "./cell-verifier";
import type { CellCondition } from "./condition";
import { copyQueries } from "./copies";
import { conditionsOf, tablesDeciding, turnsRule, twoSteps } from "./escalation";
import { memoized } from "./memo";
import { oneStep, seesItsOwnWrites } from "./one-step";
import type { AttackPath } from "./proof";
import type { Cell } from "./types";

/** Every way to the cell's rows in one step, and then in two. `cell` is the verifier's, perhaps with another rule. */
export async function checkDeclared(verifier: CellVerifier, cell: Cell = verifier.cell): Promise<void> {
  const { analysis } = verifier;
  const reaching: { entry: EntryPoint; role: string }[] = [];
  for await (const { entry, role } of verifier.routes()) {
    reaching.push({ entry, role });
    const query = { steps: [entry], role };
    const path: AttackPath = { kind: "step", entry };
    await checkAgainstRule(verifier, {
      ...query,
      name: "step",
      path,
      encode: () => oneStep(analysis, cell, entry, role),
    });
    if (verifier.fault) return;
    if (verifier.isPastProof || !isDirect(analysis.schema, entry, cell.table, cell.command)) continue;
    if (!seesItsOwnWrites(analysis, entry, role)) continue;
    verifier.assumptions.push({ kind: "policies-row-by-row" });
    await checkAgainstRule(verifier, {
      ...query,
      name: "many rows",
      path: { kind: "many-rows", entry },
      encode: () => oneStep(analysis, cell, entry, role, { midStatement: true }),
    });
  }
  await checkEscalations(verifier, cell, reaching);
  for (const query of verifier.fault ? [] : await copyQueries(verifier, cell)) await checkAgainstRule(verifier, query);
}

/** An attack that needs a secret is only a question, and once the cell has one, only other attacks are sought. */
export async function checkAgainstRule(verifier: CellVerifier, query: CellQuery<CellCondition>): Promise<void> {
  if (verifier.fault || query.steps.some((entry) => verifier.skipsOpaque(entry))) return;
  const outcome = await verifier.attack(query, verifier.question ? ["no-secret"] : []);
  verifier.record(query, outcome);
  if (outcome.kind !== "violated") return;
  const { counterexample } = outcome;
  const needsSecret = counterexample.relaxed.has("no-secret");
  const harm: Harm = needsSecret ? { isProblem: false, kind: "secret" } : { isProblem: true, kind: "declared" };
  // An answer accepts one attack, and others by the same steps may need no secret.
  if (!addAttack(verifier, { ...counterexample, cell: verifier.cell }, harm) && needsSecret)
    verifier.record(query, await verifier.attack(query, ["no-secret"]));
}

async function checkEscalations(
  verifier: CellVerifier,
  cell: Cell,
  reaching: readonly { entry: EntryPoint; role: string }[],
): Promise<void> {
  const { analysis } = verifier;
  const deciding = tablesDeciding(analysis, cell);
  if (deciding.size === 0 || reaching.length === 0) return;
  for (const oid of deciding) verifier.touched.add(oid);
  for (const first of verifier.untrusted(analysis.routes.writing(deciding))) {
    for (const role of first.roles) {
      if (verifier.fault) return;
      const seconds = reaching.filter((second) => second.role === role).map(({ entry }) => entry);
      if (seconds.length === 0 || verifier.skipsOpaque(first) || (await verifier.isClosed(first, role))) continue;
      const path = { kind: "escalation", first, second: null } as const;
      if (provesNoTurn(verifier, cell, first, role, path)) continue;
      for (const second of seconds) {
        await checkAgainstRule(verifier, {
          name: "escalation",
          path: { ...path, second },
          steps: [first, second],
          role,
          encode: () => twoSteps(analysis, cell, first, second, role),
        });
        // Once the cell can't be proved, only the simplest second step is worth a try.
        if (verifier.isPastProof) break;
      }
    }
  }
}

/**
 * Asks whether a write can turn a cell's rule TRUE at all, and records the answer unless it can. Select and delete
 * judge only the row that is there, so under one rule they share the query.
 */
export function provesNoTurn(
  verifier: CellVerifier,
  cell: Cell,
  first: EntryPoint,
  role: string,
  path: AttackPath,
): boolean {
  const { analysis } = verifier;
  const { table, command } = cell;
  const rule = `${table.oid} ${command === "select" ? "delete" : command} ${conditionsOf(cell)
    .map(({ sql }) => sql)
    .join(" | ")}`;
  const { outcome, touched } = memoized(
    analysis,
    `turns ${rule} ${analysis.routes.entries.indexOf(first)} ${role}`,
    () => {
      const own = new CellVerifier(analysis, cell);
      own.undecided.push(...verifier.undecided);
      const encode = (): VerificationCondition => turnsRule(analysis, cell, first, role);
      const name = `turns ${conditionsOf(cell)
        .map(({ sql }) => sql)
        .join(" | ")}`;
      return { outcome: own.prove({ name, path, steps: [first], role, encode }), touched: own.touched };
    },
  );
  for (const oid of touched) verifier.touched.add(oid);
  if (outcome) verifier.record({ path, role }, outcome, { kind: "turns-rule", entry: first, table });
  return outcome !== null;
}
