import type { Diagnostic } from "../../core/types";
import { sourceExcerpt } from "./excerpt";
import { hang, indent, paragraphs, spaced } from "./text";
import { capped, indentedView, type TerminalView } from "./view";

const MAX_DIAGNOSTICS: Readonly<Record<Diagnostic["severity"], number>> = { error: 10, warning: 5, info: 5 };

export function diagnosticLines(diagnostics: readonly Diagnostic[], view: TerminalView): string[] {
  const { paint } = view;
  const labels = { error: paint.red("error"), warning: paint.yellow("warning"), info: paint.cyan("note") };
  const blocks = (["error", "warning", "info"] as const).flatMap((severity) => {
    // Intent errors go first: one stops the whole check, and must not be lost behind many SQL errors.
    const all = diagnostics
      .filter((diagnostic) => diagnostic.severity === severity)
      .sort((a, b) => Number(a.source === "sql") - Number(b.source === "sql"));
    const { shown, more } = capped(all, MAX_DIAGNOSTICS[severity], view);
    const told = shown.map(({ message, location }) => [
      ...hang(paint.bold(`${labels[severity]}: `), paragraphs(message, view.width - 9)),
      ...indent(sourceExcerpt(location, indentedView(view, 2))),
    ]);
    return [...told, more];
  });
  return spaced(blocks);
}
