import type { CellResult, Command, Report, ReportedFinding, Verdict } from "../../lib/core/types";
import { COMMANDS } from "../../lib/core/types";

/** A cell of the grid, or with no command a whole table. */
export interface GridSelection {
  readonly table: string;
  readonly command: Command | null;
}

export interface GridCell {
  readonly result: CellResult;
  /** Whether the text has changed since this verdict. */
  readonly isStale: boolean;
}

export interface VerdictRow {
  readonly table: string;
  readonly cells: Partial<Record<Command, GridCell>>;
}

/** Fresh verdicts replace stale ones in place, so that rows don't move while a check streams in. */
export function gridRows(isStale: readonly CellResult[], fresh: readonly CellResult[]): VerdictRow[] {
  const rows = new Map<string, VerdictRow>();
  const place = (cell: GridCell): void => {
    const { table, command } = cell.result;
    rows.set(table, { table, cells: { ...rows.get(table)?.cells, [command]: cell } });
  };
  for (const result of isStale) place({ result, isStale: true });
  for (const result of fresh) place({ result, isStale: false });
  return [...rows.values()];
}

const WORST_FIRST: readonly Verdict[] = ["VULNERABLE", "BROKEN", "UNKNOWN", "ISOLATED"];

/** A cell that is not checked yet counts as unknown. */
export function worstOf({ cells }: VerdictRow): Verdict {
  const verdicts = COMMANDS.map((command) => cells[command]?.result.verdict ?? "UNKNOWN");
  return WORST_FIRST.find((verdict) => verdicts.includes(verdict)) ?? "UNKNOWN";
}

export function worstFirst(rows: readonly VerdictRow[]): VerdictRow[] {
  return WORST_FIRST.flatMap((verdict) => rows.filter((row) => worstOf(row) === verdict));
}

export function findingsOn({ findings }: Report, { table, command }: GridSelection): ReportedFinding[] {
  return findings.filter((finding) => finding.table === table && (finding.command ?? command) === command);
}
