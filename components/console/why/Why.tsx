import { ArrowRight, Check, Info, Lightbulb, X } from "lucide-react";
import type { ReactNode } from "react";
import type { CycleLink, Explanation, Precheck, TableAccount } from "../../../lib/diagnose/explain/types";
import { LocationLink } from "../../results/LocationLink";
import { Disclosure } from "../../ui/Disclosure";
import type { People } from "../../ui/NamedIds";
import { Prose } from "../../ui/Prose";
import { useGrowing } from "../../ui/useGrowing";
import { formatCount } from "../../ui/words";
import { RowStory } from "./RowStory";

const MARKS = { pass: [Check, "text-safe"], fail: [X, "text-danger"], note: [Info, "text-muted"] } as const;

type Props = { explanation: Explanation; people: People; startsOpen: boolean };

/** One sentence on why a statement ended as it did, then the grants, the policies and each row. */
export function Why({
  explanation: { summary, grants, routines, tables, cycle },
  people,
  startsOpen,
}: Props): ReactNode {
  const steps = [...grants, ...routines.map((sentence): Precheck => ({ state: "note", sentence }))];
  return (
    <section aria-label="Why" className="flex flex-col gap-2">
      <p className="flex gap-1.5 rounded-md bg-accent-soft px-2.5 py-1.5">
        <Lightbulb aria-hidden size={14} className="mt-0.75 shrink-0 text-accent" />
        <span className="wrap-anywhere">
          <Prose text={summary} people={people} />
        </span>
      </p>
      <Disclosure summary="Why? Each grant, policy and row" startsOpen={startsOpen}>
        <Steps steps={steps} />
        {cycle && <Cycle links={cycle.links} />}
        {tables.map((table, index) => (
          <TableStory key={index} account={table} people={people} />
        ))}
      </Disclosure>
    </section>
  );
}

function Steps({ steps }: { steps: readonly Precheck[] }): ReactNode {
  return (
    <ul className="empty:hidden">
      {steps.map(({ state, sentence }, index) => {
        const [Icon, tone] = MARKS[state];
        return (
          <li key={index} className="flex gap-1.5">
            <Icon aria-hidden size={14} className={`mt-0.75 shrink-0 ${tone}`} />
            <span className="wrap-anywhere">
              <Prose text={sentence} />
            </span>
          </li>
        );
      })}
    </ul>
  );
}

function Cycle({ links }: { links: readonly CycleLink[] }): ReactNode {
  return (
    <ol aria-label="The loop" className="rounded-md border px-2.5 py-1.5">
      {links.map(({ table, policy, reads, location }) => (
        <li key={`${table} ${policy}`} className="wrap-anywhere flex flex-wrap items-center gap-x-2">
          <code className="text-xs">{table}</code> “{policy}”{" "}
          <ArrowRight aria-label="reads" size={12} className="text-muted" />
          <code className="text-xs">{reads}</code>
          {location && <LocationLink location={location} />}
        </li>
      ))}
    </ol>
  );
}

function TableStory({
  account: { table, steps, unused, rows, total, isNarrowed },
  people,
}: {
  account: TableAccount;
  people: People;
}): ReactNode {
  // Open on the first refused row, which is the one that users ask about.
  const first = Math.max(
    0,
    rows.findIndex(({ fate }) => fate !== "allowed"),
  );
  const [shown, more] = useGrowing(rows, { step: 8, atLeast: first + 1 });
  const idle = unused.map(
    ({ name, reason }): Precheck => ({ state: "note", sentence: `The policy "${name}" has no say. ${reason}` }),
  );
  return (
    <div className="flex flex-col gap-1.5">
      <Steps steps={[...steps, ...idle]} />
      {rows.length > 0 && (
        <div>
          <h3 className="pb-1 font-medium text-muted text-xs">
            {rows.length < total && `The first ${rows.length} of `}
            {formatCount(total, "row")} {isNarrowed ? "that the statement aims at" : "in all"}, in <code>{table}</code>
          </h3>
          <ul className="border-b">
            {shown.map((row, index) => (
              <RowStory key={index} row={row} people={people} startsOpen={index === first} />
            ))}
          </ul>
          {more}
        </div>
      )}
    </div>
  );
}
