import { memo, type ReactNode, useState } from "react";
import { COMMANDS, type Verdict } from "../../lib/core/types";
import { shortTable } from "../../lib/core/words";
import { Bar } from "../ui/Bar";
import { moveInGrid } from "../ui/grid-keys";
import { matches, SearchBox } from "../ui/SearchBox";
import { useGrowing } from "../ui/useGrowing";
import { VERDICTS, VerdictMark } from "../ui/verdicts";
import { formatCount } from "../ui/words";
import { type GridCell, type GridSelection, type VerdictRow, worstFirst, worstOf } from "./rows";

/** Up to this many tables are seen at a glance, and need no filter. */
const FEW_TABLES = 8;

/** In a narrow pane the cells keep only their icons. */
const ROW =
  "grid grid-cols-[minmax(0,1fr)_repeat(4,2.9rem)] @lg:grid-cols-[minmax(0,1fr)_repeat(4,minmax(6rem,16%))] gap-x-0.5 px-2";

const has =
  (verdict: Verdict) =>
  (row: VerdictRow): boolean =>
    Object.values(row.cells).some(({ result }) => result.verdict === verdict);
const FILTERS = new Map<string, (row: VerdictRow) => boolean>([
  ["All", () => true],
  ["Not proved", (row) => worstOf(row) !== "ISOLATED"],
  ["Vulnerable", has("VULNERABLE")],
  ["Broken", has("BROKEN")],
  ["Unknown", has("UNKNOWN")],
  ["Proved", (row) => worstOf(row) === "ISOLATED"],
]);

type Props = {
  rows: readonly VerdictRow[];
  chosen: GridSelection | null;
  search: string;
  onSearch: (search: string) => void;
  onChoose: (choice: GridSelection | null) => void;
};

export const VerdictGrid = memo(function Grid({ rows, chosen, search, onSearch, onChoose }: Props): ReactNode {
  const [filter, setFilter] = useState("All");
  const isLong = rows.length > FEW_TABLES || search !== "" || filter !== "All";
  const named = isLong ? worstFirst(rows.filter(({ table }) => matches(table, search))) : rows;
  const found = named.filter((row) => FILTERS.get(filter)?.(row));
  const [shown, more] = useGrowing(found, { step: 40, onScroll: true });
  // The grid is one tab stop, and the arrow keys move within it.
  const isInSight = chosen && shown.some(({ table }) => table === chosen.table);
  const tabStop = isInSight ? chosen : { table: shown[0]?.table, command: null };

  return (
    <section aria-label="Verdicts" className="border-b">
      {isLong && (
        <Bar title={`Tables (${found.length < rows.length ? `${found.length} of ` : ""}${rows.length})`}>
          <SearchBox label="Find a table" className="h-6 @lg:w-44 w-28" value={search} onChange={onSearch} />
          <select
            aria-label="Show tables"
            className="h-6 min-w-0 rounded border border-edge bg-surface px-1"
            value={filter}
            onChange={(event) => setFilter(event.target.value)}
          >
            {[...FILTERS].map(([name, test]) => (
              <option key={name} value={name}>
                {name} ({named.filter(test).length})
              </option>
            ))}
          </select>
        </Bar>
      )}
      <div className="relative max-h-[max(18.5rem,32dvh)] scroll-pt-8 overflow-y-auto">
        <table className="block" onKeyDown={(event) => moveInGrid(event, 1 + COMMANDS.length)}>
          <thead className="sticky top-0 z-10 block bg-surface">
            <tr className={`${ROW} h-7 items-center text-left text-muted text-xs`}>
              <th className="px-2 font-medium">Table</th>
              {COMMANDS.map((command) => (
                <th key={command} className="@lg:px-2 @max-lg:text-center font-medium capitalize">
                  {command}
                </th>
              ))}
            </tr>
          </thead>
          <tbody className="block">
            {shown.map(({ table, cells }) => (
              <tr key={table} className={`${ROW} items-center border-t py-0.5`}>
                {[null, ...COMMANDS].map((command) => {
                  const isChosen = chosen?.table === table && chosen.command === command;
                  const button = {
                    "aria-pressed": isChosen,
                    tabIndex: tabStop.table === table && tabStop.command === command ? 0 : -1,
                    onClick: () => onChoose(isChosen ? null : { table, command }),
                  };
                  return command === null ? (
                    <th key="name" scope="row" className="p-0 font-normal">
                      <button
                        type="button"
                        title={`Who can do what in ${table}`}
                        className={`${CELL} px-2 hover:bg-hover`}
                        {...button}
                      >
                        <code className="truncate text-[13px]">{shortTable(table)}</code>
                      </button>
                    </th>
                  ) : (
                    <td key={command} className="p-0">
                      <Cell cell={cells[command]} {...button} />
                    </td>
                  );
                })}
              </tr>
            ))}
          </tbody>
        </table>
        {more}
        {found.length === 0 && (
          <p className="border-t px-4 py-3 text-muted text-xs">
            The filter hides all {formatCount(rows.length, "table")}.
          </p>
        )}
      </div>
    </section>
  );
});

const CELL = "focus-inside flex h-6.5 w-full items-center rounded ring-accent ring-inset aria-pressed:ring-1";

type CellProps = { cell: GridCell | undefined; "aria-pressed": boolean; tabIndex: number; onClick: () => void };

function Cell({ cell, ...button }: CellProps): ReactNode {
  if (!cell) {
    return (
      <span className="flex h-6.5 items-center @max-lg:justify-center @lg:px-2 text-muted text-xs">
        <span className="@lg:hidden">…</span>
        <span className="@max-lg:sr-only">Not checked</span>
      </span>
    );
  }
  const { table, command, verdict } = cell.result;
  const { word, fill } = VERDICTS[verdict];
  // ISOLATED cells have no fill, so that the other verdicts stand out.
  const look = verdict === "ISOLATED" && !button["aria-pressed"] ? "hover:bg-hover" : fill;
  return (
    <button
      type="button"
      aria-label={`${shortTable(table)} ${command}: ${word}`}
      className={`${CELL} @max-lg:justify-center @lg:px-2 transition-opacity ${look} ${cell.isStale ? "opacity-45" : ""}`}
      {...button}
    >
      <VerdictMark verdict={verdict} wordClassName="@max-lg:hidden" />
    </button>
  );
}
