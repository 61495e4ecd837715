import { expect, test } from "vitest";
import { exitStatus } from "../../lib/render/exit-status";
import { analyse, findingOn, verdictsOf } from "../support/engine";
import { load } from "../support/sandbox";

const table = (name: string): string => `
  create table ${name} (id int primary key, user_id uuid not null references auth.users, body text);
  alter table ${name} enable row level security;
  create policy own on ${name} to authenticated using (user_id = auth.uid());`;
const TABLES = table("notes") + table("tags");

async function reproduces(sql: string, script: string | null | undefined): Promise<boolean> {
  const { db } = await load(sql, { platform: "supabase" });
  return (await db.trial((script ?? "select 1/0").replace(/^(begin|rollback);$/gm, ""))).ok;
}

test.each([
  ["runs its argument", "execute a", true],
  ["pastes its argument into a string", "execute 'select from tags where body = ''' || a || ''''", true],
  ["opens the table that it is given", "execute format('create policy open on %I using (true)', a)", true],
  [
    "recreates a policy as it was",
    "drop policy own on tags; create policy own on tags to authenticated using (user_id = auth.uid())",
    false,
  ],
  ["refuses callers", "if auth.role() <> 'service_role' then raise 'no'; end if; execute a", false],
])("a function that %s", async (_, body, isProblem) => {
  const sql = `${TABLES} create function run(a text) returns void language plpgsql security definer set search_path = public as $$ begin ${body}; end $$;`;
  const report = await analyse(sql);
  const finding = report.findings.find(({ rule }) => rule === "callable-ddl");
  expect(finding !== undefined).toBe(isProblem);
  expect(report.ok).toBe(!isProblem);
  expect(exitStatus(report, { failOn: "vulnerable", allowIncomplete: false })).toBe(Number(isProblem));
  if (!isProblem) return expect(verdictsOf(report)["notes select"]).toBe("ISOLATED");
  expect(report.problems.map(({ id }) => id)).toEqual(["function:public.run"]);
  expect(await reproduces(sql, finding?.reproduction)).toBe(true);
  expect(await reproduces(sql + finding?.fix, finding?.reproduction)).toBe(false);
});

const definer = (body) =>
  `create function maintain() returns void language plpgsql security definer set search_path = public as $$ declare t text; begin ${body}; end $$;`;
const dropping = (pattern) =>
  `for t in select tablename from pg_tables where tablename like '${pattern}' loop execute format('drop table %I cascade', t); end loop`;

test.each([
  ["a dated name", "t := 'tags' || to_char(now(), 'YYYY'); execute format('drop table %I cascade', t)", true],
  ["a name that LIKE picks", dropping("tag_%"), true],
  ["a name that any table may have", dropping("%s"), false],
  ["the end of a name", "t := 'tes' || to_char(now(), ''); execute format('drop table no%I cascade', t)", false],
  [
    "a name with either of two starts",
    "t := 'tag' || to_char(now(), ''); if random() < 0.5 then t := 'not' || to_char(now(), ''); end if; execute format('drop table %I', t)",
    false,
  ],
])("DDL on %s costs only the tables that it could be", async (_, body, sparesNotes) => {
  const verdicts = verdictsOf(await analyse(TABLES + definer(body)));
  expect(verdicts["notes delete"] === "ISOLATED").toBe(sparesNotes);
  expect(verdicts["tags delete"]).not.toBe("ISOLATED");
});

test("dropping a table takes the policies that read it", async () => {
  const guard = "create policy tagged on notes as restrictive using (exists (select from tags));";
  const verdicts = verdictsOf(await analyse(TABLES + table("posts") + guard + definer("drop table tags cascade")));
  expect(verdicts).toMatchObject({ "notes select": "UNKNOWN unsupported", "posts select": "ISOLATED" });
});

test("a trigger that callers can turn off costs the proofs that run it", async () => {
  const sql = `${TABLES} create policy adding on notes for insert to authenticated with check (true);
    create function guard() returns trigger language plpgsql as
      $$ begin if new.user_id <> auth.uid() or auth.uid() is null then raise 'no'; end if; return new; end $$;
    create trigger guard before insert on notes for each row execute function guard();`;
  expect(verdictsOf(await analyse(sql))["notes insert"]).toBe("ISOLATED");
  expect(verdictsOf(await analyse(sql + definer("alter table notes disable trigger guard")))).toMatchObject({
    "notes insert": "UNKNOWN unsupported",
    "notes select": "ISOLATED",
  });
});

const SETUP = `create function set_up() returns void language plpgsql security definer set search_path = public as $$
  begin create policy extra on tags for delete using (user_id = auth.uid()); end $$;`;

test.each([
  ["has been run", "select set_up();", "ISOLATED"],
  ["has not been run", "", "UNKNOWN unsupported"],
  [
    "has been run, but another function undoes it",
    "select set_up(); create function undo() returns void language plpgsql as $$ begin drop policy extra on public.tags; end $$;",
    "UNKNOWN unsupported",
  ],
])("a set-up function that %s", async (_, more, verdict) => {
  expect(verdictsOf(await analyse(TABLES + SETUP + more))["tags delete"]).toBe(verdict);
});

