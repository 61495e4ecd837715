/** A replayed attack, told in order: what the database held, what the caller did, and what Postgres answered. */

import { groupsOf } from "../../core/collections";
import type { Witness, WitnessRow } from "../../core/types";
import { clip } from "../../core/words";
import { inert, inertLines } from "../escape";
import { columns, hang, indent, paragraphs, spaced, widest, wrap } from "./text";
import { capped, indentedView, type TerminalView } from "./view";

type People = Witness["people"];

const MAX_ROWS = 6;
const MAX_VALUE_LENGTH = 40;
/** Shorter ids, such as `1`, are not replaced by names, because they could be part of another value. */
const UNMISTAKABLE_LENGTH = 16;

export function witnessStory(witness: Witness, view: TerminalView): string[] {
  const { paint, width } = view;
  const { people, precondition, returned } = witness;
  const inner = indentedView(view, 2);
  const prose = (text: string, room: number): string[] => paragraphs(withNames(text, people), room);

  const steps = witness.steps.flatMap(({ description, query }, index) =>
    hang(`${index + 1}. `, [
      ...prose(description, width - 5),
      ...inertLines(withNames(query, people)).map((line) => paint.cyan(line)),
    ]),
  );
  const returnedRows = returned.rows.map((row) => ({ row, target: false }));

  return spaced([
    witness.seed.length === 0 ? [] : [paint.bold("The database holds"), ...indent(seedTables(witness, inner))],
    [paint.bold("The caller"), ...indent([...sessionLines(witness, inner), ...steps])],
    [
      `${paint.bold("Postgres returned")} ${inert(returned.status)}`,
      ...indent([...rowTable(returnedRows, people, inner), ...prose(witness.effect, inner.width)]),
    ],
    precondition === null ? [] : hang(`${paint.bold("Works when")} `, prose(precondition, width - 11)),
  ]);
}

/** Puts `<victim>` where a text has the victim's id. */
export function withNames(text: string, people: People): string {
  return Object.entries(people).reduce(
    (named, [id, name]) => (id.length < UNMISTAKABLE_LENGTH ? named : named.replaceAll(id, () => `<${name}>`)),
    text,
  );
}

function sessionLines({ session, people }: Witness, { width }: TerminalView): string[] {
  const { role: _sameAsTheSessions, ...claims } = session.claims ?? {};
  const list = (label: string, values: Readonly<Record<string, unknown>>): string[] => {
    const pairs = Object.entries(values).map(([name, value]) => `${name} = ${JSON.stringify(value)}`);
    return pairs.length === 0 ? [] : [`${label} ${pairs.join(", ")}`];
  };
  const facts = [`Role ${session.role}`, ...list("token", claims), ...list("settings", session.settings ?? {})];
  return paragraphs(inert(withNames(facts.join("; "), people)), width);
}

function seedTables({ seed, people }: Witness, view: TerminalView): string[] {
  return groupsOf(seed, ({ table }) => table).flatMap((rows) => [
    inert(rows[0].table),
    ...indent(rowTable(rows, people, indentedView(view, 2))),
  ]);
}

function rowTable(rows: readonly { row: WitnessRow; target: boolean }[], people: People, view: TerminalView): string[] {
  const { paint } = view;
  const { shown, more } = capped(rows, MAX_ROWS, view);
  const names = [...new Set(shown.flatMap(({ row }) => Object.keys(row)))];
  if (names.length === 0) return [];

  const header = names.map((name) => paint.dim(inert(name)));
  const body = shown.map(({ row }) => names.map((name) => value(own(row, name), people, view)));
  const marks = shown.map(({ target }) => (target ? paint.red("<- the target") : ""));
  if (names.length === 1 && !shown.some(({ target }) => target)) {
    return [...hang(`${header[0]}  `, wrap(body.flat().join(", "), view.width - widest(header) - 2)), ...more];
  }
  const across = columns([[...header, ""], ...body.map((cells, index) => [...cells, marks[index] ?? ""])]);
  if (widest(across) <= view.width) return [...across, ...more];

  // Too wide: one line per column, as in psql's expanded display.
  const down = body.map((cells, index) =>
    columns(cells.map((cell, column) => [header[column] ?? "", cell, column === 0 ? (marks[index] ?? "") : ""])),
  );
  return [...spaced(down), ...more];
}

function value(text: string | null | undefined, people: People, { paint, verbose }: TerminalView): string {
  if (text === undefined) return paint.dim("(default)");
  if (text === null) return paint.dim("NULL");
  if (text.trim() === "" || text.toUpperCase() === "NULL") return `'${inert(text)}'`;

  const name = own(people, text);
  if (name !== undefined) {
    return paint.bold(inert(text.length >= UNMISTAKABLE_LENGTH || name === text ? name : `${text} (${name})`));
  }
  const named = inert(withNames(text, people));
  return verbose ? named : clip(named, MAX_VALUE_LENGTH);
}

/** Looks up an own property, because the keys are the user's and may be `constructor`. */
function own<T>(record: Readonly<Record<string, T>>, key: string): T | undefined {
  return Object.hasOwn(record, key) ? record[key] : undefined;
}
