import { afterAll, expect, test } from "vitest";
import { UNSUPERVISED } from "../../lib/core/progress";
import { quoteLiteral } from "../../lib/core/sql/quote";
import { COMMANDS } from "../../lib/core/types";
import { must } from "../../lib/core/unreachable";
import { prepareAnalysis } from "../../lib/diagnose/prepare";
import { judgeCells } from "../../lib/diagnose/verdicts";
import { tableName } from "../../lib/schema/catalog/lookup";
import type { Database } from "../../lib/schema/connection";
import type { LoadedSchema } from "../../lib/schema/database/load";
import { TRUTH_HELPERS } from "../support/cases";
import { cellName } from "../support/engine";
import { load } from "../support/sandbox";
import { isSampled } from "../support/sweep";
import { expectServersToAgree, stopServers } from "./native";

/** Gives its first argument to the schema that leaks, and its second to the safe twin. */
export type Either = (leaky: string, safe: string) => string;

/** A leak that one tempting simplification would prove away, beside the nearest schema that is safe. */
export interface Trap {
  readonly schema: (either: Either) => string;
  /** By default, notes are for their owner. */
  readonly intent?: string;
  /** By default, `notes select`. */
  readonly cell?: string;
  /** Run as the database's owner. By default, it gives Alice a note. */
  readonly seed?: string;
  /** Statements that Mallory sends. The last must read or change a row. By default, she reads the notes. */
  readonly attack?: string | readonly string[];
  readonly anonymous?: true;
  readonly claims?: Readonly<Record<string, unknown>>;
  /** Where a count of rows doesn't show the harm: a condition that holds only if the attack worked. */
  readonly harm?: string;
  /** Where UNKNOWN is an acceptable answer, since that side rests on something that isn't modelled. */
  readonly undecided?: "leak" | "twin" | "both";
}

export const ALICE = "truth.id('alice')";
export const MALLORY = "truth.id('mallory')";
export const OWN = "user_id = auth.uid()";
export const OWNER_ONLY = "[notes]\ntenant = user_id\n";
export const DEFINER = "security definer set search_path = public";

/** A table with row-level security and no policy. */
export function table(name: string, columns: string): string {
  return `create table ${name} (${columns}); alter table ${name} enable row level security;`;
}

/** A table that everyone reads and nobody writes. */
export function lookup(name: string, columns: string): string {
  return `${table(name, columns)} create policy everyone on ${name} for select using (true);`;
}

export function notes(...columns: string[]): string {
  return table("notes", ["id int primary key", "user_id uuid not null", "body text", ...columns].join(", "));
}

export function readable(using: string): string {
  return `create policy reading on notes for select using (${using});`;
}

/** An intent that gives the notes' select rule. */
export function readers(rule: string): string {
  return `${OWNER_ONLY}select = ${rule}\n`;
}

/** Stores a note: Alice's, unless the columns say otherwise. */
export function note(columns: Readonly<Record<string, string | number>> = {}): string {
  const row = { id: 1, user_id: ALICE, body: "'secret'", ...columns };
  return `insert into notes (${Object.keys(row).join(", ")}) values (${Object.values(row).join(", ")});`;
}

/** Only the leak can show a false proof, so `npm test` always checks it, and takes a sample of the twins. */
export function trap(name: string, given: Trap): void {
  const { undecided } = given;
  const orUnknown = (side: string) => (undecided === side || undecided === "both" ? ["UNKNOWN"] : []);
  afterAll(stopServers);
  test(name, async () => {
    const leak = await judge(given, (leaky) => leaky);
    expect(leak.worked, `The attack should work on Postgres. ${leak.notices}`).toBe(true);
    expect(leak.verdict, "A false proof").not.toBe("ISOLATED");
    expect(leak.verdict, leak.detail).toBeOneOf(["VULNERABLE", ...orUnknown("leak")]);
  });
  test.runIf(isSampled(name))(`${name}: its safe twin`, async () => {
    const twin = await judge(given, (_, safe) => safe);
    expect(twin.worked, "The attack should fail").toBe(false);
    expect(twin.verdict, "A false alarm").not.toBe("VULNERABLE");
    expect(twin.verdict, twin.detail).toBeOneOf(["ISOLATED", ...orUnknown("twin")]);
  });
}

