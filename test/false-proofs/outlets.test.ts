/** Values that leave by an error of attached code, or by a place that is neither a result nor a table. */
import { describe, expect, test } from "vitest";
import { check } from "../support/engine";
import {
  type Either,
  failsWithSecret,
  lookup,
  note,
  notes,
  OWN,
  OWNER_ONLY,
  plpgsql,
  sibling,
  sqlFunction,
  table,
  trap,
} from "./trap";

const GUARDED = `${notes()} create policy own on notes to authenticated using (${OWN});
  create schema private; grant usage on schema private to authenticated;`;
const body = (either: Either): string => `(select body from notes where id = wanted and ${either("true", OWN)})`;
const PINS = `${table("pins", "user_id uuid default auth.uid(), note int, body text")} create policy own on pins using (${OWN});`;

describe("The error of a helper that is called by", () => {
  const quoting = (either: Either): string =>
    GUARDED + plpgsql("private.vet(wanted int) returns boolean", `begin raise exception 'not %', ${body(either)}; end`);
  const INSERT = "insert into pins (note) values (1)";
  const callers: Record<string, [schema: string, attack: string]> = {
    "a CHECK": [`${PINS} alter table pins add check (private.vet(note));`, INSERT],
    "a domain": [
      `create domain ref as int check (private.vet(value)); ${PINS} alter table pins alter note type ref;`,
      INSERT,
    ],
    "WITH CHECK": [
      `${table("pins", "note int")} create policy adding on pins for insert with check (private.vet(note));`,
      INSERT,
    ],
    "a trigger's WHEN": [
      `${PINS} ${plpgsql("noop() returns trigger", "begin return new; end", "")}
      create trigger noop before insert on pins for each row when (private.vet(new.note)) execute function noop();`,
      INSERT,
    ],
    "another table's select policy": [
      `${table("pins", "note int")} insert into pins values (1); create policy reading on pins for select using (private.vet(note));`,
      "select * from pins",
    ],
    "a policy below a view": [
      `${table("private.pins", "note int")} insert into private.pins values (1); grant select on private.pins to authenticated;
      create policy reading on private.pins for select using (private.vet(note));
      create view pins with (security_invoker) as select * from private.pins; revoke usage on schema private from authenticated;`,
      "select * from pins",
    ],
    "a trigger that a cascade fires": [
      `${table("boards", "id int primary key")} create policy anyone on boards using (true);
      ${table("pins", "note int references boards on delete cascade")} insert into boards values (1); insert into pins values (1);
      ${plpgsql("vet() returns trigger", "begin perform private.vet(old.note); return old; end")}
      create trigger vet before delete on pins for each row execute function vet();`,
      "delete from boards",
    ],
  };
  for (const [name, [schema, attack]] of Object.entries(callers))
    sibling(name, { ...failsWithSecret(attack), schema: (either) => quoting(either) + schema });
});

describe("The text of", () => {
  const peek = (returns: string, code: string): string => plpgsql(`peek(wanted int) returns ${returns}`, code);
  sibling("an assertion", {
    ...failsWithSecret("select peek(1)"),
    schema: (either) => GUARDED + peek("void", `begin assert false, ${body(either)}; end`),
    undecided: "leak",
  });
  sibling("a RAISE in a block that is not modelled", {
    ...failsWithSecret("select peek(1)"),
    schema: (either) =>
      GUARDED +
      peek(
        "void",
        `<<whole>> begin loop exit whole when wanted < 0; raise exception '%', ${either(body(either), "wanted")}; end loop; end`,
      ),
    undecided: "leak",
  });
  sibling("a RAISE deep in a recursion", {
    ...failsWithSecret("select peek(1)"),
    schema: (either) =>
      GUARDED +
      plpgsql(
        "private.descend(wanted int, depth int) returns void",
        `begin if depth < 2 then perform private.descend(wanted, depth + 1); else raise exception '%', ${either(body(either), "depth")}; end if; end`,
      ) +
      peek("void", "begin perform private.descend(wanted, 0); end"),
    undecided: "leak",
  });
  for (const parse of ["to_date(VALUE, 'YYYY')", "current_setting(VALUE)"])
    sibling(`a caught error of ${parse}`, {
      attack: "select * from peek(1) seen where seen like '%secr%'",
      schema: (either) =>
        GUARDED +
        peek(
          "text",
          `begin perform ${parse.replace("VALUE", body(either))}; return null; exception when others then return sqlerrm; end`,
        ),
    });
  sibling("a caught error of dynamic SQL", {
    attack: "select * from peek(1) seen where seen like '%secret%'",
    schema: (either) =>
      GUARDED +
      peek(
        "text",
        `begin execute format('select %I', ${body(either)}); return null; exception when others then return sqlerrm; end`,
      ),
    undecided: "twin",
  });
});