test("a set-up function that stops at a table which another function drops", async () => {
  const sql = `${TABLES + table("marks") + SETUP.replace("begin", "begin create table marks ();")}
    create function undo() returns void language plpgsql security definer set search_path = public
      as $$ begin drop table marks; end $$;`;
  expect(verdictsOf(await analyse(sql))["tags delete"]).toBe("UNKNOWN unsupported");
});

test.each([
  ["a name that is both a parameter and a column", "user_id = user_id", "", "BROKEN"],
  ["a column that doesn't exist", "gone = $1", "", "BROKEN"],
  ["a column that a failed statement may have added", "gone = $1", "alter table tags add gone gone;", "UNKNOWN"],
])("a policy's helper with %s", async (_, condition, more, verdict) => {
  const sql = `${table("tags")} create table shared (user_id uuid); alter table shared enable row level security; ${more}
    create function knows(user_id uuid) returns boolean language plpgsql security definer set search_path = public
      as $$ begin return exists (select from tags where ${condition}); end $$;
    create policy known on shared to authenticated using (knows(user_id));`;
  const report = await analyse(sql, "[shared]\nall = authenticated and user_id is not null");
  expect(verdictsOf(report)["shared select"]).toMatch(verdict);
  if (verdict !== "BROKEN") return;
  expect(report.problems.map(({ id }) => id)).toEqual(["helper:public.knows"]);
  expect(await reproduces(sql, findingOn(report, "shared insert")?.reproduction)).toBe(true);
});

test("what may reach everything is reported once, and each cell lists all its obstacles", async () => {
  const runner = (name: string): string => `
    create function ${name}(a text) returns void language plpgsql security definer set search_path = public
      as $$ begin execute reverse(md5(a)); end $$;`;
  const one = await analyse(TABLES + runner("run_report"));
  expect(one.results.map(({ unless }) => unless)).toEqual(Array(8).fill(["public.run_report(text)"]));
  const notices = one.findings.filter(({ rule }) => rule === "blocked-proofs");
  expect(notices.map(({ title }) => title)).toEqual(["8 cells are UNKNOWN only because of run_report()"]);

  const more = await analyse(`${runner("a") + runner("b") + TABLES}\ncreate policy p on tags using (gone());`);
  expect(more.results.find(({ table }) => table === "public.tags")?.unless).toEqual([
    "schema.sql:12",
    "public.a(text)",
    "public.b(text)",
  ]);
});

test("a trigger that compares each column of its row by name reaches no other table", async () => {
  const report = await analyse(`${TABLES}
    create function frozen() returns trigger language plpgsql security definer as $$
    declare pair record; differs boolean;
    begin
      for pair in select * from json_each_text(row_to_json(new)) loop
        execute format('select $1."%s" is distinct from $2."%s"', pair.key, pair.key) using new, old into differs;
        if differs and pair.key <> 'body' then raise 'no'; end if;
      end loop;
      return new;
    end $$;
    create trigger frozen before update on tags for each row execute function frozen();`);
  expect(report.counts.isolated).toBe(8);
});

test.each([
  ["new.user_id := auth.uid(); return new;", "ISOLATED"],
  ["new.body := null; return new;", "VULNERABLE"],
  ["if new.user_id = auth.uid() then return new; end if; return null;", "ISOLATED"],
  ["if new.user_id is distinct from auth.uid() then raise 'no'; end if; return new;", "ISOLATED"],
])("a large trigger is summarised, and followed where the verdict rests on it: %s", async (end, verdict) => {
  const report = await analyse(
    `${table("notes")} create policy adding on notes for insert to authenticated with check (true);
    create function large() returns trigger language plpgsql as $$ begin
      ${"if new.body = 'forbidden' then raise 'no'; end if;".repeat(40)} ${end}
    end $$;
    create trigger large before insert on notes for each row execute function large();`,
    "[notes]\ntenant = user_id",
  );
  expect(verdictsOf(report)["notes insert"]).toBe(verdict);
});

test("policies that would take minutes to plan are named, and not replayed", async () => {
  const level = (n) => `create table level_${n} (id int); alter table level_${n} enable row level security;
    create policy p on level_${n} for select using (${n === 0 ? "false" : [1, 2, 3].map((id) => `exists (select from level_${n - 1} where id = ${id})`).join(" or ")});`;
  const sql = `${[0, 1, 2, 3, 4, 5].map(level).join("")} create policy open on level_5 for select using (id = 0);`;
  const { results } = await analyse(sql, "[level_5]\nall = nobody", { platform: "supabase" });
  expect(results.find(({ table, command }) => table === "public.level_5" && command === "select")).toMatchObject({
    verdict: "UNKNOWN",
    detail: expect.stringContaining("thousands of subqueries"),
  });
});
