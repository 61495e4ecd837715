/** Makes a statement's random values depend on a seed, so that a rebuild gives rows the ids that later statements name. */
import type { ConsoleConnection } from "./connection";

export function newSeed(): number {
  return Math.floor(Math.random() * 2 ** 31);
}

/** uuid-ossp has a random source of its own, which can't be seeded. */
export async function shareUuidSource(connection: ConsoleConnection): Promise<void> {
  await connection.rows(`do $$ declare home text; begin
    for home in select pronamespace::regnamespace from pg_catalog.pg_proc where proname = 'uuid_generate_v4' and probin is not null loop
      execute format('create or replace function %s.uuid_generate_v4() returns uuid return pg_catalog.gen_random_uuid()', home);
    end loop; end $$`);
}

export async function seedRandomness(connection: ConsoleConnection, seed: number): Promise<void> {
  // Inside a transaction a query of ours would rule out SET TRANSACTION, so `random()` continues from its start.
  if (connection.transaction === "none") await connection.trial(`select pg_catalog.setseed(${seed / 2 ** 32})`);
  let drawn = 0;
  connection.instance.setRandomSource(() => mix(mix(seed) + drawn++) & 0xff);
}

/** MurmurHash3's finalizer. */
function mix(value: number): number {
  const first = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return second ^ (second >>> 16);
}
