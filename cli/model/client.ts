/** The one place that talks to a model. No error and no output holds the key. */
import type { Message } from "@anthropic-ai/sdk/resources/messages";
import { messageOf } from "../../workers/protocol";
import { readCredentials } from "../credentials";
import type { Host } from "../host";

export const DEFAULT_MODEL = "claude-sonnet-5-6";
const DEFAULT_ADDRESS = "https://api.anthropic.com";
const TIMEOUT_MS = 10 * 60_000;
/** Thinking counts toward `max_tokens`, and some models think whether or not they are asked to. */
const THINKING_TOKENS = 12_000;
const MAX_TOKENS = 64_000;
/** The SDK expects a longer reply to take over ten minutes, and requires streaming for it. */
const MAX_UNSTREAMED_TOKENS = 21_333;

/** The model gave no usable answer. The message is for the user, and the command continues without the model. */
export class ModelFailure extends Error {}

export interface ModelReply {
  readonly text: string;
  /** Whether the model ran out of tokens before it had finished. */
  readonly isCutOff: boolean;
}

export interface LanguageModel {
  readonly name: string;
  /** The server that prompts go to. */
  readonly host: string;
  /** `answerTokens` is the room for the answer, to which room for thinking is added. Rejects only with `ModelFailure`. */
  ask(prompt: string, answerTokens: number): Promise<ModelReply>;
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
    if (error instanceof Anthropic.APIConnectionTimeoutError) return `${host} did not answer in time.`;
    if (error instanceof Anthropic.APIConnectionError) return `${host} could not be reached.`;
    return `The API failed: ${messageOf(error).slice(0, 300)}`;
  };
  return {
    name,
    host,
    async ask(prompt, answerTokens): Promise<ModelReply> {
      const max_tokens = Math.min(THINKING_TOKENS + answerTokens, MAX_TOKENS);
      const request = { model: name, max_tokens, messages: [{ role: "user" as const, content: prompt }] };
      try {
        const message = await (max_tokens > MAX_UNSTREAMED_TOKENS
          ? client.messages.stream(request).finalMessage()
          : client.messages.create(request));
        const reply = replyIn(message, max_tokens);
        return { ...reply, text: withoutKey(reply.text) };
      } catch (error) {
        throw new ModelFailure(withoutKey(error instanceof ModelFailure ? error.message : explained(error)));
      }
    },
  };
}

/** Another server may answer with any JSON, so no field is taken for granted. */
function replyIn(message: Partial<Message> | null, maxTokens: number): ModelReply {
  const { stop_reason, stop_details, content } = message ?? {};
  // Text that came before a refusal is not an answer.
  if (stop_reason === "refusal") {
    const category = stop_details?.category ? ` (${stop_details.category})` : "";
    const why = stop_details?.explanation?.slice(0, 300) ?? "";
    throw new ModelFailure(`The model declined the request${category}. ${why}`.trim());
  }
  const isCutOff = stop_reason === "max_tokens" || stop_reason === "model_context_window_exceeded";
  const blocks = Array.isArray(content) ? content : [];
  const text = blocks.flatMap((block) => (block?.type === "text" ? block.text : [])).join("");
  if (text.trim() !== "") return { text, isCutOff };
  if (!isCutOff) throw new ModelFailure("The model's reply has no text.");
  const limit = stop_reason === "max_tokens" ? `${maxTokens} tokens` : "the end of its context window";
  throw new ModelFailure(`The model was cut off at ${limit}, before it had begun to answer.`);
}
