import { describe, expect, test } from "vitest";
import { sharedEngine } from "../../../../test/support/engine";
import { load } from "../../../../test/support/sandbox";
import { findRelation } from "../../catalog/lookup";
import { openProject } from "../../input/project";

const history = (...texts) => texts.map((text, index) => ({ name: `${index + 1}_migration.sql`, text }));
const TABLE = "create table notes (id int primary key, user_id uuid not null, body text);";
const RLS = "alter table notes enable row level security;";
const OWN = "create policy own on notes for select using (user_id = auth.uid());";
const OPEN = "create policy own on notes for select using (true);";
const INTENT = "[notes]\ntenant = user_id";

/** The verdict on reading `notes`, which only its owner may do. */
async function verdict(files, more = {}) {
  const { results } = await (await sharedEngine()).check({ files, intent: INTENT, ...more });
  const { verdict, reason } = results.find(({ table, command }) => table === "public.notes" && command === "select");
  return reason ?? verdict;
}
async function columns(files, table, options = {}) {
  const { catalog, failures } = await load(files, options);
  expect(failures.filter(({ kind }) => kind !== "omission").map(({ error }) => error.message)).toEqual([]);
  return findRelation(catalog, "public", table)
    .columns.map(({ name, typeSql }) => `${name} ${typeSql}`)
    .join(", ");
}

test.each([
  [OPEN, "incomplete-schema"],
  [OWN, "ISOLATED"],
])("a file that Supabase's CLI runs after a later one of its day has %s", async (policy, expected) => {
  const texts = { 20240101: TABLE + RLS, 20240102: policy, 20240102120000: OWN };
  const files = Object.entries(texts).map(([version, sql]) => ({
    name: `supabase/migrations/${version}_a.sql`,
    text: sql.replace("create policy", "drop policy if exists own on notes; create policy"),
  }));
  expect(await verdict(files)).toBe(expected);
});

describe("statements in the wrong order", () => {
  const GUARDED = TABLE.replace("table", "table if not exists");
  test.each([
    ["a leak in a misdated file", [OPEN, TABLE + RLS], "VULNERABLE"],
    ["its safe twin", [OWN, TABLE + RLS], "ISOLATED"],
    ["a misdated fix", [`drop policy if exists own on notes; ${OWN}`, TABLE + RLS + OPEN], "ISOLATED"],
    ["a misdated leak that is dropped later", [OPEN, TABLE + RLS, "drop policy own on notes"], "ISOLATED"],
    ["a misdated DISABLE", ["alter table notes disable row level security", TABLE + RLS + OWN], "VULNERABLE"],
    ["a table that may have existed", [OPEN, GUARDED + RLS], "VULNERABLE"],
    [
      "an open policy that may have come last",
      [OPEN, `${GUARDED + RLS} drop policy if exists own on notes; ${OWN}`],
      "incomplete-schema",
    ],
    [
      "a helper from a later file",
      [
        `${TABLE + RLS} create policy own on notes using (user_id = me())`,
        "create or replace function me() returns uuid stable return auth.uid()",
      ],
      "ISOLATED",
    ],
    [
      "a column from a later DO block",
      [
        `${TABLE + RLS} create policy p on notes using (shown)`,
        "do $$ begin alter table notes add column if not exists shown boolean; end $$",
      ],
      "VULNERABLE",
    ],
    ["a policy above its table in one file", [OPEN + TABLE + RLS], "VULNERABLE"],
    ["ENABLE above its table in one file", [RLS + TABLE + OWN], "VULNERABLE"],
    ["ENABLE between a policy and its table", [OWN + RLS + TABLE], "incomplete-schema"],
  ])("%s", async (_, texts, expected) => {
    expect(await verdict(history(...texts))).toBe(expected);
  });

  test("files that need each other load, and each repair is listed", async () => {
    const { failures, diagnostics } = await load(
      history(
        "create table a (id int primary key); create table c (b int references b)",
        "create table b (id int primary key, a int references a)",
      ),
    );
    expect(failures).toEqual([]);
    expect(diagnostics).toMatchObject([{ severity: "warning", message: expect.stringContaining("2_migration.sql:1") }]);
  });

  test("appended SQL is never repaired", async () => {
    const { failures } = await load(history(TABLE, RLS), {
      appended: [{ name: "fix.sql", text: "create policy p on gone using (true)" }],
    });
    expect(failures).toMatchObject([{ kind: "policy", location: { file: "fix.sql" } }]);
  });
});

