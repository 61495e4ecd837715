import { readFileSync } from "node:fs";
import { COMMANDS, type Command } from "../../lib/core/types";
import type { Run } from "../support/native-postgres";
import {
  type App,
  about,
  COLUMNS,
  columnsIn,
  hasTriggers,
  type ModelBranch,
  PRELUDE,
  type Step,
  type Table,
} from "./generator/model";
import { movesOf } from "./moves";
import { USERS, type World, type WorldRow } from "./worlds";

/** What the oracle's database needs before any app. */
export const ORACLE_SCHEMA = `${PRELUDE}
  insert into auth.users (id) values ${USERS.map((id) => `('${id}')`).join(", ")};
  ${readFileSync(new URL("oracle.sql", import.meta.url), "utf8")}`;

export interface OracleSearch {
  readonly app: App;
  /** As `table command`. */
  readonly cells: readonly string[];
  readonly worlds: readonly World[];
  /** Tries every second move after a first, and not a sample. */
  readonly isThorough?: boolean;
}

/** Values are as JSON gives them. */
export type FoundRow = Readonly<Record<keyof WorldRow, unknown>>;

export interface OracleViolation {
  readonly kind: "rule" | "protection" | "escalation";
  /** An index into the search's worlds. */
  readonly world: number;
  readonly stored: readonly FoundRow[];
  readonly moves: readonly { readonly step: number; readonly input: FoundRow }[];
  readonly reach: { readonly cell: string; readonly old: FoundRow | null; readonly new: FoundRow | null };
}

export interface Findings {
  /** How many first moves were run. */
  readonly tried: number;
  readonly violations: readonly OracleViolation[];
}

const SETTINGS = `\\set SHOW_CONTEXT never
  set plan_cache_mode = force_generic_plan; set jit = off; set max_stack_depth = '300kB';
  set client_min_messages = error; set log_min_messages = panic; set check_function_bodies = off; set oracle.seeding = off;`;

/** All in one connection. An app that Postgres refuses is an error. */
export async function bruteForce(run: Run, searches: readonly OracleSearch[]): Promise<Findings[]> {
  const { ok, output } = await run([SETTINGS, ...searches.map(scriptFor)].join("\n"));
  const lines = output.split("\n");
  const findings = lines.filter((line) => line.startsWith("{")).map((line): Findings => JSON.parse(line));
  if (ok) return findings;
  const error = lines.filter((line) => !line.startsWith("{")).join("\n");
  throw new Error(`The oracle failed on seed ${searches[findings.length]?.app.seed}: ${error}`);
}

function scriptFor({ app, cells, worlds, isThorough }: OracleSearch): string {
  const json = (value: unknown) => `$json$${JSON.stringify(value)}$json$`;
  const deciding = cellsDecidedBy(app, cells);
  const movesIn = movesOf(app, cells, new Set(Object.keys(deciding)));
  const trials = worlds.map((world) => ({ claims: world.claims, stored: world.stored, moves: movesIn(world) }));
  const parents = Object.fromEntries(app.tables.map(({ name, parent }) => [name, parent]));
  return `begin;
    ${app.parts.map(({ sql, seedable, real }) => real ?? seedable ?? sql).join("\n")}
    ${[tableAccess(app), actor(app), judges(app)].join("\n")}
    set local seed = 0;
    select oracle.search('{${cells.map((cell) => `"${cell}"`).join()}}',
      array(select world from jsonb_populate_recordset(null::oracle.world, ${json(trials)}) world),
      ${json(parents)}, ${json(deciding)}, ${isThorough ? 1 : 0.25});
    rollback;`;
}

/** For each table, the cells whose rules look at its rows. */
function cellsDecidedBy({ tables }: App, cells: readonly string[]): Record<string, string[]> {
  const decided = (other: Table) =>
    tables.flatMap(({ name, rules }) =>
      COMMANDS.filter((command) => rules[command].some(({ sql }) => sql.includes(`from ${other.name} `)))
        .map((command) => `${name} ${command}`)
        .filter((cell) => cells.includes(cell)),
    );
  return Object.fromEntries(tables.map((table) => [table.name, decided(table)]).filter(([, list]) => list?.length));
}

function define(signature: string, rights: "definer" | "invoker", body: string): string {
  return `create function oracle.${signature} language plpgsql security ${rights} as $oracle$ ${body} $oracle$;`;
}

