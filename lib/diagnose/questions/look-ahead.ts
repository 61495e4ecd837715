/**
 * A cell has one example, and a second way in can hide behind it: a function that shows profiles to anyone, behind a
 * policy that shows them to admins. A yes that declares the rule would turn it into a fault that nobody was asked
 * about. So the yes is tried first, and what gets past it becomes the cell's question.
 */

import { withAnswer } from "../../program/intent/edit";
import { resolveIntent } from "../../program/intent/resolve";
import { tableName } from "../../schema/catalog/lookup";
import { SandboxCrash } from "../../schema/connection";
import { Budget } from "../../verify/checks/budget";
import { CellVerifier } from "../../verify/checks/cell-verifier";
import type { Analysis } from "../../verify/checks/types";
import { isDirect } from "../../verify/routes/entry-points";
import { attackOf } from "../findings/attack";
import { type IntentQuestion, intentQuestionOf } from "./intent-question";
import { intentTextOf } from "./lines";
import type { RoleBook } from "./roles";

/** No verdict rests on this. */
const LOOK_AHEAD = 1 / 8;

export async function withHiddenDoubts(
  analysis: Analysis,
  questions: readonly IntentQuestion[],
  book: RoleBook,
  intentText: string,
): Promise<IntentQuestion[]> {
  const { schema, db, supervision } = analysis;
  const declaring = questions.filter(({ yes }) => yes.every(({ section }) => section !== "@trusted"));
  const suspects = declaring.filter((question) => mayHideMore(analysis, question));
  if (suspects.length === 0 || supervision.abandoned.has("ahead")) return [...questions];

  supervision.onActivity({ key: "ahead", stage: "reading", label: "Preparing the questions" });
  const lines = intentTextOf(declaring.flatMap(({ yes }) => yes));
  const text = intentText.trim() === "" ? lines : withAnswer(intentText, lines);
  const { intent } = await resolveIntent({ ...schema, db, text });
  if (!intent) return [...questions];
  const answered: Analysis = {
    ...analysis,
    intent,
    smtlib: false,
    memo: new Map([["effort", new Budget(LOOK_AHEAD)]]),
  };

  const hidden = new Map<IntentQuestion, IntentQuestion>();
  for (const question of suspects) {
    const { cell } = question.attack.counterexample;
    const key = `ahead:${tableName(cell.table)} ${cell.command}`;
    const own = intent.tables.get(cell.table.oid);
    if (!own || supervision.abandoned.has(key)) continue;
    supervision.onActivity({ key, stage: "proving", label: `Preparing the question on ${tableName(cell.table)}` });
    const verifier = new CellVerifier(answered, { ...cell, intent: own });
    await verifier.checkAll().catch((error: unknown) => {
      // The cell's own question stands, and the check that follows a yes reports the same failure.
      if (error instanceof SandboxCrash) throw error;
    });
    const next =
      verifier.fault && intentQuestionOf(analysis, attackOf(analysis, { ...verifier.fault, cell }), book, question);
    if (next?.yes.some(({ section }) => section === "@trusted")) hidden.set(question, next);
  }
  return questions.map((question) => hidden.get(question) ?? question);
}

/** Whether anything but a policy leads to the rows, or the rule would rest on rows that callers may write. */
function mayHideMore({ schema, routes }: Analysis, { attack, yes }: IntentQuestion): boolean {
  const { table, command } = attack.counterexample.cell;
  const rule = yes.find(({ section }) => !section.startsWith("@"))?.value ?? "";
  if (rule === "public") return false;
  const hasOtherRoutes = routes.to(table, command).some((entry) => !isDirect(schema, entry, table, command));
  // Whether callers can give themselves a named role has already been asked.
  return hasOtherRoutes || /\bselect\b|(?<!auth\.|storage\.)\b\w+\(/i.test(rule);
}
