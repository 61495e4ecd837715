import type { ReactNode } from "react";
import {
  type BoardEntry,
  FACETS,
  type Facet,
  type FacetGroup,
  isIn,
  type Tally,
  tallyLines,
} from "../../lib/teach/leaderboard/board";
import { EntryOrigin } from "./EntryOrigin";
import { labelOf } from "./labels";

type Props = {
  board: readonly BoardEntry[];
  facet: Facet;
  chosen: BoardEntry | undefined;
  /** Whether the size of the whole benchmark is known. */
  hasBenchmark: boolean;
  onChoose: (entry: BoardEntry, group: FacetGroup | null) => void;
};

const HEAD = "px-2 py-2 font-medium text-muted text-xs";

export function Standings({ board, facet, chosen, hasBenchmark, onChoose }: Props): ReactNode {
  const groups = FACETS[facet].map((value): FacetGroup => ({ facet, value }));
  return (
    <div className="relative overflow-x-auto">
      <table aria-label="Standings" className="w-full text-[13px] tabular-nums">
        <thead>
          <tr>
            <th className={`${HEAD} w-8 pl-3 text-left md:pl-4`}>
              <span aria-hidden>#</span>
              <span className="sr-only">Rank</span>
            </th>
            <th className={`${HEAD} text-left`}>Agent</th>
            <th className={`${HEAD} text-left`}>Score</th>
            {groups.map(({ value }) => (
              <th key={value} className={`${HEAD} whitespace-nowrap`}>
                {labelOf(value)}
              </th>
            ))}
            <th className={`${HEAD} border-l`}>Regression</th>
          </tr>
        </thead>
        <tbody>
          {board.map((entry) => (
            <tr
              key={entry.id}
              className={`border-t ${entry === chosen ? "bg-chrome shadow-[inset_2px_0_var(--color-accent)]" : ""}`}
            >
              <td className="py-2 pr-2 pl-3 text-muted md:pl-4">{entry.rank ?? <span title="Not ranked">–</span>}</td>
              <th scope="row" className="px-2 py-2 text-left">
                <button
                  type="button"
                  aria-expanded={entry === chosen}
                  title={entry.agent}
                  className="wrap-anywhere line-clamp-3 w-32 rounded-sm text-left font-semibold text-accent normal-nums hover:underline md:w-auto md:min-w-32 md:max-w-64"
                  onClick={() => onChoose(entry, null)}
                >
                  {entry.agent || "(no name)"}
                </button>{" "}
                <EntryOrigin entry={entry} />
              </th>
              <td className="px-2 py-2">
                <Score tally={tallyLines(entry.benchmark)} isRanked={entry.rank !== null} hasBenchmark={hasBenchmark} />
              </td>
              {groups.map((group) => {
                const tally = tallyLines(entry.benchmark.filter((line) => isIn(line, group)));
                return (
                  <td key={group.value} className="px-1 py-2 text-center">
                    {tally.run === 0 ? (
                      <NotRun />
                    ) : (
                      <button
                        type="button"
                        aria-label={`${entry.agent}, ${labelOf(group.value)}: ${tally.passed}/${tally.total} passed`}
                        className="h-7 w-full min-w-12 max-w-24 rounded hover:outline hover:outline-accent"
                        style={{
                          background: `color-mix(in srgb, var(--color-accent) ${3 + (27 * tally.passed) / tally.total}%, transparent)`,
                        }}
                        onClick={() => onChoose(entry, group)}
                      >
                        {tally.passed}/{tally.total}
                      </button>
                    )}
                  </td>
                );
              })}
              <td className="border-l px-2 py-2 text-center text-muted">
                <Regression tally={tallyLines(entry.regression)} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Only a whole run gets a percentage. */
function Score({
  tally: { passed, run, total },
  isRanked,
  hasBenchmark,
}: {
  tally: Tally;
  isRanked: boolean;
  hasBenchmark: boolean;
}): ReactNode {
  if (!isRanked) {
    return (
      <p className="whitespace-nowrap">
        <span className="font-medium">{hasBenchmark ? "Partial run" : "Not scored"}</span>{" "}
        <span className="block text-muted text-xs">
          {passed} passed, {hasBenchmark ? `${run} of ${total}` : run} run
        </span>
      </p>
    );
  }
  // Rounded down, so that 100% means all.
  const percent = Math.floor((100 * passed) / total);
  return (
    <div className="flex w-24 flex-col gap-1 md:w-40">
      <p className="flex items-baseline justify-between gap-2 whitespace-nowrap">
        <span className="font-semibold text-sm">{percent}%</span>{" "}
        <span className="text-muted text-xs">
          {passed} of {total}
        </span>
      </p>
      <span className="h-1.5 overflow-hidden rounded-full bg-rule">
        <span className="block h-full bg-accent" style={{ width: `${percent}%` }} />
      </span>
    </div>
  );
}

function Regression({ tally: { passed, run, total } }: { tally: Tally }): ReactNode {
  if (run === 0) return <NotRun />;
  return (
    <>
      {passed}/{total} {run < total && <span className="block text-xs">{run} run</span>}
    </>
  );
}

function NotRun(): ReactNode {
  return (
    <span className="text-muted">
      <span aria-hidden>–</span>
      <span className="sr-only">None run</span>
    </span>
  );
}
