import type { Diagnostic, Location } from "../../../core/types";
import { type IntentError, locator } from "../../../program/intent/errors";
import { normalise, parseIni } from "../../../program/intent/ini";

/** The intent's syntax errors. They need no schema, so the editor shows them on each keystroke. */
export function syntaxErrors(file: string, text: string): (Diagnostic & { readonly location: Location })[] {
  const normalised = normalise(text);
  const problems: IntentError[] = [];
  parseIni(normalised, problems);
  const locate = locator(file, normalised);
  return problems.map(({ at, message }) => ({ severity: "error", source: "intent", message, location: locate(at) }));
}