describe("A value that is left in", () => {
  const setting = (name: string, isLocal: boolean, value: string): string =>
    sqlFunction("peek(wanted int) returns void", `select set_config('${name}', ${value}, ${isLocal})`);
  sibling("the response's headers", {
    schema: (either) => GUARDED + setting("response.headers", true, `json_build_array(${body(either)})::text`),
    attack: "select peek(1)",
    harm: "current_setting('response.headers') like '%secret%'",
    undecided: "leak",
  });
  sibling("a setting of the session", {
    schema: (either) =>
      GUARDED +
      setting("app.last", false, either(body(either), "wanted::text")) +
      sqlFunction("last() returns text", "select current_setting('app.last')", ""),
    attack: ["select peek(1)", "select from last() where last = 'secret'"],
    undecided: "leak",
  });
  trap("a sequence", {
    schema: (either) =>
      `${GUARDED} create sequence tally; ${sqlFunction("peek(wanted int) returns bigint", `select setval('tally', ${either("ascii(body)", "1")}) from notes; select currval('tally')`)}`,
    attack: "select from peek(1) where peek = ascii('s')",
    seed: "insert into notes values (1, truth.id('alice'), 'secret'); select setval('tally', 1);",
    undecided: "leak",
  });
  sibling("a sequence, by the owner's write", {
    schema: (either) => `${GUARDED} create sequence tally;
      ${plpgsql("count_up() returns trigger", `begin perform setval('tally', ${either("ascii(new.body)", "1")}); return new; end`)}
      create trigger count_up after insert on notes for each row execute function count_up();
      ${sqlFunction("peek() returns bigint", "select nextval('tally') - 1")}`,
    attack: "select from peek() where peek = ascii('s')",
    undecided: "leak",
  });
  sibling("a column that is reset to its default", {
    schema: (
      either,
    ) => `${GUARDED} ${PINS} ${sqlFunction("private.body(wanted int) returns text", `select ${body(either)}`)}
      insert into pins values (md5('mallory')::uuid, 1, ''); alter table pins alter body set default private.body(1);
      revoke insert on pins from anon, authenticated;`,
    attack: ["update pins set body = default", "select from pins where body = 'secret'"],
    undecided: "leak",
  });
});

describe("A value that is given to a write which is not modelled, and goes on", () => {
  const upserting = (either: Either): string => `${GUARDED} ${PINS} create view private.pinned as select * from pins;
    ${plpgsql(
      "peek(wanted int) returns void",
      `declare got text := ${either(body(either), "wanted")}; begin insert into private.pinned (body) values (got) on conflict do nothing; end`,
    )}`;
  sibling("to a table", {
    schema: upserting,
    attack: ["select peek(1)", "select from pins where body = 'secret'"],
    undecided: "leak",
  });
  sibling("to a table, as the text of an error that was caught", {
    schema: (either) => `${GUARDED} ${PINS} create view private.pinned as select * from pins;
      ${plpgsql(
        "peek(wanted int) returns void",
        `begin raise exception '%', ${either(body(either), "wanted")}; exception when others then
        insert into private.pinned (body) values (sqlerrm) on conflict do nothing; end`,
      )}`,
    attack: ["select peek(1)", "select from pins where body = 'secret'"],
    undecided: "leak",
  });
  sibling("to an error", {
    schema: (either) => `${upserting(either)} drop policy own on pins;
      ${plpgsql("refuse() returns trigger", "begin raise exception '%', new.body; end", "")}
      create trigger refuse before insert on pins for each row execute function refuse();`,
    ...failsWithSecret("select peek(1)"),
    undecided: "leak",
  });
});

