import { type ReactNode, useMemo } from "react";
import { syntaxErrors } from "../../lib/features/outline/assist/syntax-errors";
import { intentFileOf, isBlank } from "../state/workspace";
import { Bar } from "../ui/Bar";
import { shortFile } from "../ui/words";
import { marksFor } from "./marks";
import type { EditorPaneProps } from "./pane";
import { SourceEditor } from "./SourceEditor";

export function IntentPane({
  workspace,
  report,
  outline,
  reveal,
  highlighted,
  opened,
  className,
  isFixed = false,
  onEdit,
}: EditorPaneProps & { readonly isFixed?: boolean }): ReactNode {
  const { intent = "", useIntent = true } = workspace;
  const file = intentFileOf(workspace);
  const marks = useMemo(
    () => (report ? marksFor(report, file) : { diagnostics: syntaxErrors(file, intent), findings: [] }),
    [report, file, intent],
  );

  return (
    <section aria-label="Intent" className={`flex min-h-0 min-w-0 flex-col ${className}`}>
      <Bar title="Intent" note={useIntent ? "Who should reach each table's rows" : "Left out: the rules are inferred"}>
        {!isFixed && !isBlank(intent) && (
          <label className="flex shrink-0 cursor-pointer items-center gap-1.5 pr-2 text-muted">
            <input
              type="checkbox"
              aria-label="Use the intent"
              className="accent-accent"
              checked={useIntent}
              onChange={(event) => onEdit({ useIntent: event.target.checked })}
            />
            Use
          </label>
        )}
        <code className="truncate pr-2 text-muted max-sm:hidden">{isFixed ? "read-only" : shortFile(file)}</code>
      </Bar>
      <div className={`min-h-0 flex-1 ${useIntent ? "" : "opacity-50"}`}>
        <SourceEditor
          file={file}
          label="Intent text"
          language="intent"
          placeholder="Optional. Answer a question, or type [ to start."
          text={intent}
          isReadOnly={isFixed}
          marks={marks}
          reveal={reveal}
          highlighted={highlighted?.intent_location ?? highlighted?.location ?? undefined}
          outline={outline}
          opened={opened}
          onChange={(text) => onEdit({ intent: text, useIntent: true })}
        />
      </div>
    </section>
  );
}
