import { SandboxCrash, type SqlError } from "../../schema/connection";
import { NO_EFFECT } from "./script";

/** Why a candidate's replay failed. */
export type ReplayFailure =
  /** The script raised an error, or could not be built. */
  | { readonly kind: "error"; readonly message: string }
  /** The script ended without the notice that holds its result. */
  | { readonly kind: "no-answer" }
  /** An escalation through a trigger also works with other input, so the caller doesn't control it. */
  | { readonly kind: "input-irrelevant" }
  /** In a comparison, the statement works on both schemas. */
  | { readonly kind: "no-difference" }
  /** In test generation, the model makes no test that is worth keeping. */
  | { readonly kind: "no-test" };

/** A script's error, without the `NO_EFFECT` prefix. */
export function scriptFailure({ message }: SqlError): ReplayFailure {
  return { kind: "error", message: message.startsWith(NO_EFFECT) ? message.slice(NO_EFFECT.length) : message };
}

/** An exception while building a replay rejects that candidate alone, unless the sandbox has crashed. */
export function rejectOnError(error: unknown): { readonly kind: "rejected"; readonly failure: ReplayFailure } {
  if (error instanceof SandboxCrash) throw error;
  const message = error instanceof Error ? error.message : String(error);
  return { kind: "rejected", failure: { kind: "error", message } };
}