describe("a statement with a plain meaning is proved with it and without it", () => {
  const NARROWER = "create policy own on notes for select using (user_id = auth.uid() and body is not null)";
  const HELPER = "create function me() returns uuid stable return auth.uid();";
  const BY_HELPER = `${TABLE + RLS + HELPER} create policy own on notes using (user_id = me());`;
  const PEEK = "create function peek() returns int language sql as 'select 1';";
  const UNTRACKED = TABLE + RLS + OWN + PEEK;
  const retyped = (body) =>
    `create or replace function peek() returns text language sql security definer set search_path = '' as '${body}'`;
  test.each([
    ["a narrower second policy", [TABLE + RLS + OWN, NARROWER], "ISOLATED"],
    ["a wider second policy", [TABLE + RLS + OWN, OPEN], "incomplete-schema"],
    ["a safe second policy after a leak", [TABLE + RLS + OPEN, OWN], "VULNERABLE"],
    [
      "a column added twice",
      [TABLE + RLS + OWN, "alter table notes add body text default '', add title text"],
      "ISOLATED",
    ],
    ["a table created twice", [TABLE + RLS + OWN, TABLE.replace("body", "title")], "ISOLATED"],
    [
      "a second table without NOT NULL",
      [
        `${TABLE + RLS} create policy p on notes using (user_id is null or user_id = auth.uid())`,
        TABLE.replace(" not null", ""),
      ],
      "incomplete-schema",
    ],
    ["a second helper that is as safe", [BY_HELPER, HELPER.replace("auth.uid()", "(select auth.uid())")], "ISOLATED"],
    [
      "a second helper that is not",
      [BY_HELPER, HELPER.replace("auth.uid()", "'00000000-0000-0000-0000-000000000001'::uuid")],
      "incomplete-schema",
    ],
    ["a safe helper with another result", [UNTRACKED, retyped("select auth.uid()::text")], "ISOLATED"],
    ["an unsafe one", [UNTRACKED, retyped("select user_id::text from public.notes")], "incomplete-schema"],
    [
      "one that is replaced later",
      [UNTRACKED, retyped("select user_id::text from public.notes"), PEEK.replace("create", "create or replace")],
      "ISOLATED",
    ],
    ["IF NOT EXISTS on an open policy", [TABLE + RLS + OPEN.replace("policy", "policy if not exists")], "VULNERABLE"],
    [
      "IF NOT EXISTS on a constraint that makes no difference",
      [TABLE + RLS + OWN, "alter table notes add constraint if not exists filled check (body is not null)"],
      "ISOLATED",
    ],
    [
      "IF NOT EXISTS on the constraint that makes it safe",
      [
        `${TABLE + RLS} create policy p on notes using (body is null or user_id = auth.uid())`,
        "alter table notes add constraint if not exists filled check (body is not null)",
      ],
      "incomplete-schema",
    ],
    ["OR REPLACE on a safe policy", [TABLE + RLS + OWN.replace("policy", "or replace policy")], "ISOLATED"],
    [
      "IF NOT EXISTS on the restriction that makes it safe",
      [`${TABLE + RLS + OPEN} create policy if not exists r on notes as restrictive using (user_id = auth.uid())`],
      "incomplete-schema",
    ],
  ])("%s", async (_, texts, expected) => {
    expect(await verdict(history(...texts))).toBe(expected);
  });

  test("an inferred rule covers what either reading takes as meant", async () => {
    const policy = (flag) => `create policy shown on notes for select using (${flag});`;
    const table = TABLE.replace("body text", "is_public boolean, is_published boolean");
    const files = history(table + RLS + OWN + policy("is_public"), policy("is_published"));
    const { results } = await (await sharedEngine()).check({ files });
    expect(results[0]).toMatchObject({ verdict: "ISOLATED", intent: "owner or is_public or is_published" });
  });
});

