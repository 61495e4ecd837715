import type { ReactNode } from "react";
import { groupsOf } from "../../lib/core/collections";
import { COMMANDS } from "../../lib/core/types";
import { sentences, shortTable } from "../../lib/core/words";
import { diffOutcome, diffTally, harmOutcome } from "../../lib/features/diff/outcome";
import type { CellDiff, DiffReport } from "../../lib/verify/compare/types";
import { Diagnostics } from "../results/Diagnostics";
import { Banner } from "../results/Summary";
import { Bar } from "../ui/Bar";
import { Disclosure } from "../ui/Disclosure";
import { Bullets } from "../ui/FieldList";
import { useGrowing } from "../ui/useGrowing";
import { formatCount } from "../ui/words";
import { ACCESS, AccessMark } from "./access";
import { ChangeList } from "./ChangeList";

export function ComparisonResult({ report }: { report: DiffReport }): ReactNode {
  const { results, changes, diagnostics, assumptions } = report;
  const { access, words } = diffOutcome(report);
  const { icon: Icon, text, fill } = ACCESS[access];
  // No editor shows the baseline, so its errors have no link.
  const errors = [
    ...diagnostics.old.map((one) => ({ ...one, message: `In the baseline: ${one.message}`, location: null })),
    ...diagnostics.new,
  ].filter(({ severity }) => severity === "error");
  const open = groupsOf(
    results.filter(({ reason }) => reason !== null),
    ({ detail }) => detail ?? "",
  ).map(
    (cells) =>
      `${cells[0].detail ?? cells[0].reason} (${formatCount(cells.length, "cell")}, such as \`${shortTable(cells[0].table)}\` ${cells[0].command})`,
  );

  return (
    <>
      <Banner
        icon={<Icon aria-hidden size={20} />}
        tone={`${text} ${fill}`}
        title={words}
        detail={
          results.length > 0
            ? sentences(harmOutcome(report)?.words ?? null, `By table and command: ${diffTally(report)}.`)
            : "One of the two has no table."
        }
      />
      <Diagnostics diagnostics={errors} limit={2} />
      <ChangedTables results={results} />
      <ChangeList title="Gained" changes={changes.filter(({ direction }) => direction === "wider")} />
      <ChangeList title="Lost" changes={changes.filter(({ direction }) => direction === "narrower")} />
      {open.length > 0 && (
        <section aria-label="Not compared" className="border-b">
          <Bar title="Not compared" />
          <div className="wrap-anywhere px-4 py-3 text-[13px] leading-5">
            <Bullets items={open} />
          </div>
        </section>
      )}
      {assumptions.length > 0 && (
        <div className="flex flex-col gap-2 px-4 py-3 text-[13px] leading-5">
          <Disclosure summary="What this takes for granted">
            <Bullets items={assumptions} />
          </Disclosure>
        </div>
      )}
    </>
  );
}

function ChangedTables({ results }: { results: readonly CellDiff[] }): ReactNode {
  const tables = groupsOf(results, ({ table }) => table);
  const changed = tables.filter((cells) => cells.some(({ access }) => access !== "same"));
  const [shown, more] = useGrowing(changed, { step: 15 });
  if (changed.length === 0) return null;
  return (
    <section aria-label="Changed tables" className="border-b">
      <table className="w-full text-left leading-7">
        <thead className="text-muted text-xs capitalize leading-7">
          <tr>
            {["table", ...COMMANDS].map((heading) => (
              <th key={heading} className="pr-2 font-medium first:pl-4">
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((cells) => (
            <tr key={cells[0].table} className="border-t">
              <th scope="row" className="wrap-anywhere pr-2 pl-4 font-normal">
                <code className="text-[13px]">{shortTable(cells[0].table)}</code>{" "}
                <span className="text-muted text-xs">{cells[0].table_change}</span>
              </th>
              {COMMANDS.map((command) => {
                const cell = cells.find((one) => one.command === command);
                return (
                  <td key={command} className="pr-2">
                    {cell && <AccessMark access={cell.access} />}
                  </td>
                );
              })}
            </tr>
          ))}
        </tbody>
      </table>
      {more}
      {changed.length < tables.length && (
        <p className="border-t px-4 py-1.5 text-muted text-xs">
          Proved the same: {formatCount(tables.length - changed.length, "other table")}.
        </p>
      )}
    </section>
  );
}
