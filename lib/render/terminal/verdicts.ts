/** The cells: the grid, why some are UNKNOWN, and the proofs of those that are ISOLATED. */

import { groupsOf } from "../../core/collections";
import { type CellResult, COMMANDS, type Report, type UnknownReason, type Verdict } from "../../core/types";
import { count } from "../../core/words";
import { inert, inertLines } from "../escape";
import { columns, hang, indent, paragraphs, spaced, wrap } from "./text";
import { capped, section, type TerminalView, verdictColor } from "./view";

type TableCells = readonly [CellResult, ...CellResult[]];

/** With more tables than this, only those with a problem get a row each. */
const FOLD_ABOVE = 20;
const MAX_FOLDED_NAMES = 40;
/** A longer name gets a line of its own, and doesn't push the grid off the screen. */
const MAX_NAME_LENGTH = 40;
const MAX_REASONS = 6;
const MAX_TABLES_PER_REASON = 6;

const WORST_FIRST: readonly Verdict[] = ["VULNERABLE", "BROKEN", "UNKNOWN", "ISOLATED"];

const MEANINGS: Readonly<Record<Verdict, string>> = {
  VULNERABLE: "an attack was run on Postgres, and it worked",
  BROKEN: "the command fails even for those who should be able to use it",
  UNKNOWN: "neither proved safe nor shown to be a leak",
  ISOLATED: "proved to allow no more than the intent does",
};

/** The reasons for UNKNOWN, with the most actionable first. */
const REASONS: Readonly<Record<UnknownReason, string>> = {
  "incomplete-schema": "Part of the schema is missing",
  unsupported: "Hedgerow can't reason about something here",
  unconfirmed: "A possible attack could not be confirmed",
  budget: "The search reached its limit",
  "needs-intent": "Only the app's owner can say whether this is meant",
};

export function grid({ results }: Report, view: TerminalView): string[] {
  if (results.length === 0) return [];
  const { paint } = view;
  const tables = byTable(results).sort((a, b) => worst(a) - worst(b));
  const folds = (cells: TableCells): boolean =>
    !view.verbose &&
    tables.length > FOLD_ABOVE &&
    cells.every(({ verdict }) => verdict === "ISOLATED" || verdict === "UNKNOWN");
  const heading = (cells: TableCells): string =>
    cells.every(({ verdict }) => verdict === "ISOLATED")
      ? `${paint.green("ISOLATED")} for every command`
      : `${paint.yellow("UNKNOWN")} for some commands`;

  const folded = groupsOf(tables.filter(folds), (cells) => heading(cells) + intentSource(cells)).map((group) => {
    const { shown, more } = capped(group, MAX_FOLDED_NAMES, view);
    return [
      `${heading(group[0])} (${count(group.length, "table")}, intent ${intentSource(group[0])})`,
      ...indent([...wrap(shown.map(([{ table }]) => inert(table)).join(", "), view.width - 2), ...more]),
    ];
  });
  const legend = WORST_FIRST.filter((verdict) => results.some((cell) => cell.verdict === verdict)).map((verdict) => [
    verdict,
    MEANINGS[verdict],
  ]);
  if (results.some(({ intent_source }) => intent_source === "inferred")) {
    legend.push(["inferred", "guessed from keys and names; declare it in hedgerow.intent"]);
  }
  const rows = gridRows(
    tables.filter((cells) => !folds(cells)),
    view,
  );
  return section("Verdicts", spaced([rows, ...folded, columns(legend).map(paint.dim)]), view);
}

function gridRows(tables: readonly TableCells[], view: TerminalView): string[] {
  if (tables.length === 0) return [];
  const names = tables.map(([{ table }]) => inert(table));
  const isLong = (name: string): boolean => name.length > MAX_NAME_LENGTH;
  const [header = "", ...rows] = columns([
    ["table", ...COMMANDS, "intent"].map(view.paint.bold),
    ...tables.map((cells, index) => {
      const name = names[index] ?? "";
      const verdicts = COMMANDS.map((command) => cells.find((cell) => cell.command === command)?.verdict);
      return [
        isLong(name) ? "" : name,
        ...verdicts.map((verdict) => (verdict ? verdictColor(verdict, view)(verdict) : "-")),
        view.paint.dim(intentSource(cells)),
      ];
    }),
  ]);
  return [header, ...names.flatMap((name, index) => [...(isLong(name) ? [name] : []), rows[index] ?? ""])];
}

export function unknowns({ results }: Report, view: TerminalView): string[] {
  const blocks = Object.entries(REASONS).map(([reason, meaning]) => {
    const cells = results.filter((cell) => cell.verdict === "UNKNOWN" && cell.reason === reason);
    if (cells.length === 0) return [];
    const title = `${view.paint.yellow(meaning)} ${view.paint.dim(`[${reason}]`)}`;
    if (reason === "needs-intent" && !view.verbose) return [title, `- ${count(cells.length, "verdict")}, told above.`];
    const groups = groupsOf(cells, ({ detail }) => detail ?? "").sort((a, b) => b.length - a.length);
    const { shown, more } = capped(groups, MAX_REASONS, view);
    const details = shown.flatMap((group) => {
      const { detail } = group[0];
      const where = wrap(cellList(group, view), view.width - 2).map(view.paint.dim);
      return hang("- ", [...(detail ? paragraphs(detail, view.width - 2) : []), ...where]);
    });
    return [title, ...details, ...more];
  });
  return section("Why some verdicts are UNKNOWN", spaced(blocks), view);
}

function cellList(cells: readonly CellResult[], view: TerminalView): string {
  const tables = byTable(cells);
  const { shown } = capped(tables, MAX_TABLES_PER_REASON, view);
  const named = shown.map((ofTable) => {
    const commands = ofTable.length === COMMANDS.length ? "all" : ofTable.map(({ command }) => command).join(", ");
    return `${inert(ofTable[0].table)} (${commands})`;
  });
  const hidden = tables.length - shown.length;
  return named.join(", ") + (hidden > 0 ? ` and ${hidden} more tables` : "");
}

export function proofs({ results }: Report, view: TerminalView): string[] {
  if (!view.verbose) return [];
  const { paint } = view;
  const list = (title: string, items: readonly string[]): string[] =>
    items.length === 0
      ? []
      : [paint.bold(title), ...items.flatMap((item) => hang("- ", paragraphs(item, view.width - 4)))];

  const blocks = results.map(({ table, command, intent, intent_source, proof }) => {
    if (!proof) return [];
    const body = [
      ...hang(`${paint.bold("Intent")} `, paragraphs(`${intent} (${intent_source})`, view.width - 9)),
      ...list("Routes shown to be closed", proof.routes),
      ...list("Takes for granted", proof.assumptions),
      ...(proof.smtlib ? [paint.bold("SMT-LIB"), ...indent(inertLines(proof.smtlib))] : []),
    ];
    return [paint.bold(`${paint.green("ISOLATED")}: ${command} on ${inert(table)}`), ...indent(body)];
  });
  return section("Proofs", spaced(blocks), view);
}

function byTable(cells: readonly CellResult[]): TableCells[] {
  return groupsOf(cells, ({ table }) => table);
}

function worst(cells: TableCells): number {
  return Math.min(...cells.map(({ verdict }) => WORST_FIRST.indexOf(verdict)));
}

function intentSource([first, ...others]: TableCells): string {
  return others.every((cell) => cell.intent_source === first.intent_source) ? first.intent_source : "partly inferred";
}
