import type { Diagnostic, Finding, Location } from "../../lib/core/types";
import { VERDICTS } from "../ui/verdicts";
import { asMarkdown } from "./markdown";
import type { Marks } from "./marks";
import { monaco } from "./monaco";

const SEVERITIES: Readonly<Record<Diagnostic["severity"], monaco.MarkerSeverity>> = {
  error: monaco.MarkerSeverity.Error,
  warning: monaco.MarkerSeverity.Warning,
  info: monaco.MarkerSeverity.Info,
};

const TONES: Readonly<Record<Finding["verdict"], { readonly mark: string; readonly ruler: string | null }>> = {
  VULNERABLE: { mark: "mark-danger", ruler: "editorError.foreground" },
  BROKEN: { mark: "mark-danger", ruler: "editorError.foreground" },
  UNKNOWN: { mark: "mark-caution", ruler: "editorWarning.foreground" },
  INFO: { mark: "mark-neutral", ruler: null },
};

/** A location with no end runs to the end of its line, and one that points at a character takes its whole word. */
export function rangeOf(location: Location, model: monaco.editor.ITextModel): monaco.Range {
  const { line, column, end_line = line, end_column = Number.MAX_SAFE_INTEGER } = location;
  const range = model.validateRange(new monaco.Range(line, column, end_line, end_column));
  const word = model.getValueLengthInRange(range) <= 1 ? model.getWordAtPosition(range.getStartPosition()) : null;
  return word?.startColumn === range.startColumn ? range.setEndPosition(range.startLineNumber, word.endColumn) : range;
}

/** Underlines diagnostics and tints the lines of findings. Returns a function that removes the marks. */
export function annotate(model: monaco.editor.ITextModel, { diagnostics, findings }: Marks): () => void {
  monaco.editor.setModelMarkers(
    model,
    "hedgerow",
    diagnostics.map(({ severity, message, location }) => ({
      ...rangeOf(location, model),
      severity: SEVERITIES[severity],
      message,
    })),
  );

  // Findings come worst first. Only the first at each place tints it, so that tints don't pile up.
  const tinted = new Set<number>();
  const decorations = findings.map(({ verdict, title, location }) => {
    const { mark, ruler } = TONES[verdict];
    const options: monaco.editor.IModelDecorationOptions = {
      isWholeLine: true,
      hoverMessage: { value: `**${VERDICTS[verdict].word}:** ${asMarkdown(title)}` },
    };
    if (!tinted.has(location.line)) {
      tinted.add(location.line);
      options.className = `marked-line ${mark}`;
      options.linesDecorationsClassName = `marked-gutter ${mark}`;
      if (ruler) options.overviewRuler = { color: { id: ruler }, position: monaco.editor.OverviewRulerLane.Right };
    }
    return { range: rangeOf(location, model), options };
  });
  const ids = model.deltaDecorations([], decorations);

  return () => {
    if (model.isDisposed()) return;
    model.deltaDecorations(ids, []);
    monaco.editor.setModelMarkers(model, "hedgerow", []);
  };
}

/** Highlights the location. Returns a function that clears the highlight. */
export function highlight(model: monaco.editor.ITextModel, location: Location): () => void {
  const options = { isWholeLine: true, className: "lit-line" };
  const ids = model.deltaDecorations([], [{ range: rangeOf(location, model), options }]);
  return () => {
    if (!model.isDisposed()) model.deltaDecorations(ids, []);
  };
}
