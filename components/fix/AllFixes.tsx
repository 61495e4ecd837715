import { Check, Download } from "lucide-react";
import type { ReactNode } from "react";
import type { Report } from "../../lib/core/types";
import { sentences } from "../../lib/core/words";
import { brokenCallLine } from "../../lib/features/fix/call-words";
import type { Fix, FixResult } from "../../lib/features/fix/types";
import type { Checked } from "../state/checker";
import { hasFixes } from "../state/workspace";
import { Button } from "../ui/Button";
import { CodeBlock } from "../ui/CodeBlock";
import { CopyButton } from "../ui/CopyButton";
import { Disclosure } from "../ui/Disclosure";
import { download } from "../ui/download";
import { Bullets } from "../ui/FieldList";
import { NumberedStep } from "../ui/NumberedStep";
import { Prose } from "../ui/Prose";
import { formatCount } from "../ui/words";
import { Destination } from "./Destination";
import { FixDetail, FixStatus } from "./FixDetail";
import { handoverOf, migrationName } from "./handover";

type Props = {
  /** Null if nothing is left to fix. */
  result: FixResult | null;
  checked: Checked;
  onApply: (done: string, sql: string) => void;
};

/** The path from problems to done: what changes, the migration, where it goes, and the check afterwards. */
export function AllFixes({ result, checked: { request, report }, onApply }: Props): ReactNode {
  const { migration, prompt } = handoverOf(request.appended ?? [], result);
  const repairs = result?.repairs ?? [];
  const proved = repairs.filter(({ fixes }) => fixes[0]?.status === "proved").length;
  const tally = `${proved} of ${formatCount(repairs.length, "problem")}`;
  return (
    <>
      <ol className="flex flex-col gap-4">
        <NumberedStep n={1} title="See what changes">
          <p className="text-muted">
            {sentences(
              result !== null && `One migration fixes ${tally}, and was checked again as a whole.`,
              proved < repairs.length && "It has advice for the rest, as comments.",
              hasFixes(request) &&
                (result
                  ? "It starts with the fixes that you applied earlier."
                  : "One migration holds every fix that you applied."),
            )}
          </p>
          <ul className="empty:hidden">
            {repairs.map(
              ({ title, findings, fixes: [fix] }) =>
                fix && <RepairRow key={findings.join()} title={title} fix={fix} report={report} />,
            )}
          </ul>
          <Disclosure summary="Read the whole migration">
            <CodeBlock text={migration} />
          </Disclosure>
        </NumberedStep>
        <NumberedStep n={2} title="Put it in your app">
          <Destination platform={report.platform} />
        </NumberedStep>
        <NumberedStep n={3} title="Check again">
          <p className="text-muted">
            Your database changes only when the migration has run there. Then try your app, and open its new copy here.
            Your answers are kept.
          </p>
        </NumberedStep>
      </ol>
      <div className="sticky -bottom-5 -mx-5 -mb-5 flex flex-wrap gap-2 border-t bg-raised px-5 py-3">
        <Button look="primary" icon={Download} onClick={() => download(migration, migrationName())}>
          Download the migration
        </Button>
        <CopyButton look="outline" text={migration} what="the SQL" label="Copy the SQL" />
        <CopyButton look="outline" text={prompt} what="as a prompt" label="Copy as a prompt" />
        {result && proved > 0 && (
          <Button
            icon={Check}
            title="Shows the report as it will be"
            onClick={() => onApply(`Applied the fixes for ${tally}.`, result.migration)}
          >
            Apply
          </Button>
        )}
      </div>
    </>
  );
}

function RepairRow({ title, fix, report }: { title: string; fix: Fix; report: Report }): ReactNode {
  return (
    <li className="flex flex-col gap-1 border-t py-2 last:border-b">
      <p className="flex gap-2">
        <FixStatus status={fix.status} />
        <span className="wrap-anywhere font-medium">
          <Prose text={title} />
        </span>
      </p>
      <Disclosure summary={fix.title}>
        <FixDetail fix={fix} report={report} />
      </Disclosure>
      {fix.breaks.length > 0 && (
        <div className="wrap-anywhere text-xs leading-5">
          <span className="font-medium text-caution">Breaks in your app</span>
          <Bullets items={fix.breaks.map(brokenCallLine)} />
        </div>
      )}
      {fix.gives_up.length > 0 && (
        <div className="wrap-anywhere text-xs leading-5">
          <span className="font-medium text-caution">Gives up</span>
          <Bullets items={distinctSentences(fix.gives_up)} />
        </div>
      )}
      {fix.opens.length > 0 && (
        <p className="wrap-anywhere text-xs leading-5">
          <span className="font-medium text-caution">Opens:</span> <Prose text={fix.opens.join(" ")} />
        </p>
      )}
    </li>
  );
}

/** A sentence that ends several of the texts is said once, after the last of them. */
function distinctSentences(texts: readonly string[]): string[] {
  const all = texts.flatMap((text) => text.split(/(?<=\.) (?=[A-Z])/));
  return all.filter((sentence, index) => all.lastIndexOf(sentence) === index);
}
