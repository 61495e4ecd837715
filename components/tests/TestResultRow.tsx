import { CircleCheck, CircleDashed, CircleX, SquareTerminal } from "lucide-react";
import type { ReactNode } from "react";
import type { TestOutcome } from "../../lib/features/testgen/types";
import { useActions } from "../actions";
import { Button } from "../ui/Button";
import { CodeBlock, CodeFrame } from "../ui/CodeBlock";
import { DisclosureRow } from "../ui/DisclosureRow";
import { FieldList, LabelledField } from "../ui/FieldList";
import { NamedIds } from "../ui/NamedIds";
import { Prose } from "../ui/Prose";
import { formatCount } from "../ui/words";

const LOOKS = {
  Passed: { icon: CircleCheck, text: "text-safe" },
  Failed: { icon: CircleX, text: "text-danger" },
  TODO: { icon: CircleDashed, text: "text-caution" },
};

export function TestResultRow({ outcome, startsOpen }: { outcome: TestOutcome; startsOpen: boolean }): ReactNode {
  const { test, success, todo } = outcome;
  const word = !success ? "Failed" : todo !== null ? "TODO" : "Passed";
  const { icon: Icon, text } = LOOKS[word];
  return (
    <li className="border-b">
      <DisclosureRow
        arrow="trailing"
        className="items-start gap-2 py-1.25 pr-2 pl-4 text-[13px] leading-5 hover:bg-hover"
        startsOpen={startsOpen}
        summary={
          <>
            <span className={`flex h-5 w-16 shrink-0 items-center gap-1 font-medium text-xs ${text}`}>
              <Icon aria-hidden size={14} />
              {word}
            </span>
            <span className="wrap-anywhere min-w-0 flex-1">
              <Prose text={test.description} />
              {test.source === "model" && <span className="text-muted"> (from a model)</span>}
            </span>
          </>
        }
      >
        <TestFields outcome={outcome} />
      </DisclosureRow>
    </li>
  );
}

function TestFields({ outcome }: { outcome: TestOutcome }): ReactNode {
  const { openInConsole } = useActions();
  const { test, actual, expected, error, todo, sql } = outcome;
  const query = Object.entries(test.queryParams).map(([name, value]) => `${name}=${value}`);
  const request = [
    `${test.method} ${test.path}${query.length > 0 ? `?${query.join("&")}` : ""}`,
    ...Object.entries(test.headers).map(([name, value]) => `${name}: ${value}`),
    ...(test.body === null ? [] : [JSON.stringify(test.body)]),
  ];
  const answerOf = (status: number, rows: readonly unknown[] | null): string =>
    rows === null || (test.method !== "GET" && rows.length === 0)
      ? String(status)
      : `${status}, with ${formatCount(rows.length, "row")}`;
  const sub = test.caller.claims?.sub;
  const people = typeof sub === "string" ? { [sub]: "caller" } : {};
  return (
    <div className="flex flex-col items-start gap-3 px-4 pt-1 pb-3 *:first:w-full">
      <FieldList>
        {error !== null && (
          <LabelledField label="What happened">{[error, todo].filter(Boolean).join(" ")}</LabelledField>
        )}
        <LabelledField label="Expected">{answerOf(expected.status, expected.rows)}</LabelledField>
        {actual && (
          <LabelledField label="Got">
            {[answerOf(actual.status, actual.rows), actual.error].filter(Boolean).join(": ")}
          </LabelledField>
        )}
        <LabelledField label={`As ${test.caller.role}`}>
          <CodeFrame>
            <NamedIds text={request.join("\n")} people={people} />
          </CodeFrame>
        </LabelledField>
        {sql.seed.length > 0 && (
          <LabelledField label="Rows before">
            <CodeBlock
              text={sql.seed.map((statement) => `${statement.replace(/ on conflict do nothing$/, "")};`).join("\n")}
              people={people}
            />
          </LabelledField>
        )}
      </FieldList>
      {sql.statements.length > 0 && (
        <Button look="compact" icon={SquareTerminal} onClick={() => openInConsole(outcome)}>
          Open in console
        </Button>
      )}
    </div>
  );
}