describe("A function's upsert through a view", () => {
  trap("updates the row that it conflicts with", {
    schema: (either) => `${GUARDED} create view private.noted as select * from notes;
      ${sqlFunction(
        "save(wanted int) returns void",
        `insert into private.noted values (wanted, auth.uid(), 'mine') on conflict (id) do ${either("update set body = 'mine'", "nothing")}`,
      )}`,
    cell: "notes update",
    attack: "select save(1)",
    harm: "select body = 'mine' from notes",
    undecided: "leak",
  });
  sibling("stores what its query reads", {
    schema: (either) => `${GUARDED} ${PINS} create view private.pinned as select * from pins;
      ${sqlFunction(
        "keep() returns void",
        `insert into private.pinned (body) select body from ${either("notes", "pins")} on conflict do nothing`,
      )}`,
    attack: ["select keep()", "select from pins where body = 'secret'"],
    undecided: "leak",
  });
});

sibling("JSON_ARRAYAGG", {
  schema: (either) => `${GUARDED}
    create view bodies as select json_arrayagg(body)::text as all_of from notes where ${either("true", OWN)};`,
  attack: "select from bodies where all_of like '%secret%'",
});

test("a notice reaches a caller of plain Postgres, and not one of Supabase's API", async () => {
  const shouts = (owned: string): string =>
    plpgsql("shout() returns void", `begin raise notice '%', (select max(body) from notes where ${owned}); end`);
  const IS_OWN = "user_id::text = current_setting('app.user')";
  const plain = `create role app; ${notes()} grant select on notes to app; create policy own on notes using (${IS_OWN});`;
  const verdict = async (owned: string) =>
    (
      await check(plain + shouts(owned), `[@callers]\nroles = app\n[notes]\nall = ${IS_OWN}\n`, {
        platform: "postgres",
      })
    )["notes select"];
  expect([await verdict("true"), await verdict(IS_OWN)]).toEqual(["UNKNOWN unsupported", "ISOLATED"]);
  expect((await check(GUARDED + shouts("true"), OWNER_ONLY))["notes select"]).toBe("ISOLATED");
});

