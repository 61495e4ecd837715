import { type ReactNode, useMemo, useState } from "react";
import type { SourceFile } from "../../lib/core/request";
import type { Workspace } from "../../lib/features/share/workspace";
import { freeName, SCHEMA_FILE, sourcesOf, withoutFile, withText } from "../state/workspace";
import { Bar } from "../ui/Bar";
import { shortFile } from "../ui/words";
import { FileMenu } from "./FileMenu";
import { marksFor } from "./marks";
import type { EditorPaneProps } from "./pane";
import { SourceEditor } from "./SourceEditor";

type Props = EditorPaneProps & {
  readonly onApply: (done: string, change: Partial<Workspace>) => void;
  /** The default is `onEdit`. */
  readonly onType?: (file: SourceFile) => void;
};

export function SchemaPane(props: Props): ReactNode {
  const { workspace, report, outline, reveal, highlighted, opened, className, onEdit, onApply, onType } = props;
  const files = sourcesOf(workspace);
  const named = (name: string | undefined): (typeof files)[number] | undefined =>
    files.find((file) => file.name === name);
  // The file that shows follows the user's choice, or a later request to reveal a place. It never follows the
  // pointer, which may rest on a finding while the user types.
  const [choice, setChoice] = useState({ name: "", reveal, opened });
  if (choice.opened !== opened) setChoice({ name: "", reveal: null, opened });
  else if (choice.reveal !== reveal)
    setChoice({ name: named(reveal?.location.file)?.name ?? choice.name, reveal, opened });
  const { name, text } = named(choice.name) ?? files[0] ?? { name: SCHEMA_FILE, text: "" };
  const marks = useMemo(() => marksFor(report, name), [report, name]);
  const show = (file: string): void => setChoice({ name: file, reveal, opened });

  function add(): void {
    const added = freeName(workspace, "migration.sql");
    onEdit(withText(workspace, added, ""));
    show(added);
  }

  return (
    <section aria-label="Schema" className={`flex min-h-0 min-w-0 flex-col ${className}`}>
      <Bar title="Schema" note={files.length > 1 ? undefined : "What the database allows"}>
        <FileMenu
          files={files}
          shown={name}
          report={report}
          onShow={show}
          onAdd={add}
          onRemove={() => onApply(`Removed ${shortFile(name)}.`, withoutFile(workspace, name))}
        />
      </Bar>
      <div className="min-h-0 flex-1">
        <SourceEditor
          file={name}
          label="Schema SQL"
          language="sql"
          placeholder="Paste tables, policies, functions and grants"
          text={text}
          marks={marks}
          reveal={reveal}
          highlighted={highlighted?.location ?? undefined}
          outline={outline}
          opened={opened}
          onChange={(typed) => (onType ? onType({ name, text: typed }) : onEdit(withText(workspace, name, typed)))}
        />
      </div>
    </section>
  );
}