function tableAccess({ tables }: App): string {
  const values = COLUMNS.map((column) => `(r).${column}`).join(", ");
  const inserts = tables.map(({ name }) => `when '${name}' then insert into ${name} values (${values});`);
  const all = tables.map(({ name }) => `select ('${name}', t.*)::oracle.row from ${name} t`).join(" union all ");
  return [
    define("store(r oracle.row) returns void", "definer", `begin case r.tab ${inserts.join("\n")} end case; end`),
    define("contents() returns oracle.row[]", "definer", `begin return array(${all}); end`),
  ].join("\n");
}

/** Gives what the step read, or NULL if it surely did nothing. */
function actor(app: App): string {
  const branches = app.steps.map((step, number) => {
    const sql = about("input", step.sql);
    if (step.returns)
      return `when ${number} then for line in ${sql} loop answer := concat(answer, ' ', line); end loop;`;
    return `when ${number} then ${sql}; ${hasTriggers(app) ? "" : "if not found then return null; end if;"}`;
  });
  return define(
    "act(step integer, input oracle.row) returns text",
    "invoker",
    `declare line text; answer text := ''; begin case step ${branches.join("\n")} end case; return answer; end`,
  );
}

/** A rule's branches as one condition on `old` and `new`. */
export function conditionFor(command: Command, branches: readonly ModelBranch[]): string {
  const rule = branches.map(({ sql }) => `(${sql})`).join(" or ") || "false";
  const rows = command === "insert" ? ["new"] : command === "update" ? ["old", "new"] : ["old"];
  return [...new Set(rows.map((row) => `(${about(row, rule)})`))].join(" and ");
}

/** TRUE if a write leaves the table's `locked` or `fixed` column alone, or is exempt. */
export function protectionFor({ protection, defaults }: Table, command: "insert" | "update"): string {
  if (!protection || (command === "insert" && protection.kind === "fixed")) return "true";
  const { column, unless } = protection;
  const reference = command === "update" ? `old.${column}` : (defaults[column] ?? "null");
  const exempt = about(command === "update" ? "old" : "new", unless ?? "false");
  return `(new.${column} is not distinct from ${reference} or ${exempt} is true)`;
}

function judges(app: App): string {
  const { tables, steps } = app;
  const byCell = (spell: (table: Table, command: Command) => string) =>
    tables.flatMap((table) =>
      COMMANDS.map((command) => `when '${table.name} ${command}' then return ${spell(table, command)};`),
    );
  const permits = [
    ...byCell(({ rules }, command) => conditionFor(command, rules[command])),
    ...tables.map(({ name, visibleTo }) => `when '${name} visible' then return ${about("old", visibleTo ?? "false")};`),
  ];
  const stepsWhere = (test: (step: Step) => boolean) =>
    `move.step = any ('{${steps.flatMap((step, number) => (test(step) ? [number] : [])).join()}}')`;

  // What a trigger stores counts only where the caller's input decides it, so we judge only what the caller stated.
  const keeps = tables.map((table) => {
    const column = table.protection?.column ?? "id";
    const isStated = `${stepsWhere(({ table: name, sql }) => name === table.name && columnsIn(sql).includes(column))}
      and new.${column} is not distinct from (move.input).${column}`;
    return `when '${table.name}' then return ${hasTriggers(app) ? `not (${isStated}) or` : ""}
      (case when old.id is null then ${protectionFor(table, "insert")} else ${protectionFor(table, "update")} end);`;
  });
  const isAskedFor = byCell((table, command) => {
    const explicit = table.rules[command].filter(
      ({ isPlain, sql }) => !isPlain && (command !== "insert" || /from \w+_\d+ /.test(sql)),
    );
    const isOwnWrite = stepsWhere((step) => step.table === table.name);
    const mayBeStamped = app.parts.some(({ sql }) => sql.includes(` on ${table.name} for each`) && sql.includes(":="));
    const respects = command === "insert" || command === "update" ? protectionFor(table, command) : "true";
    return mayBeStamped ? "true" : `not ${isOwnWrite} or (${conditionFor(command, explicit)} and ${respects}) is true`;
  });
  const pair = "old oracle.row, new oracle.row";
  const orOnError = "exception when data_exception or cardinality_violation then return true;";
  return [
    define(
      `permits(what text, ${pair}) returns boolean`,
      "definer",
      `begin case what ${permits.join("\n")} end case; end`,
    ),
    define(
      `keeps(${pair}, move oracle.move) returns boolean`,
      "definer",
      `begin case new.tab ${keeps.join("\n")} end case; ${orOnError} end`,
    ),
    define(
      `is_asked_for(what text, ${pair}, move oracle.move) returns boolean`,
      "definer",
      `begin case what ${isAskedFor.join("\n")} end case; ${orOnError} end`,
    ),
  ].join("\n");
}
