/** Asks a model for more test cases. A failure becomes a note, and the solver's tests still run. */
import { count, listed } from "../../../lib/core/words";
import type { TestPrompt } from "../../../lib/features/testgen/model/prompt";
import type { Host } from "../../host";
import { connectModel, ModelFailure } from "../../model/client";

const TOKENS = { base: 2_000, perCase: 700 };

export interface Proposals {
  readonly replies: readonly string[];
  /** Why some tables got no cases, or fewer, from the model. */
  readonly notes: readonly string[];
}

export async function askForCases(
  prompts: readonly TestPrompt[],
  options: { readonly model: string | undefined; readonly count: number },
  host: Host,
  say: (line: string) => Promise<void>,
): Promise<Proposals> {
  const [replies, notes]: [string[], string[]] = [[], []];
  const told = (error: unknown, what: string): null => {
    if (!(error instanceof ModelFailure)) throw error;
    notes.push(`${what} ${error.message}`);
    return null;
  };
  const model = await connectModel(host, options.model).catch((error: unknown) => told(error, "No model was asked."));
  if (!model || prompts.length === 0) return { replies, notes };
  const size = prompts.reduce((sum, { text }) => sum + text.length, 0);
  const tables = listed(
    prompts.map(({ table }) => table),
    5,
  );
  await say(
    `Sending ${count(prompts.length, "prompt")} (${size} characters) to ${model.name} at ${model.host}: the definition, policies and rules of ${tables}, and the definitions of related tables. No row is sent.`,
  );
  const answerTokens = TOKENS.base + TOKENS.perCase * options.count;
  for (const { table, text } of prompts) {
    const reply = await model
      .ask(text, answerTokens)
      .catch((error: unknown) => told(error, `${table} has no cases from the model.`));
    if (reply) replies.push(reply.text);
    if (reply?.isCutOff)
      notes.push(`The model's reply for ${table} was cut off, so only its complete cases were read.`);
  }
  return { replies, notes };
}