describe("An error that Postgres words, and nothing catches", () => {
  const mine = (either: Either): string => `from notes where id = wanted and ${either("true", OWN)}`;
  const peeking = (name: string, schema: (either: Either) => string, kind = sibling): void =>
    kind(name, { ...failsWithSecret("select peek(1)"), schema: (either) => GUARDED + schema(either) });
  peeking(
    "of a cast",
    (either) => sqlFunction("peek(wanted int) returns boolean", `select body::int > 0 ${mine(either)}`),
    trap,
  );
  peeking("of a cast that runs before the condition that rules its row out", (either) =>
    sqlFunction(
      "peek(wanted int) returns bigint",
      `select count(*) from notes where ${either(`${OWN} and body::boolean`, `case when ${OWN} then body::boolean end`)}`,
    ),
  );
  peeking("of an assignment", (either) =>
    plpgsql("peek(wanted int) returns void", `declare n int; begin select body into n ${mine(either)}; end`),
  );
  peeking(
    "of a cast in a helper",
    (either) =>
      plpgsql("private.is_big(given text) returns boolean", "begin return given::int > 9; end", "") +
      sqlFunction(
        "peek(wanted int) returns bigint",
        `select count(*) filter (where private.is_big(body)) ${mine(either)}`,
      ),
  );
  peeking("of a cast outside the handler", (either) =>
    plpgsql(
      "peek(wanted int) returns boolean",
      `begin return (select body::int > 0 from notes where id = wanted); exception when ${either("no_data_found", "others")} then return false; end`,
    ),
  );
  peeking(
    "of a CHECK on the row",
    (either) => `alter table notes add likes int not null default 0 check (likes >= 0);
      ${sqlFunction("peek(wanted int) returns void", `update notes set likes = likes ${either("-", "+")} 1 where id = wanted`)}`,
    trap,
  );
  peeking(
    "of a NOT NULL on a copy",
    (either) =>
      table("log", "body text, actor uuid not null") +
      sqlFunction(
        "peek(wanted int) returns void",
        `insert into log select body, ${either("null", "user_id")} from notes where id = wanted`,
      ),
  );
  peeking("of a cast of an array", (either) =>
    sqlFunction(
      "peek(wanted int) returns boolean",
      `select 1 = any (string_to_array(body, ',')::int[]) ${mine(either)}`,
    ),
  );
  sibling("of dynamic SQL", {
    ...failsWithSecret("select peek('body')"),
    schema: (either) =>
      GUARDED +
      PINS +
      plpgsql(
        "peek(name text) returns void",
        `begin execute format('select %I::int from ${either("notes", "pins")}', name); end`,
      ),
    undecided: "leak",
  });
  sibling("of a cast of a copy", {
    ...failsWithSecret("select peek()"),
    schema: (either) => `${GUARDED} ${table("log", "body text, size text")}
      ${plpgsql("keep() returns trigger", "begin insert into log values (new.body, '1'); return new; end")}
      create trigger keep after insert on notes for each row execute function keep();
      ${sqlFunction("peek() returns bigint", `select sum(${either("body", "size")}::int) from log`)}`,
  });
  peeking("of a cast in GROUP BY", (either) =>
    sqlFunction("peek(wanted int) returns int", `select 1 ${mine(either)} group by body::int`),
  );
  sibling("of a NOT NULL that a foreign key's action violates", {
    ...failsWithSecret("delete from tags", `insert into tags values (1); ${note({ tag: 1 })}`),
    schema: (either) => `${GUARDED} ${table("tags", "id int primary key")} create policy anyone on tags using (true);
      alter table notes add tag int ${either("not null", "")} references tags on delete set null;`,
  });
  sibling("of a unique key on a copy", {
    ...failsWithSecret("select peek(1), peek(1)"),
    schema: (either) =>
      GUARDED +
      table("log", `body text ${either("unique", "")}`) +
      sqlFunction("peek(wanted int) returns void", "insert into log select body from notes where id = wanted"),
  });
  sibling("of a cast in a view", {
    ...failsWithSecret("select * from totals"),
    schema: (either) =>
      `${GUARDED} create view totals as select sum(body::int) from notes where ${either("true", OWN)};`,
  });
});

describe("A row that only a foreign key's action reaches", () => {
  const tagged = (action: string): string => `${GUARDED} ${table("tags", "id int primary key")}
    alter table notes add tag int references tags on delete ${action};
    ${sqlFunction("untag() returns void", "delete from tags")}`;
  const onDelete = (statements: string, when = "true"): string =>
    `${plpgsql("leaving() returns trigger", `begin ${statements} return old; end`)}
    create trigger leaving before delete on notes for each row when (${when}) execute function leaving();`;
  const seed = `insert into tags values (1); ${note({ tag: 1 })}`;
  const fails = failsWithSecret("select untag()", seed);
  const shown = (either: Either): string => either("old.body", "'1'");

  trap("is quoted by its trigger's cast", {
    ...fails,
    schema: (either) => tagged("cascade") + onDelete(`perform ${shown(either)}::int;`),
  });
  sibling("is quoted by its trigger's WHEN", {
    ...fails,
    schema: (either) =>
      tagged("cascade") +
      plpgsql("private.vet(given text) returns boolean", "begin raise exception 'not %', given; end") +
      onDelete("", `private.vet(${shown(either)})`),
  });
  sibling("is quoted by a CHECK that SET DEFAULT violates", {
    ...fails,
    schema: (either) => `${tagged(either("set default", "cascade"))} alter table notes add check (tag is not null);`,
  });
  sibling("is quoted by a partition's own constraint", {
    ...fails,
    schema: (
      either,
    ) => `${table("tags", "id int primary key")} ${sqlFunction("untag() returns void", "delete from tags")}
      create table notes (id int, user_id uuid, body text, tag int references tags on delete set null) partition by list (id);
      create table rest partition of notes default;
      alter table notes enable row level security; alter table rest enable row level security;
      ${either("alter table rest alter tag set not null;", "")}`,
  });
  sibling("is copied by its trigger's WHEN", {
    seed,
    attack: ["select untag()", "select from feed where body = 'secret'"],
    schema: (either) =>
      tagged("cascade") +
      lookup("feed", "body text") +
      sqlFunction("private.post(given text) returns boolean", "insert into feed values (given) returning true") +
      onDelete("", `private.post(${shown(either)})`),
  });
});

