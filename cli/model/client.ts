/** The one place that talks to a model. No error and no output holds the key. */
import { messageOf } from "../../workers/protocol";
import { readCredentials } from "../credentials";
import type { Host } from "../host";

export const DEFAULT_MODEL = "claude-sonnet-5-6";
const DEFAULT_ADDRESS = "https://api.anthropic.com";
const TIMEOUT_MS = 10 * 60_000;

/** The model gave no usable answer. The message is for the user, and the command continues without the model. */
export class ModelFailure extends Error {}

export interface LanguageModel {
  readonly name: string;
  /** The server that prompts go to. */
  readonly host: string;
  /** Rejects only with `ModelFailure`. */
  ask(prompt: string, maxTokens: number): Promise<string>;
}

/** Rejects with `ModelFailure` if there is no key. ANTHROPIC_BASE_URL names another server. */
export async function connectModel(
  { cwd, env }: Pick<Host, "cwd" | "env">,
  name = DEFAULT_MODEL,
): Promise<LanguageModel> {
  const apiKey = env.ANTHROPIC_API_KEY || (await readCredentials(cwd)).ANTHROPIC_API_KEY;
  if (!apiKey)
    throw new ModelFailure("There is no API key. Set ANTHROPIC_API_KEY, or run `hedgerow init --credentials`.");
  const baseURL = env.ANTHROPIC_BASE_URL || DEFAULT_ADDRESS;
  if (!URL.canParse(baseURL)) throw new ModelFailure("ANTHROPIC_BASE_URL is not a URL.");
  const { default: Anthropic } = await import("@anthropic-ai/sdk");
  const client = new Anthropic({
    apiKey,
    authToken: null,
    baseURL,
    maxRetries: 1,
    timeout: TIMEOUT_MS,
    logLevel: "off",
  });
  const { host } = new URL(baseURL);
  const withoutKey = (text: string): string => text.replaceAll(apiKey, "***");
  const explained = (error: unknown): string => {
    if (error instanceof Anthropic.RateLimitError) return "The API's rate limit was reached. Try again later.";
    if (error instanceof Anthropic.AuthenticationError) return "The API refused the key.";
    if (error instanceof Anthropic.NotFoundError) return `The API knows no model "${name}". Name another with --model.`;
    if (error instanceof Anthropic.APIConnectionError) return `${host} could not be reached.`;
    return `The API failed: ${messageOf(error).slice(0, 300)}`;
  };
  return {
    name,
    host,
    async ask(prompt, maxTokens): Promise<string> {
      const reply = await client.messages
        .create({ model: name, max_tokens: maxTokens, messages: [{ role: "user", content: prompt }] })
        .catch((error: unknown) => Promise.reject(new ModelFailure(withoutKey(explained(error)))));
      if (reply?.stop_reason === "max_tokens")
        throw new ModelFailure(`The model's reply was cut off at ${maxTokens} tokens, and was not used.`);
      const blocks = Array.isArray(reply?.content) ? reply.content : [];
      const text = blocks.flatMap((block) => (block?.type === "text" ? block.text : [])).join("");
      if (text.trim() === "") throw new ModelFailure("The model's reply has no text.");
      return withoutKey(text);
    },
  };
}
