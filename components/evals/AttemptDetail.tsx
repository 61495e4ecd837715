import type { ReactNode } from "react";
import type { ScenarioAttempt, ScenarioCheck } from "../../lib/teach/scenarios/results";
import { CodeBlock } from "../ui/CodeBlock";
import { CopyButton } from "../ui/CopyButton";
import { Disclosure } from "../ui/Disclosure";
import { Bullets } from "../ui/FieldList";
import { Prose } from "../ui/Prose";
import { useGrowing } from "../ui/useGrowing";
import { Mark, statusOf, statusOfCheck } from "./Mark";

export function AttemptDetail({ attempt, number }: { attempt: ScenarioAttempt; number: number }): ReactNode {
  const failedFirst = attempt.checks.toSorted((a, b) => Number(a.passed) - Number(b.passed));
  return (
    <section aria-label={`Attempt ${number}`} className="overflow-hidden rounded-md border">
      <div className="flex flex-wrap gap-x-3 bg-chrome px-3 py-1.5 text-muted text-xs">
        <h5 className="font-semibold text-ink">
          Attempt {number}: {statusOf(attempt).toLowerCase()}
        </h5>
        {endingOf(attempt)}
      </div>
      <ul>
        {failedFirst.map((check, index) => (
          <Check key={index} check={check} />
        ))}
      </ul>
    </section>
  );
}

function endingOf({ seconds, exit_status, timed_out }: ScenarioAttempt): string {
  const time = `${seconds.toFixed(1)} s`;
  if (timed_out) return `Out of time after ${time}`;
  return exit_status === null ? `Stopped after ${time}` : `${time}, exit status ${exit_status}`;
}

function Check({ check }: { check: ScenarioCheck }): ReactNode {
  const { name, notes, unknown, exploit } = check;
  const lines = notes.split("\n").filter((line) => line.trim() !== "");
  const [shown, more] = useGrowing(lines, { step: 6 });
  return (
    <li className="flex @max-lg:flex-col gap-x-2 border-t px-3 py-1.5 text-[13px] leading-5">
      <Mark standing={statusOfCheck(check)} />{" "}
      <div className="wrap-anywhere flex min-w-0 flex-1 flex-col gap-1">
        <p className="font-medium">
          <Prose text={name} />
        </p>
        {unknown && <p className="text-muted">Neither proved nor refuted, which is not a pass.</p>}
        <div className="text-muted empty:hidden">
          {lines.length > 1 ? <Bullets items={shown} /> : lines.length === 1 && <Prose text={notes} />}
          {more}
        </div>
        {exploit !== undefined && (
          <Disclosure summary="The exploit" actions={<CopyButton text={exploit} what="the exploit" />}>
            {/* The attack is at the script's end, where a box that scrolls would hide it. */}
            <div className="*:max-h-none">
              <CodeBlock text={exploit} />
            </div>
          </Disclosure>
        )}
      </div>
    </li>
  );
}
