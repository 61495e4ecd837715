import { Files, FolderOpen } from "lucide-react";
import { type ReactNode, useState } from "react";
import { CATALOG_QUERY } from "../../lib/schema/input/catalog-query";
import { useActions } from "../actions";
import { isBlank } from "../state/workspace";
import { Button } from "../ui/Button";
import { CodeBlock } from "../ui/CodeBlock";
import { CopyButton } from "../ui/CopyButton";
import { Dialog } from "../ui/Dialog";
import { Disclosure } from "../ui/Disclosure";
import { NumberedStep } from "../ui/NumberedStep";

type Props = { onCheck: (text: string) => void; onClose: () => void };

export function SchemaGuide({ onCheck, onClose }: Props): ReactNode {
  const { pick } = useActions();
  const [pasted, setPasted] = useState("");

  return (
    <Dialog title="Get my schema" onClose={onClose}>
      <p className="text-muted">
        This describes your database as it is now, with changes made in the dashboard. You need no password and no
        terminal.
      </p>
      <ol className="flex flex-col gap-4">
        <NumberedStep n={1} title="Copy the query">
          <div className="flex items-start justify-between gap-3">
            <p className="text-muted">It changes nothing, and reads none of your users' data.</p>
            <CopyButton look="primary" text={CATALOG_QUERY} what="the query" />
          </div>
          <Disclosure summary="Read the query">
            <CodeBlock text={CATALOG_QUERY} />
          </Disclosure>
        </NumberedStep>
        <NumberedStep n={2} title="Run it in your SQL editor">
          <p className="text-muted">
            In the Supabase dashboard, open <b className="font-medium text-ink">SQL Editor</b>, paste the query and
            press <b className="font-medium text-ink">Run</b>. Your app builder's SQL editor or psql will do too.
          </p>
        </NumberedStep>
        <NumberedStep n={3} title="Paste the result here">
          <textarea
            aria-label="The query's result"
            placeholder="The result is one long cell. Copy it, or export it as CSV or JSON."
            rows={3}
            wrap="off"
            spellCheck={false}
            className="rounded-md border border-edge bg-surface px-2.5 py-1.5 font-mono text-xs placeholder:whitespace-normal placeholder:font-sans placeholder:text-comment"
            onChange={(event) => setPasted(event.target.value)}
          />
          <Button look="primary" className="self-end" disabled={isBlank(pasted)} onClick={() => onCheck(pasted)}>
            Check my schema
          </Button>
        </NumberedStep>
      </ol>
      <div className="flex flex-col gap-2 border-t pt-3">
        <p className="text-muted">
          <b className="font-medium text-ink">Have the code instead?</b> Open its zip or its folder, and the migrations
          are found for you. The output of <code className="text-xs">pg_dump --schema-only</code> works too.
        </p>
        <div className="flex gap-2">
          <Button look="compact" icon={Files} onClick={() => pick("files")}>
            Open files or a zip
          </Button>
          <Button look="compact" icon={FolderOpen} onClick={() => pick("folder")}>
            Open a folder
          </Button>
        </div>
      </div>
    </Dialog>
  );
}
