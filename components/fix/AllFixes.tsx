import { Check, Download } from "lucide-react";
import type { ReactNode } from "react";
import { sentences } from "../../lib/core/words";
import type { FixResult } from "../../lib/features/fix/types";
import type { Checked } from "../state/checker";
import { hasFixes } from "../state/workspace";
import { Button } from "../ui/Button";
import { CodeBlock } from "../ui/CodeBlock";
import { CopyButton } from "../ui/CopyButton";
import { Disclosure } from "../ui/Disclosure";
import { download } from "../ui/download";
import { NumberedStep } from "../ui/NumberedStep";
import { formatCount } from "../ui/words";
import { breaksCalls, fixesByProblem, handoverOf, migrationName } from "./handover";
import { RepairList } from "./RepairList";
import { WhereToApply } from "./WhereToApply";

type Props = {
  /** Null if nothing is left to fix. */
  result: FixResult | null;
  checked: Checked;
  onApply: (done: string, sql: string) => void;
};

/** The path from problems to done: what changes, the migration, where it goes, and the check afterwards. */
export function AllFixes({ result, checked: { request, report }, onApply }: Props): ReactNode {
  const { migration, prompt } = handoverOf(request.appended ?? [], result);
  const problems = fixesByProblem(result?.repairs ?? []);
  const proved = problems.filter(({ status }) => status === "proved").length;
  const changesSomething = problems.some(({ fixes }) => fixes.some(({ status }) => status === "proved"));
  const tally = `${proved} of ${formatCount(problems.length, "problem")}`;
  return (
    <>
      <ol className="flex flex-col gap-4">
        <NumberedStep n={1} title="See what changes">
          <p className="text-muted">
            {sentences(
              result !== null && `One migration fixes ${tally}, and was checked again as a whole.`,
              proved < problems.length && "The rest stay open, and have advice.",
              problems.length > 0 && "Open a row to see what users can no longer do.",
              hasFixes(request) &&
                (result
                  ? "It starts with the fixes that you applied earlier."
                  : "One migration holds every fix that you applied."),
              breaksCalls(request.appended ?? []) &&
                "Those break calls in your app, which its comments list. The prompt asks your app builder to change them.",
            )}
          </p>
          <RepairList problems={problems} report={report} />
          <Disclosure summary="Read the whole migration">
            <CodeBlock text={migration} />
          </Disclosure>
        </NumberedStep>
        <NumberedStep n={2} title="Put it in your app">
          <WhereToApply platform={report.platform} />
        </NumberedStep>
        <NumberedStep n={3} title="Check again">
          <p className="text-muted">
            Your database changes only when the migration has run there. Then try your app, and open its new copy here.
            Your answers are kept.{changesSomething && " Apply only shows the report as it will be."}
          </p>
        </NumberedStep>
      </ol>
      <div className="sticky -bottom-5 -mx-5 -mb-5 @xl:flex grid grid-cols-2 flex-wrap gap-2 border-t bg-raised px-5 py-3">
        <Button
          look="primary"
          className="col-span-2"
          icon={Download}
          onClick={() => download(migration, migrationName())}
        >
          Download the migration
        </Button>
        <CopyButton look="outline" text={migration} what="the SQL" label="Copy the SQL" />
        <CopyButton look="outline" text={prompt} what="as a prompt" label="Copy as a prompt" />
        {result && changesSomething && (
          <Button
            icon={Check}
            className="col-span-2 @xl:ml-auto"
            title="Shows the report as it will be. Your database doesn't change."
            onClick={() => onApply(`Applied the fixes for ${tally}.`, result.migration)}
          >
            Apply
          </Button>
        )}
      </div>
    </>
  );
}
