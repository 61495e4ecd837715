/** An exploit as the supabase-js calls that do the same. */

import type { Finding, Witness, WitnessAction } from "../core/types";
import { inert } from "./escape";
import { accountCall, createClient, isAccountWrite, isSignUp, signIn } from "./supabase-js/auth";
import { js } from "./supabase-js/javascript";
import { restCall } from "./supabase-js/rest";
import { sendableAction, Unsendable } from "./supabase-js/sendable";
import { publicDownload, storageCall } from "./supabase-js/storage";

export type SupabaseCall =
  /** The body of an ES module. It expects `createClient`, and the constants that it spells in capitals. */
  | { readonly kind: "code"; readonly code: string }
  /** One or two sentences, with code between backticks. */
  | { readonly kind: "unavailable"; readonly reason: string };

export function supabaseCall({ witness }: Finding): SupabaseCall {
  if (!witness) return { kind: "unavailable", reason: "This finding has no attack to send." };
  try {
    return { kind: "code", code: `${linesOf(witness).join("\n")}\n` };
  } catch (error) {
    if (error instanceof Unsendable) return { kind: "unavailable", reason: error.message };
    throw error;
  }
}

function linesOf(witness: Witness): string[] {
  const { session, steps } = witness;
  const lines = createClient(session);
  const actions = steps.map(sendableAction);
  const signUp = actions.findIndex(isSignUp);
  const signsIn = signUp < 0 && session.role === "authenticated";
  if (signsIn) lines.push(...signIn(session));
  const sub = session.claims?.sub;
  actions.forEach((action, index) => {
    const hasUser = signsIn || (signUp >= 0 && index > signUp);
    const { call, note } = callOf(action, witness, hasUser && typeof sub === "string" && sub !== "" ? sub : null);
    const comments = [steps[index]?.description, note].flatMap((text) => (text ? [`// ${inert(text)}`] : []));
    const isLast = index === actions.length - 1;
    const sending = index === signUp ? `const { user } = (await ${call}).data;` : `await ${call};`;
    lines.push("", ...comments, isLast ? `console.log(await ${call});` : sending);
    if (steps[index]?.refreshes_token) lines.push("await supabase.auth.refreshSession();");
  });
  return lines;
}

function callOf(action: WitnessAction, witness: Witness, me: string | null): { call: string; note?: string } {
  if (action.kind === "download") return { call: publicDownload(action) };
  const { schema, name } = action;
  if (isAccountWrite(action)) return { call: accountCall(action, me) };
  if (schema === "storage" && name === "objects" && action.kind !== "call") {
    const writesRow = action.kind === "insert" || action.kind === "update";
    const note = writesRow
      ? "Storage takes the bucket and the path, and fills in the other columns itself."
      : undefined;
    return { call: storageCall(action, witness, me), note };
  }
  const note = schema === "public" ? undefined : `The API must expose the schema ${js(schema)}.`;
  return { call: restCall(action, me), note };
}
