import { createHash } from "node:crypto";
import { Dice } from "./generator/dice";
import { type App, type ColumnName, columnsIn, DATA_COLUMNS, type Step, type Table } from "./generator/model";

/** Values are as Postgres reads them. */
export type WorldRow = { readonly tab: string } & Readonly<Record<ColumnName, string | null>>;

export interface WorldClaims {
  readonly role: "anon" | "authenticated";
  readonly [claim: string]: unknown;
}

/** A caller, the rows that exist, and the values that the caller tries. Rows that break a constraint are left out. */
export interface World {
  readonly claims: WorldClaims;
  readonly stored: readonly WorldRow[];
  readonly inputs: readonly WorldRow[];
}

/** As `truth.id` in test/cases makes them. Whoever is signed in is Mallory. */
const idOf = (name: string) =>
  createHash("md5")
    .update(name)
    .digest("hex")
    .replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
export const USERS = ["mallory", "alice", "bob"].map(idOf);
const [MALLORY = "", ALICE = "", BOB = ""] = USERS;

/** A value that is listed twice is twice as likely. */
const DOMAINS: Readonly<Record<ColumnName, readonly (string | null)[]>> = {
  id: ["1", "2", "3"],
  user_id: [MALLORY, MALLORY, MALLORY, MALLORY, ALICE, ALICE, BOB, null, null],
  team: ["1", "1", "1", "2", "2", "3", null, null],
  flag: ["true", "true", "false", null],
  level: ["low", "mid", "high", "high", null],
  tag: ["a", "a", "a", "A", "b", "a/b", "", "%", "1", "01", null, null],
  readers: ["{}", `{${MALLORY}}`, `{${ALICE}}`, `{${ALICE},${MALLORY}}`, `{${MALLORY},NULL}`, "{NULL}", null],
  body: ["written"],
};

const SIGNED_IN_WORLDS = 8;
const ANONYMOUS_WORLDS = 2;

/** Worlds with the same role are adjacent, because Postgres plans a statement anew when the role changes. */
export function worldsFor(app: App, effort: number): World[] {
  const dice = new Dice(~app.seed);
  return [
    ...dice.list(SIGNED_IN_WORLDS * effort, () => randomWorld(dice, app, signedIn(dice))),
    ...dice.list(ANONYMOUS_WORLDS * effort, () => randomWorld(dice, app, { role: "anon" })),
  ];
}

function signedIn(dice: Dice): WorldClaims {
  const metadata = () => ({
    team: dice.pick([1, 1, "1", "1", 2, "01", "", null, undefined, undefined]),
    level: dice.pick(["high", "high", "high", "mid", "low", ["high"], null, undefined]),
  });
  return { role: "authenticated", sub: MALLORY, app_metadata: metadata(), user_metadata: metadata() };
}

function randomWorld(dice: Dice, { tables }: App, claims: WorldClaims): World {
  const value = (table: Table, column: ColumnName) =>
    dice.pick(DOMAINS[column].filter((option) => option !== null || !table.notNull.includes(column)));
  const changed = (table: Table, row: WorldRow, columns: readonly ColumnName[]): WorldRow => ({
    ...row,
    ...Object.fromEntries(columns.map((column) => [column, value(table, column)])),
  });
  const stored = tables.flatMap((table) =>
    dice.list(dice.pick([0, 1, 1, 1, 2, 2, 2, 3, 3, 3]), (index) => ({
      ...changed(table, blank(table.name), DATA_COLUMNS),
      id: `${index + 1}`,
      body: `${table.name}#${index + 1}`,
    })),
  );
  const inputs = tables.flatMap((table) => {
    const own = stored.filter(({ tab }) => tab === table.name);
    const fresh = () => changed(table, blank(table.name), ["id", "body", ...DATA_COLUMNS]);
    const edited = () =>
      own.length > 0 ? changed(table, dice.pick(own), ["body", ...dice.sample(DATA_COLUMNS, 2)]) : fresh();
    return [fresh(), edited(), { ...edited(), user_id: MALLORY }];
  });
  return { claims, stored, inputs };
}

function blank(tab: string): WorldRow {
  return { tab, id: null, user_id: null, team: null, flag: null, level: null, tag: null, readers: null, body: null };
}

/** Every combination of small values for the columns that a step takes. */
export function allArguments({ sql, table }: Step): WorldRow[] {
  return columnsIn(sql).reduce(
    (rows, column) =>
      rows.flatMap((row) => [...new Set(DOMAINS[column])].map((value) => ({ ...row, [column]: value }))),
    [blank(table)],
  );
}
