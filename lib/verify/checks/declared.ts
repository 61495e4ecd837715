/** Checks a cell against a rule that the intent declares. Any caller who breaks it makes a problem. */

import type { Oid } from "../../schema/catalog/types";
import type { Judgement } from "../inferred/types";
import type { EntryPoint } from "../routes/entry-points";
import { isDirect } from "../routes/entry-points";
import { addAttack } from "./answers";
import { routesAfterBucketChange } from "./bucket-changes";
import type { CellQuery, CellVerifier } from "./cell-verifier";
import { ChainSearch } from "./chains";
import type { CellCondition } from "./condition";
import { checkEscalatedCopies, copyQueries } from "./copies";
import { oneStep, seesItsOwnWrites } from "./one-step";
import type { AttackPath } from "./proof";
import { failingParents } from "./reading";
import { checkScriptedCopies } from "./scripted-copies";
import { checkShadowedFunctions } from "./shadowed-functions";
import { checkSignUpRanks } from "./sign-up-ranks";
import { checkTokenContents } from "./token-contents";
import type { Cell, CellCheck } from "./types";

/** Every way to the cell's rows in one step, and then in more. `cell` is the verifier's, perhaps with another rule. */
export async function* checkDeclared(verifier: CellVerifier, cell: Cell = verifier.cell): CellCheck {
  const { analysis } = verifier;
  const reaching: { entry: EntryPoint; role: string }[] = [];
  for await (const { entry, role } of verifier.routes()) {
    if (verifier.isIndirect([entry])) yield;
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
  yield;
  const parents = cell.command === "select" ? failingParents(cell.table) : new Set<Oid>();
  for (const entry of parents.size > 0 ? verifier.untrusted(analysis.routes.writing(parents)) : [])
    for (const role of entry.roles) {
      if (await verifier.isClosed(entry, role)) continue;
      const encode = (): CellCondition => oneStep(analysis, cell, entry, role);
      await checkAgainstRule(verifier, { name: "step", path: { kind: "step", entry }, steps: [entry], role, encode });
    }
  const chains = new ChainSearch(verifier, cell, reaching, (query) => checkAgainstRule(verifier, query));
  await chains.run();
  await checkSignUpRanks(verifier, cell, reaching);
  for (const route of await routesAfterBucketChange(verifier, reaching))
    await checkAgainstRule(verifier, {
      ...route,
      name: "bucket",
      encode: () => oneStep(analysis, cell, route.entry, route.role, { setup: route.chain }),
    });
  for (const query of verifier.fault ? [] : await copyQueries(verifier, cell)) await checkAgainstRule(verifier, query);
  if (chains.mayTurn && !verifier.isPastProof) checkEscalatedCopies(verifier, cell);
  checkScriptedCopies(verifier, cell);
  checkTokenContents(verifier, cell);
  checkShadowedFunctions(verifier, cell);
}

/** An attack that needs a secret is only a question, and once the cell has one, only other attacks are sought. */
export async function checkAgainstRule(verifier: CellVerifier, query: CellQuery<CellCondition>): Promise<void> {
  if (verifier.fault || query.steps.some((entry) => verifier.skipsOpaque(entry))) return;
  const outcome = await verifier.attack(query, verifier.question ? ["no-secret"] : []);
  verifier.record(query, outcome);
  if (outcome.kind !== "violated") return;
  const { counterexample } = outcome;
  const needsSecret = counterexample.relaxed.has("no-secret");
  const harm: Judgement = needsSecret ? { isProblem: false, kind: "secret" } : { isProblem: true, kind: "declared" };
  // An answer accepts one attack, and others by the same steps may need no secret.
  if (!addAttack(verifier, { ...counterexample, cell: verifier.cell }, harm) && needsSecret)
    verifier.record(query, await verifier.attack(query, ["no-secret"]));
}