describe("text that a client rewrites", () => {
  const SECURE = "execute format('alter table %%I enable row level security', 'notes');";
  test.each([
    `do $$ begin ${SECURE} end $$`,
    `create function secure() returns void language plpgsql as $$ begin ${SECURE} end $$; select secure()`,
    "\\set name notes\n\\set verb 'enable'\nalter table :\"name\" :verb row level security",
  ])("%s", async (sql) => {
    const { failures, catalog } = await load(`${TABLE}\n${sql}`);
    expect([failures, findRelation(catalog, "public", "notes").rlsEnabled]).toEqual([[], true]);
  });

  test("`%%` stays where it runs as written", async () => {
    const { db } = await load("create table t as select format('100%%') as a, '%%' as b");
    expect(await db.rows("table t")).toEqual([{ a: "100%", b: "%%" }]);
  });

  test("a psql variable with no value is explained", async () => {
    const { diagnostics } = await load(`${TABLE} grant select on notes to :"app_role"`);
    expect(diagnostics[0].message).toContain("\\set app_role VALUE");
  });
});

describe("a table that no file creates", () => {
  const TYPES = {
    name: "types.ts",
    text: `export type Database = { public: { Tables: {
      notes: {
        Row: { id: number; user_id: string; tags: string[] | null; "Seen At": string; mood: Database["public"]["Enums"]["mood"] }
        Insert: { id?: number; user_id: string }
        Relationships: []
      }
      unseen: { Row: { id: string } }
    }, Views: { [_ in never]: never }, Enums: { mood: "ok" | "sad" } } }`,
  };

  test.each([
    ["gives attacks", [OPEN.replace("true", "user_id is not null")], "VULNERABLE"],
    ["gives no proof", [OWN], "incomplete-schema"],
    [
      "gives no proof after a rename",
      [OWN.replace("notes", "memos"), "alter table memos rename to notes"],
      "incomplete-schema",
    ],
    [
      "gives no proof of a policy that reads it",
      [`${TABLE + RLS} create policy p on notes using (exists (select from admins where user_id = auth.uid()))`],
      "incomplete-schema",
    ],
    [
      "spoils no table that only refers to it",
      [TABLE.replace("body text", "team int references teams") + RLS + OWN],
      "ISOLATED",
    ],
    [
      "a missing column costs no proof that holds without it too",
      [TABLE + RLS, OWN.replace("using (", "using (shown and ")],
      "ISOLATED",
    ],
    [
      "but a restriction that needs it gives none",
      [TABLE + RLS + OPEN, "create policy r on notes as restrictive using (shown and user_id = auth.uid())"],
      "incomplete-schema",
    ],
    [
      "nor does a policy that was altered to use it",
      [TABLE + RLS + OPEN, "alter policy own on notes using (shown and user_id = auth.uid())"],
      "incomplete-schema",
    ],
    [
      "a missing schema keeps its helpers",
      [
        `${TABLE + RLS} create function private.me() returns uuid stable return auth.uid();`,
        "create policy p on notes using (user_id <> private.me())",
      ],
      "VULNERABLE",
    ],
    [
      "a seed gets no column guessed",
      [TABLE + RLS + OWN, "do $$ begin insert into notes (id, shown) values (1, true); end $$"],
      "ISOLATED",
    ],
    ["nor does a rename that has happened", [TABLE + RLS + OWN, "alter table notes rename text to body"], "ISOLATED"],
    [
      "a default on a missing function keeps its table",
      [TABLE.replace("text", "text default gone()") + RLS + OPEN],
      "VULNERABLE",
    ],
  ])("%s", async (_, texts, expected) => {
    expect(await verdict(history(...texts))).toBe(expected);
  });

  test.each([
    ["create table a (t bigint references t (code))", "id uuid, code bigint"],
    [
      "create policy p on t using (auth.uid() = owner and not hidden and meta ->> 'a' = 'b')",
      "id uuid, owner uuid, hidden boolean, meta jsonb",
    ],
    [
      "create table a (t_id uuid, owner uuid); create policy p on a using (exists (select from t where id = t_id and owner = auth.uid()))",
      "id uuid, owner uuid",
    ],
    [
      "create table a (n int); create policy p on a using (exists (select from t x where x.size = a.n))",
      "id uuid, size bigint",
    ],
    [
      "create table a (email text); create policy p on a using (exists (select from t x where x.owner = auth.uid() and email = auth.email()))",
      "id uuid, owner uuid",
    ],
    [
      "alter table t add column email text; create policy p on t using (auth.uid() = any (readers))",
      "id uuid, email text, readers uuid[]",
    ],
    [
      `create function f() returns trigger language plpgsql as $$ begin new.changed_at = now(); insert into t (a, b) values ('', ''); end $$;
      create trigger g before update on t for each row execute function f()`,
      "id uuid, changed_at timestamp with time zone, a text, b text",
    ],
  ])("gets its columns from %s", async (sql, expected) => {
    expect(await columns(history(sql), "t")).toBe(expected);
  });

  test("gets its columns from the generated types", async () => {
    expect(await columns(history(OWN), "notes", { generatedTypes: TYPES })).toBe(
      "id bigint, user_id uuid, tags text[], Seen At text, mood public.mood",
    );
  });

  test("a table gets the columns that only the types have, but none that a migration drops", async () => {
    const files = history("create table notes (id int, tags text[])", "alter table notes drop column tags");
    expect(await columns(files, "notes", { generatedTypes: TYPES })).toBe(
      "id integer, user_id uuid, Seen At text, mood public.mood",
    );
  });

  test("is named by its findings, never has RLS off, and has no cells unless the SQL opens it", async () => {
    const report = await (await sharedEngine()).check({
      files: history(`${OPEN} create table a (team int references teams); alter table a enable row level security`),
      generatedTypes: TYPES,
      intent: INTENT,
    });
    expect(new Set(report.results.map(({ table }) => table))).toEqual(new Set(["public.notes", "public.a"]));
    expect(report.problems).toMatchObject([{ detail: expect.stringContaining("guessed from types.ts") }]);
    expect(report.diagnostics.map(({ message }) => message).join("\n")).toMatch(/not checked: unseen.*--print-query/s);
  });
});

