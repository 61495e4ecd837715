/** The engine lists what it understands. A column or a field that Postgres adds, or that was forgotten, fails here. */
import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { readTree, visitNodes } from "../../lib/program/ir/node-tree";
import { DEFINER, notes, OWN, readable, resultOn, table } from "../false-proofs/trap";
import { load } from "../support/sandbox";
import { CATALOG_COLUMNS } from "./catalog-columns";
import { allNames, namesIn, sampleNames } from "./classes";
import { NODE_FIELDS, POSITION_FIELD, UNSET } from "./node-fields";
import { CATALOG_SAMPLES, CONDITION_SAMPLES, NODE_SUPPORT, STATEMENT_SAMPLES } from "./samples";

const GUARDED = notes() + readable(OWN);
const listed = (classes) =>
  Object.entries(classes).flatMap(([owner, own]) => allNames(own).map((name) => `${owner}.${name}`));

async function resultWith(sql: string, cell?: string) {
  const loaded = await load(GUARDED + sql, { platform: "supabase" });
  expect(loaded.diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
  return resultOn(loaded, cell);
}

describe("the catalogs", () => {
  test("have each column listed once", async () => {
    const { db } = await load("select");
    const rows =
      await db.rows(`select relname || '.' || attname as name from pg_class c join pg_attribute on attrelid = c.oid
      where relnamespace = 'pg_catalog'::regnamespace and relkind = 'r' and attnum > 0`);
    expect(listed(CATALOG_COLUMNS).sort()).toEqual(rows.map(({ name }) => name).sort());
  });

  test("have a sample for each opaque column", () => {
    expect(Object.keys(CATALOG_SAMPLES).sort()).toEqual(sampleNames(CATALOG_COLUMNS));
  });

  test.each(Object.entries(CATALOG_SAMPLES))("withhold a proof for %s", async (name, sql) => {
    const result = await resultWith(sql, name.endsWith("writes") ? "notes delete" : undefined);
    // Some samples really leak.
    expect(result.reason ?? result.verdict).toBeOneOf(["incomplete-schema", "VULNERABLE"]);
  });

  test("withhold none for the ordinary uses of those columns", async () => {
    const ordinary = `create extension citext; create extension btree_gist; create extension pg_trgm;
      alter role authenticated set statement_timeout = '8s'; alter role postgres set session_replication_role = replica;
      create function plain(text) returns text language sql immutable leakproof set search_path = '' return lower($1);
      create index on notes (plain(body));
      create function mine(who uuid default auth.uid()) returns boolean language sql stable return who = auth.uid();
      create policy also on notes for select using (mine(user_id) and plain(body) = 'a');`;
    expect(await resultWith(ordinary)).toMatchObject({ verdict: "ISOLATED" });
  });
});

describe("the nodes", () => {
  test("have each field listed once, and the planner's are never set", async () => {
    const { db } = await load(readFileSync(new URL("../support/every-node.sql", import.meta.url), "utf8"));
    const trees = await db.rows(`select ev_action::text as tree from pg_rewrite
      union all select prosqlbody::text from pg_proc where prosqlbody is not null
      union all select conbin::text from pg_constraint where conbin is not null`);
    const values = new Map<string, Set<unknown>>();
    for (const { tree } of trees)
      visitNodes(readTree(tree), ({ tag, fields }) => {
        for (const [name, value] of Object.entries(fields))
          if (name !== POSITION_FIELD)
            values.set(`${tag}.${name}`, (values.get(`${tag}.${name}`) ?? new Set()).add(value));
      });
    expect(listed(NODE_FIELDS).sort()).toEqual([...values.keys()].sort());
    const unset = Object.entries(NODE_FIELDS).flatMap(([tag, { irrelevant }]) =>
      namesIn(irrelevant?.[UNSET]).map((name) => `${tag}.${name}`),
    );
    expect(unset.filter((name) => values.get(name)?.size !== 1)).toEqual([]);
  });

  test("have their modelled fields named by the lowering", () => {
    const folder = new URL("../../lib/program/ir/", import.meta.url);
    const code = readdirSync(folder, { recursive: true, encoding: "utf8" })
      .filter((name) => /(?<!\.test)\.ts$/.test(name))
      .map((name) => readFileSync(new URL(name, folder), "utf8"))
      .join();
    const modelled = Object.values(NODE_FIELDS).flatMap((classes) => namesIn(classes.modelled));
    expect(modelled.filter((name) => !code.includes(`"${name}"`) && !code.includes(`fields.${name}`))).toEqual([]);
  });

  test("have a sample for each opaque field", () => {
    expect(Object.keys({ ...CONDITION_SAMPLES, ...STATEMENT_SAMPLES }).sort()).toEqual(sampleNames(NODE_FIELDS));
  });

  const asPolicy = (condition: string) => `create policy also on notes for select using (${condition});`;
  const asGuard = (statement: string) => `${table("log", "id int primary key, pair pair, list int[]")}
    create function peek() returns text language plpgsql ${DEFINER} as $$ declare n int; begin
      ${statement} into n; if n = 2 then return (select min(body) from notes); end if; return null; end $$;`;

  test.each([
    ...Object.entries(CONDITION_SAMPLES).map(([name, condition]) => [name, asPolicy(condition)]),
    ...Object.entries(STATEMENT_SAMPLES).map(([name, statement]) => [name, asGuard(statement)]),
  ])("withhold a proof for %s", async (_, sql) => {
    expect(await resultWith(NODE_SUPPORT + sql)).toMatchObject({ verdict: "UNKNOWN", reason: "unsupported" });
  });

  test("withhold none where the same guards are modelled", async () => {
    const modelled = asPolicy("2 = any (array[1])") + asGuard("insert into log (id) values (1) returning id");
    expect(await resultWith(NODE_SUPPORT + modelled)).toMatchObject({ verdict: "ISOLATED" });
  });
});
