import { Check, Download } from "lucide-react";
import type { ReactNode } from "react";
import type { Report } from "../../lib/core/types";
import type { FixResult } from "../../lib/features/fix/types";
import { Button } from "../ui/Button";
import { CopyButton } from "../ui/CopyButton";
import { Disclosure } from "../ui/Disclosure";
import { download } from "../ui/download";
import { Prose } from "../ui/Prose";
import { formatCount } from "../ui/words";
import { FixDetail, FixStatus } from "./FixDetail";

type Props = { result: FixResult; report: Report; onApply: (done: string, sql: string) => void };

export function AllFixes({ result: { migration, counts, repairs }, report, onApply }: Props): ReactNode {
  const tally = `${counts.proved} of ${formatCount(counts.proved + counts.advice, "finding")}`;
  const prompt = repairs.flatMap(({ fixes }) => fixes[0]?.prompt ?? []).join("\n\n---\n\n");
  return (
    <>
      <p className="text-muted">
        One migration fixes {tally}, and was checked again as a whole.
        {counts.advice > 0 && " It has advice for the rest, as comments."}
      </p>
      <ul className="border-t">
        {repairs.map(
          ({ title, findings, fixes: [fix] }) =>
            fix && (
              <li key={findings.join()} className="flex flex-col gap-1 border-b py-2 last:border-b-0">
                <p className="flex gap-2">
                  <FixStatus status={fix.status} />
                  <span className="wrap-anywhere font-medium">
                    <Prose text={title} />
                  </span>
                </p>
                <Disclosure summary={fix.title}>
                  <FixDetail fix={fix} report={report} />
                </Disclosure>
                {fix.gives_up.length > 0 && (
                  <p className="wrap-anywhere text-xs leading-5">
                    <span className="font-medium text-caution">Gives up:</span> <Prose text={fix.gives_up.join(" ")} />
                  </p>
                )}
              </li>
            ),
        )}
      </ul>
      <div className="sticky -bottom-5 -mx-5 -mb-5 flex flex-wrap gap-2 border-t bg-raised px-5 py-3">
        <Button look="primary" icon={Download} onClick={() => download(migration, migrationName())}>
          Download the migration
        </Button>
        <Button
          icon={Check}
          disabled={counts.proved === 0}
          onClick={() => onApply(`Applied the fixes for ${tally}.`, migration)}
        >
          Apply
        </Button>
        <CopyButton look="outline" text={prompt} what="as a prompt" label="Copy as a prompt" />
      </div>
    </>
  );
}

/** A name in the Supabase CLI's style, so that the migration sorts after the project's own. */
function migrationName(): string {
  return `${new Date().toISOString().replace(/\D/g, "").slice(0, 14)}_hedgerow_fixes.sql`;
}