describe("a gap in one table costs another only the proofs that need it closed", () => {
  const MAKES_ADMINS = (guard) => `${TABLE + RLS}
    create table admins (user_id uuid primary key); alter table admins enable row level security;
    create policy own on admins for select using (user_id = auth.uid());
    create policy staff on notes for select using (user_id = auth.uid() or exists (select from admins where user_id = auth.uid()));
    create function promote(who uuid) returns void language plpgsql security definer set search_path = public as $$
    begin
      if not exists (select from ${guard} where user_id = auth.uid()) then raise exception 'no'; end if;
      insert into admins values (who); delete from orders where user_id = who;
    end $$;`;
  const ORDERS = "create table orders (user_id uuid); alter table orders enable row level security;";
  const READS_OWN = "create policy own on orders for select using (user_id = auth.uid());";
  test.each([
    ["a guessed table", READS_OWN],
    ["a policy that failed", `${ORDERS} create policy p on orders for insert with check (gone())`],
    ["a change of type that failed", `${ORDERS + READS_OWN} alter table orders alter user_id type text`],
    ["a grant that failed", `${ORDERS} grant select (user_id, gone), insert on orders to anon`],
    ["a trigger with no function", `${ORDERS} create trigger t before insert on orders execute function gone()`],
  ])("%s", async (_, gap) => {
    const inferred = { intent: undefined };
    expect(await verdict(history(gap, MAKES_ADMINS("admins")), inferred)).toBe("ISOLATED");
    expect(await verdict(history(gap, MAKES_ADMINS("orders")), inferred)).toBe("incomplete-schema");
  });

  test("a policy that may not exist is still tried against the open table", async () => {
    const policy =
      "create policy if not exists staff on notes using (exists (select from orders where user_id = auth.uid()))";
    expect(await verdict(history(READS_OWN, TABLE + RLS + policy), { intent: undefined })).toBe("incomplete-schema");
  });

  test("a failed policy opens only its own command", async () => {
    const app = (command) => `${ORDERS.replace("(", "(id int primary key, ") + READS_OWN}
      ${TABLE.replace("body text", "order_id int references orders on delete cascade") + RLS}
      create policy p on orders for ${command} using (gone())`;
    const undecided = async (command) =>
      (await (await sharedEngine()).check({ files: history(app(command)) })).results
        .filter(({ verdict }) => verdict !== "ISOLATED")
        .map(({ table, command }) => `${table} ${command}`);
    expect(await undecided("update")).toEqual(["public.orders update"]);
    expect(await undecided("delete")).toEqual(["public.orders delete", "public.notes delete"]);
  });

  test("nor may the proof need the table's rows to show", async () => {
    const sql = `${TABLE + RLS + ORDERS} create policy shown on orders for select using (true);
      create policy p on notes for select using (user_id = auth.uid() and not exists (select from orders));`;
    const intent = `${INTENT}\nselect = owner and not exists (select from orders)\n[@trusted]\nwrites = orders`;
    expect(await verdict(history(sql), { intent })).toBe("ISOLATED");
    expect(await verdict(history(sql, "alter policy shown on orders using (gone())"), { intent })).toBe(
      "incomplete-schema",
    );
  });
});

