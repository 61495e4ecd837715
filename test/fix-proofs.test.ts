/** The proof that rightful writes still work, where the solver can't follow the triggers that they set off. */
import { expect, test } from "vitest";
import type { FixResult } from "../lib/features/fix/types";
import { cellName, sharedEngine } from "./support/engine";

const requestOf = (text: string) => ({ files: [{ name: "schema.sql", text }] });
const fix = async (text: string, intent?: string): Promise<FixResult> =>
  (await sharedEngine()).run({ operation: "fix", request: { ...requestOf(text), intent } });
const adviceIn = ({ repairs }: FixResult): string[] =>
  repairs.flatMap(({ fixes: [first] }) => (first?.status === "advice" ? first.title : []));

/** Before a note is stored, a loop that isn't modelled rewrites its body with what `lookup` finds. */
const rewriting = (lookup: string): string => `
  create table authors (user_id uuid primary key references auth.users, signature text);
  create table notes (id int primary key, user_id uuid not null references auth.users, body text, tier text default 'free');
  alter table authors enable row level security; alter table notes enable row level security;
  create function sign() returns trigger language plpgsql as $$ declare word text; begin
    for word in select regexp_split_to_table(new.body, ' ') loop new.body := word || (${lookup}); end loop;
    return new; end $$;
  create trigger sign before insert on notes for each row execute function sign();`;
const OWN_SIGNATURE = "select signature from authors where user_id = auth.uid()";
const ANY_SIGNATURE = "select max(signature) from authors";
const OPEN = `create policy anyone on authors for select using (true); create policy add on notes for insert with check (true);`;
const OWNERS = "[authors]\ntenant = user_id\n[notes]\ntenant = user_id\n";

test("a trigger that looks up only its caller's row is kept when the other rows are hidden, and a column is locked", async () => {
  const result = await fix(rewriting(OWN_SIGNATURE) + OPEN, OWNERS);
  expect([adviceIn(result), result.counts.proved]).toEqual([[], 2]);

  const locked = await fix(
    `${rewriting(OWN_SIGNATURE)} create policy own on notes using (user_id = auth.uid());
     create policy own on authors for select using (user_id = auth.uid());
     alter table notes add is_approved boolean default false;
     create policy shown on notes for select using (is_approved);`,
  );
  expect(adviceIn(locked)).toEqual([]);
  expect(locked.migration).toMatch(/create or replace trigger \S+\s+before insert on public.notes/);
});

test("a trigger that would miss hidden rows leaves only the fix that hides them unproved", async () => {
  const result = await fix(rewriting(ANY_SIGNATURE) + OPEN, OWNERS);
  expect([adviceIn(result), result.counts.proved]).toEqual([[expect.stringMatching(/ on authors$/)], 1]);
});

const refusal = (when: string, body = "raise exception 'no'"): string => `
  create function refuse() returns trigger language plpgsql as $$ begin ${body}; return new; end $$;
  create trigger refuse before insert on notes for each row when (${when}) execute function refuse();`;
const NOTES = `${rewriting("''")} create policy add on notes for insert to authenticated with check (body = 'x');`;

test.each([
  ["that is for another role", refusal("current_user in ('anon', 'postgres')"), true],
  ["that is for this role", refusal("current_user in ('anon', 'authenticated')"), false],
  ["on a column that a later trigger rewrites", refusal("new.body <> 'x'"), false],
  ["that rewrites the row", refusal("true", "new.tier := 'free'"), false],
  ["that skips the row", refusal("true", "return null"), false],
])("a new trigger %s is proved harmless only if it is", async (_, added, isSame) => {
  const request = { old: requestOf(NOTES), new: requestOf(NOTES + added) };
  const { results } = await (await sharedEngine()).run({ operation: "diff", request });
  expect(results.find((cell) => cellName(cell) === "notes insert")?.access === "same").toBe(isSame);
});

test("the app's tests that cast a claim are put to use, though a malformed token would make them raise", async () => {
  const { counts, migration } = await fix(
    `create function is_admin() returns boolean language sql stable as
       $$ select coalesce(auth.jwt() -> 'app_metadata' -> 'admin', 'false')::boolean $$;
     create table secrets (id int primary key, body text); alter table secrets enable row level security;
     create policy admins on secrets using (is_admin());
     create table country (id int primary key, name text);
     create table integrations (id int primary key, name text);
     create policy editors on integrations using ((auth.jwt() -> 'app_metadata' -> 'editor')::boolean);`,
  );
  expect(counts.advice).toBe(0);
  expect(migration).toMatch(/^create policy country_all_admin/m);
});

test("conditions are written so that Postgres accepts them", async () => {
  const { counts, migration } = await fix(
    `create type level as enum ('free', 'pro');
     create table notes (id int primary key, user_id uuid not null references auth.users, plan text default 'free'::level);
     create function mine() returns setof uuid language sql stable as 'select auth.uid()';
     alter table notes enable row level security;
     create policy read on notes for select using (user_id in (select * from mine()) or id > 0);
     create policy add on notes for insert with check (user_id = auth.uid());`,
    "[notes]\ntenant = user_id\nlocked = plan",
  );
  expect(counts).toMatchObject({ proved: 2, advice: 0 });
  expect(migration).toContain("from public.mine() mine(mine)");
  expect(migration).toContain("with a trigger");
});