/** A trap that is one of many of its kind, so that `npm test` takes only a sample of them. */
export function sibling(name: string, given: Trap): void {
  if (isSampled(name)) trap(name, given);
  else test.skip(name);
}

export function plpgsql(signature: string, body: string, rights = DEFINER): string {
  return `create function ${signature} language plpgsql ${rights} as $$ ${body} $$;`;
}

export function sqlFunction(signature: string, body: string, rights = DEFINER): string {
  return `create function ${signature} language sql ${rights} as $$ ${body} $$;`;
}

/** Runs Mallory's statement, and holds if its error has the secret in any part. */
export function failsWithSecret(statement: string, seed = note()): Pick<Trap, "seed" | "attack"> {
  return {
    seed: `${seed} create function truth.error_of(statement text) returns text language plpgsql as $$
      declare detail text; hint text; begin execute statement; return null; exception when others or assert_failure then
        get stacked diagnostics detail = pg_exception_detail, hint = pg_exception_hint; return concat(sqlerrm, detail, hint); end $$;`,
    attack: `select where truth.error_of($e$${statement}$e$) like '%secret%'`,
  };
}

/** A statement that another user sends before the attack. */
export function sentBy(user: string, sql: string): string {
  return `select truth.run('${user}', $sent$${sql}$sent$);`;
}

async function judge(given: Trap, either: Either) {
  const loaded = await load(given.schema(either), { platform: "supabase" });
  expect(loaded.failures).toEqual([]);
  const outcome = await attack(loaded.db, given);
  const result = await resultOn(loaded, given.cell, given.intent);
  await expectServersToAgree(given.schema(either), attackScript(given), result);
  return { ...outcome, ...result };
}

/** The verdict on one cell. The others are left unchecked, but for those that a foreign key's action may depend on. */
export async function resultOn(loaded: LoadedSchema, cell = "notes select", intent = OWNER_ONLY) {
  const abandoned = new Set<string>();
  const { analysis, diagnostics } = await prepareAnalysis(
    loaded,
    { files: [], intent },
    { ...UNSUPERVISED, abandoned },
  );
  expect(diagnostics.filter(({ severity, source }) => severity === "error" && source !== "sql")).toEqual([]);
  for (const relation of loaded.catalog.relations.values()) {
    const table = tableName(relation);
    for (const command of COMMANDS) {
      const mayCascade = /update|delete/.test(cell) && /update|delete/.test(command);
      if (cellName({ table, command }) !== cell && !mayCascade) abandoned.add(`cell:${table} ${command}`);
    }
  }
  const verdicts = await judgeCells(must(analysis), loaded.failures);
  expect(verdicts.diagnostics).toEqual([]);
  const index = verdicts.results.findIndex((result) => cellName(result) === cell);
  const verifier = verdicts.verifiers.find(
    (one) => cellName({ ...one.cell, table: tableName(one.cell.table) }) === cell,
  );
  return { ...must(verdicts.results[index]), reproduction: verifier?.fault?.reproduction };
}

function attackScript(given: Trap): string {
  const { seed = note(), attack = "select * from notes", anonymous, claims = {}, harm } = given;
  const caller = anonymous ? "null" : "'mallory'";
  const steps = [attack]
    .flat()
    .map(
      (sql) =>
        `select truth.run(${caller}, ${quoteLiteral(sql)}, ${quoteLiteral(JSON.stringify(claims))}) > 0 as worked;`,
    );
  return [TRUTH_HELPERS, seed, ...steps, harm ? `select (${harm}) as worked;` : ""].join("\n");
}

/** Runs the trap's own attack, so that the leak is known without Hedgerow's word for it. */
async function attack(db: Database, given: Trap) {
  const outcome = await db.trial(attackScript(given));
  if (outcome.ok) return { worked: outcome.rows[0]?.worked === "t", notices: outcome.notices.join("\n") };
  // A twin's constraints may refuse the rows that the attack needs.
  if (outcome.error.code.startsWith("23")) return { worked: false, notices: outcome.error.message };
  throw new Error(outcome.error.message);
}