describe("SQL beside the migrations", () => {
  const loose = (text) => ({ looseFiles: [{ name: "setup.sql", text }] });
  const WIDE = "create policy wide on notes for select using (true);";
  test.each([
    ["gives attacks", TABLE + RLS + OWN, WIDE, "VULNERABLE"],
    ["also from a DO block", TABLE + RLS + OWN, `do $$ begin if true then ${WIDE} end if; end $$`, "VULNERABLE"],
    ["hides none", TABLE + RLS + OPEN, `drop policy own on notes; ${OWN}`, "VULNERABLE"],
    ["turns no RLS on", TABLE + OWN, RLS, "VULNERABLE"],
    [
      "brings back no dropped policy",
      `${TABLE + RLS + OWN + WIDE} drop policy wide on notes`,
      TABLE + RLS + WIDE,
      "ISOLATED",
    ],
    ["may add a safe policy", TABLE + RLS, OWN, "ISOLATED"],
    ["supplies a table, but not its proof", OWN, TABLE + RLS, "incomplete-schema"],
    [
      "supplies a helper, but not its proof",
      `${TABLE + RLS} create policy own on notes using (user_id = me())`,
      "create function me() returns uuid stable return auth.uid()",
      "incomplete-schema",
    ],
  ])("%s", async (_, migration, text, expected) => {
    expect(await verdict(history(migration), loose(text))).toBe(expected);
  });

  test("is named by the findings that rest on it", async () => {
    const { problems } = await (await sharedEngine()).check({
      files: history(TABLE + RLS),
      intent: INTENT,
      ...loose(WIDE),
    });
    expect(problems).toMatchObject([{ detail: expect.stringContaining("`setup.sql`, which is no migration") }]);
  });

  test("is found in a project, with the generated types", () => {
    const types = "export type Database = { public: { Tables: { a: { Row: {} } } } }";
    const paths =
      "supabase/migrations/1.sql supabase/storage.sql setup.sql supabase/old/a.sql supabase/seed.sql src/q/b.sql src/a/types.ts src/db.types.ts";
    const { options } = openProject(
      paths
        .split(" ")
        .map((path) => ({ path: `app/${path}`, bytes: new TextEncoder().encode(path.includes("db.") ? types : "") })),
    );
    expect(options.looseFiles.map(({ name }) => name)).toEqual(["app/setup.sql", "app/supabase/storage.sql"]);
    expect(options.generatedTypes.name).toBe("app/src/db.types.ts");
  });
});
