/** A diff as text for a terminal. Like a report, it ends with its outcome. */

import { groupsOf } from "../../core/collections";
import { COMMANDS, type SourceFile } from "../../core/types";
import { count } from "../../core/words";
import {
  ACCESS_MEANINGS,
  diffOutcome,
  diffTally,
  harmOutcome,
  otherGains,
  WORST_FIRST,
} from "../../features/diff/outcome";
import type { Access, CellDiff, Change, DiffReport, Harm } from "../../verify/compare/types";
import { inert, inertLines } from "../escape";
import { diagnosticLines } from "./diagnostics";
import { sourceExcerpt } from "./excerpt";
import { headline } from "./findings";
import { columns, hang, indent, paragraphs, spaced } from "./text";
import {
  bullets,
  capped,
  createView,
  indentedView,
  section,
  type TerminalOptions,
  type TerminalView,
  titled,
} from "./view";
import { withNames, witnessStory } from "./witness";

const CHANGES_WITH_EXAMPLE = 3;
const MAX_REASONS = 6;
const HARM_COLORS = { yes: "wider", unknown: "unknown", no: "same" } as const;

export function renderDiff(
  report: DiffReport,
  options: TerminalOptions,
  files: Readonly<Record<"old" | "new", readonly SourceFile[]>>,
): string {
  const [before, after] = [
    createView({ ...options, sources: files.old }),
    createView({ ...options, sources: files.new }),
  ];
  const lost = report.changes.filter(({ direction }) => direction === "narrower");
  const harm = harmOutcome(report);
  const { access, words } = diffOutcome(report);
  const blocks = [
    section("Harmful access that is gained", changes(report.harms, after), after),
    section(
      `${report.harms.length > 0 ? "Other access" : "Access"} that is gained`,
      changes(otherGains(report), after),
      after,
    ),
    section("Access that is lost", changes(lost, before), before),
    section("Tables", grid(report.results, after), after),
    section("Why some answers are unknown", unknowns(report.results, after), after),
    section("About the old schema", diagnosticLines(report.diagnostics.old, before), before),
    section("About the new schema", diagnosticLines(report.diagnostics.new, after), after),
    section("Every proof takes for granted", bullets(report.assumptions, after).map(after.paint.dim), after),
    section(
      "The intent or the baseline is loosened",
      bullets(
        report.loosened.map(({ message }) => message),
        after,
      ),
      after,
    ),
    [
      `${after.paint.bold(colorOf(harm?.answer === "no" ? "unknown" : access, after)(words))}${report.results.length > 0 ? `: ${diffTally(report)}` : "."}`,
      ...(harm ? [after.paint.bold(colorOf(HARM_COLORS[harm.answer], after)(harm.words))] : []),
    ],
  ];
  return `${spaced(blocks).join("\n")}\n`;
}

function colorOf(access: Access, { paint }: TerminalView): (text: string) => string {
  return { wider: paint.red, both: paint.red, unknown: paint.yellow, narrower: paint.cyan, same: paint.green }[access];
}

/** `view` quotes from the schema that allows these accesses. */
function changes(all: readonly (Change | Harm)[], view: TerminalView): string[] {
  const shown = view.verbose ? all.length : CHANGES_WITH_EXAMPLE;
  const rest = bullets(
    all.slice(shown).map(({ title }) => title),
    view,
  );
  const more = rest.length > 0 ? [view.paint.bold("More (-v shows each example)"), ...rest] : [];
  return spaced([...all.slice(0, shown).map((one) => change(one, view)), more]);
}

function change(one: Change | Harm, view: TerminalView): string[] {
  const { title, route, policy, location, witness, refusal } = one;
  const [direction, label, script] =
    "kind" in one
      ? (["wider", "HARM", one.reproduction] as const)
      : [one.direction, one.direction.toUpperCase(), one.reproduction.allowed];
  const inner = indentedView(view, 2);
  const lead = view.paint.bold(direction === "wider" ? "Before " : "Now ");
  const body = spaced([
    [
      view.paint.dim(inert(policy === null ? route : `${route}, by the policy "${policy}"`)),
      ...sourceExcerpt(location, inner),
    ],
    witnessStory(witness, inner),
    refusal === null ? [] : hang(lead, paragraphs(withNames(refusal, witness.people), inner.width - 7)),
    titled("Reproduction", view.verbose ? inertLines(script) : [], inner),
  ]);
  return [...headline(colorOf(direction, view)(label), title, view), ...indent(body)];
}

function grid(results: readonly CellDiff[], view: TerminalView): string[] {
  const { paint } = view;
  const tables = groupsOf(results, ({ table }) => table);
  const changed = tables.filter((cells) => view.verbose || cells.some(({ access }) => access !== "same"));
  const rows = changed.map((cells) => [
    inert(cells[0].table),
    ...COMMANDS.map((command) => {
      const access = cells.find((cell) => cell.command === command)?.access;
      return access ? colorOf(access, view)(access) : "-";
    }),
    paint.dim(cells[0].table_change ?? ""),
  ]);
  const unchanged = tables.length - changed.length;
  const legend = WORST_FIRST.filter((access) => changed.flat().some((cell) => cell.access === access));
  return spaced([
    rows.length > 0 ? columns([["table", ...COMMANDS, ""].map(paint.bold), ...rows]) : [],
    unchanged > 0 ? [`Proved the same for every command: ${count(unchanged, "table")}.`] : [],
    columns(legend.map((access) => [access, ACCESS_MEANINGS[access]])).map(paint.dim),
  ]);
}

function unknowns(results: readonly CellDiff[], view: TerminalView): string[] {
  const open = results.filter(({ reason }) => reason !== null);
  const { shown, more } = capped(
    groupsOf(open, ({ reason, detail }) => `${reason} ${detail}`),
    MAX_REASONS,
    view,
  );
  const told = shown.map((cells) => {
    const names = cells.map(({ table, command }) => `${table} ${command}`);
    const rest = view.verbose || names.length <= 4 ? "" : ` and ${names.splice(4).length} more`;
    return `${cells[0].detail ?? cells[0].reason} (${names.join(", ")}${rest})`;
  });
  return [...bullets(told, view), ...more];
}
