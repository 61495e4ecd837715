import { readFileSync } from "node:fs";
import { quoteLiteral } from "../../../lib/core/sql/quote";
import { TRUTH_HELPERS } from "../../support/cases";
import type { Run } from "../../support/native-postgres";
import type { AppMove, FlowApp } from "./app";

/** What the oracle's database needs before any app. */
export const NONINTERFERENCE_SCHEMA = TRUTH_HELPERS + readFileSync(new URL("oracle.sql", import.meta.url), "utf8");

/** The commands on `notes` that the oracle judges. */
export const JUDGED_COMMANDS = ["select", "update"] as const;
export type JudgedCommand = (typeof JUDGED_COMMANDS)[number];

/** For each command, the positions in `writes` of the shortest attack. Null if there is none. */
export type Attacks = Readonly<Record<JudgedCommand, readonly number[] | null>>;

const MAX_WRITES = 3;
const SHARED_ROWS = `insert into people values (1, 'Ann'), (2, 'Ben'), (3, 'Cy');
  insert into notes values (1, truth.id('alice'), 1, 1, 'secret'), (2, truth.id('mallory'), 2, 3, 'mine');`;
/** Each makes a second database, which differs from the first in one value that only Alice may know. */
const VARIANTS = ["update notes set body = 'another' where id = 1", "update notes set person = 2 where id = 1"];

/** Attacks each app in one connection. An app that Postgres refuses is an error. */
export async function findAttacks(run: Run, apps: readonly FlowApp[]): Promise<Attacks[]> {
  const { ok, output } = await run(
    ["set jit = off; set client_min_messages = error;", ...apps.map(scriptFor)].join("\n"),
  );
  const lines = output.split("\n");
  const attacks = lines.filter((line) => line.startsWith("{")).map((line): Attacks => JSON.parse(line));
  if (ok) return attacks;
  const error = lines.filter((line) => !line.startsWith("{")).join("\n");
  throw new Error(`The oracle failed on seed ${apps[attacks.length]?.seed}: ${error}`);
}

function scriptFor({ schema, rows, writes, reads }: FlowApp): string {
  const moves = (list: readonly AppMove[]): string =>
    `array(select move from jsonb_populate_recordset(null::oracle.move, ${quoteLiteral(JSON.stringify(list))}) move)`;
  return `begin;
    ${schema}
    set local session_replication_role = replica;
    ${SHARED_ROWS}
    ${rows}
    set local session_replication_role = origin;
    select oracle.compare(array[${VARIANTS.map(quoteLiteral).join(", ")}], ${moves(writes)}, ${moves(reads)}, ${MAX_WRITES});
    rollback;`;
}
