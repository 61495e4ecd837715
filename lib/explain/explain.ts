import { markSequences } from "../database/sequences";
import type { Outcome } from "../database/types";
import { quoteIdent } from "../sql/quote";
import { conclude } from "./conclude";
import type { ExplainContext } from "./context";
import { type Question, traceStatement } from "./trace";
import type { Explanation } from "./types";

/** What one query or write would do, and why. Nothing is kept. To explain a statement that is kept, trace it first. */
export async function explainStatement(
  context: ExplainContext,
  question: Question,
): Promise<{ outcome: Outcome; explanation: Explanation | null }> {
  const trace = await traceStatement(context, question);
  const restoreSequences = await markSequences(context.db);
  const outcome = await context.db.trial(`set local role ${quoteIdent(question.role)}; ${question.sql}`);
  await restoreSequences();
  return { outcome, explanation: trace && conclude(trace, outcome) };
}