describe("A value that the sandbox can't be shown to give away", () => {
  const verdictOn = async (sql: string, options = {}, intent = OWNER_ONLY) =>
    (await check(sql, intent, options))["notes select"];

  test("in Vault", async () => {
    const stored = `${GUARDED} ${plpgsql("keep() returns trigger", "begin perform vault.create_secret(new.body, 'key_' || new.user_id); return new; end")}
      create trigger keep after insert on notes for each row execute function keep();`;
    const reading = (whose: string): string =>
      stored +
      sqlFunction(
        "key(wanted uuid) returns text",
        `select decrypted_secret from vault.decrypted_secrets where name = 'key_' || ${whose}`,
      );
    expect(await verdictOn(reading("wanted"))).toMatch(/^UNKNOWN/);
    expect(await verdictOn(reading("auth.uid()"))).toBe("ISOLATED");
  });

  test("in a queue", async () => {
    const queued = `${GUARDED} ${plpgsql("keep() returns trigger", "begin perform pgmq.send('mail', to_jsonb(new)); return new; end")}
      create trigger keep after insert on notes for each row execute function keep();
      ${sqlFunction("next_mail() returns jsonb", "select message from pgmq.pop('mail')")}`;
    expect(await verdictOn(queued)).toMatch(/^UNKNOWN/);
    expect(await verdictOn(`${queued} revoke execute on function next_mail from public, anon, authenticated;`)).toBe(
      "ISOLATED",
    );
  });

  test("in a token", async () => {
    const hook = (which: string): string =>
      `${GUARDED} ${plpgsql("access_token_hook(event jsonb) returns jsonb", `begin return jsonb_set(event, '{claims,note}', to_jsonb((select body from notes where ${which} limit 1))); end`)}
      revoke execute on function access_token_hook from public, anon, authenticated;`;
    expect(await verdictOn(hook("true"))).toMatch(/^UNKNOWN/);
    expect(await verdictOn(hook("user_id = (event ->> 'user_id')::uuid"))).toBe("ISOLATED");
  });

  test.each([
    ["a cursor", "open listing for select body from notes;", "open listing for select body from notes; close listing;"],
    [
      "a temporary table",
      "create temp table seen as select body from notes; grant select on seen to app;",
      "create temp table seen as select body from notes;",
    ],
  ])("in %s", async (_, leaky, safe) => {
    const rule = "user_id::text = current_setting('app.user')";
    const leaving = (statements: string): Promise<string | undefined> =>
      verdictOn(
        `create role app; ${notes()} grant select on notes to app; create policy own on notes using (${rule});
        ${plpgsql("peek() returns void", `declare listing refcursor := 'listing'; begin ${statements} end`)}`,
        { platform: "postgres" },
        `[@callers]\nroles = app\n[notes]\nselect = ${rule}\n`,
      );
    expect(await leaving(leaky)).toMatch(/^UNKNOWN/);
    expect(await leaving(safe)).toBe("ISOLATED");
  });

  test("by a function whose name is now built in", async () => {
    const calling = `${GUARDED} ${sqlFunction("crc32(given bytea) returns bigint", "select ascii(body) from notes")}
      revoke execute on function public.crc32 from public, anon, authenticated;
      ${sqlFunction("peek() returns bigint", "select crc32(''::bytea)")}`;
    expect(await verdictOn(calling)).toMatch(/^UNKNOWN/);
    expect(await verdictOn(calling, { postgresVersion: "19" })).toBe("ISOLATED");
  });
});
