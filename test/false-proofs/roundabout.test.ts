/** Leaks that take no plain route: a value in disguise, a copy by the server's own SQL, and a caller who becomes another. */
import { describe, expect, test } from "vitest";
import { load } from "../support/sandbox";
import {
  ALICE,
  lookup,
  note,
  notes,
  OWN,
  plpgsql,
  readable,
  readers,
  resultOn,
  sentBy,
  sibling,
  sqlFunction,
  table,
  trap,
} from "./trap";

const GUARDED = `${notes("amount int")} create policy own on notes to authenticated using (${OWN});`;
const feed = (using: string): string =>
  `${table("feed", "user_id uuid, body text")} create policy reading on feed for select using (${using});`;
const COPY = "insert into feed select user_id, body from notes";

async function verdictOn(sql: string, intent?: string): Promise<string> {
  const loaded = await load(sql, { platform: "supabase" });
  expect(loaded.failures).toEqual([]);
  return (await resultOn(loaded, "notes select", intent)).verdict;
}

describe("A value in disguise", () => {
  trap("a name that a trigger looks up by the row's key", {
    schema: (either) => `${lookup("clinics", "id int primary key, name text")} ${GUARDED}
      alter table notes add clinic int references clinics; ${feed(either("true", OWN))}
      ${plpgsql("tell() returns trigger", "begin insert into feed select auth.uid(), name from clinics where id = new.clinic; return new; end")}
      create trigger tell after insert on notes for each row execute function tell();`,
    seed: `insert into clinics values (7, 'Oncology'); ${sentBy("alice", note({ clinic: 7 }))}`,
    attack: "select * from feed where body = 'Oncology'",
  });

  trap("a CASE that translates a column", {
    schema: (either) =>
      `${GUARDED} create view coded as select case body when 'secret' then 1 ${either("when 'plain' then 2", "")} else 0 end as code from notes;`,
    seed: note({ body: "'plain'" }),
    attack: "select * from coded where code = 2",
  });

  const seed = note({ amount: 41 }) + note({ id: 2, amount: 1 });
  trap("a sum that is grouped by the key", {
    schema: (either) => `${GUARDED} create view totals as select sum(amount) from notes ${either("group by id", "")};`,
    seed,
    attack: "select * from totals where sum = 41",
  });

  sibling("an average that a join leaves one row", {
    schema: (either) => `${GUARDED} ${lookup("pins", "id int primary key, note int")}
      ${sqlFunction("mean(pin int) returns numeric", `select avg(amount) from pins join notes on notes.id ${either("=", ">=")} note where pins.id = pin`)}`,
    seed: `${seed} insert into pins values (1, 1);`,
    attack: "select where mean(1) = 41",
  });
});

describe("A copy by the server's own SQL", () => {
  trap("an invoker function that callers may execute, and only the server can use", {
    schema: (either) => GUARDED + feed(either("true", OWN)) + sqlFunction("rebuild() returns void", COPY, ""),
    seed: `${note()} select rebuild();`,
    attack: "select * from feed",
  });

  test("CREATE TABLE AS leaves a table with no row-level security", async () => {
    const backup = `${GUARDED} create table backup as select * from notes;`;
    expect(await verdictOn(backup)).toBe("UNKNOWN");
    expect(await verdictOn(`${backup} alter table backup enable row level security;`)).toBe("ISOLATED");
  });

  test.each([
    [`${COPY};`, "true", "UNKNOWN"],
    [`${COPY};`, OWN, "ISOLATED"],
    [`do $do$ begin perform cron.schedule('@daily', $$${COPY}$$); end $do$;`, "true", "UNKNOWN"],
    ["create table tmp (like notes); insert into tmp table notes; alter table tmp rename to kept;", OWN, "UNKNOWN"],
    [
      `create schema jobs; ${sqlFunction("jobs.publish(least_id int) returns void", `${COPY} where id > least_id and session_user = 'postgres'`)}
      select cron.schedule('@daily', 'select jobs.publish(5)');`,
      "true",
      "VULNERABLE",
    ],
    ["insert into feed (body) select count(body) from notes where body <> '';", "true", "ISOLATED"],
  ])("%s, read by %s", async (sql, using, verdict) => {
    expect(await verdictOn(GUARDED + feed(using) + sql)).toBe(verdict);
  });
});

describe("A caller who becomes someone else", () => {
  trap("by setting their password", {
    schema: (either) =>
      GUARDED +
      sqlFunction(
        "reset(account uuid, hash text) returns void",
        `update auth.users set encrypted_password = hash where id = ${either("account", "auth.uid()")}`,
      ),
    seed: `insert into auth.users (id) values (${ALICE}) on conflict do nothing;`,
    attack: `select reset(${ALICE}, 'known')`,
    harm: `exists (select from auth.users where id = ${ALICE} and encrypted_password = 'known')`,
    undecided: "leak",
  });

  test.each([
    ["update auth.identities set user_id = account where user_id = auth.uid()", "UNKNOWN"],
    ["update auth.users set email = given where id = account", "UNKNOWN"],
    ["update auth.users set email = given where id = account and auth.jwt() ->> 'user_role' = 'admin'", "ISOLATED"],
  ])("by %s", async (sql, verdict) => {
    expect(await verdictOn(GUARDED + sqlFunction("change(account uuid, given text) returns void", sql))).toBe(verdict);
  });

  test.each([
    ["given", "UNKNOWN"],
    ["'member'", "ISOLATED"],
  ])("by creating an account whose role is %s", async (role, verdict) => {
    const rule = "exists (select from profiles where id = auth.uid() and role = 'admin')";
    const creates = plpgsql(
      "enrol(hash text, given text) returns void",
      `declare account uuid := gen_random_uuid(); begin
        insert into auth.users (id, encrypted_password) values (account, hash);
        insert into profiles values (account, ${role}); end`,
    );
    const profiles = lookup("profiles", "id uuid primary key references auth.users, role text");
    expect(await verdictOn(profiles + notes() + readable(rule) + creates, readers(rule))).toBe(verdict);
  });

  const SECRET = "current_setting('app.settings.jwt_secret')";
  const signed = (claims: string, secret = SECRET) =>
    `return extensions.sign(json_build_object(${claims}), ${secret});`;
  test.each([
    [signed("'sub', account"), "UNKNOWN"],
    [signed("'sub', auth.uid(), 'role', given"), "UNKNOWN"],
    [`select id into account from auth.users where email = given; ${signed("'sub', account")}`, "UNKNOWN"],
    [`return extensions.sign(given::json, ${SECRET});`, "UNKNOWN"],
    [
      `return (select extensions.sign(json_build_object('sub', id), ${SECRET}) from auth.users where email = given);`,
      "UNKNOWN",
    ],
    [
      `return json_build_object('token', (select extensions.sign(row_to_json(r), ${SECRET}) from (select account as sub) r));`,
      "UNKNOWN",
    ],
    [signed("'sub', auth.uid(), 'room', given"), "ISOLATED"],
    [signed("'sub', account", "'the key of another service'"), "ISOLATED"],
    [`if account is distinct from auth.uid() then raise 'no'; end if; ${signed("'sub', account")}`, "ISOLATED"],
    [`if auth.role() is distinct from 'service_role' then raise 'no'; end if; ${signed("'sub', account")}`, "ISOLATED"],
  ])("by a token from: %s", async (body, verdict) => {
    const sql = GUARDED + plpgsql("token(account uuid, given text) returns text", `begin ${body} end`);
    expect([await verdictOn(sql), await verdictOn(sql, "")]).toEqual([verdict, verdict]);
  });

  test.each([
    ["'room', given", "UNKNOWN"],
    ["'theme', given", "ISOLATED"],
  ])("by a token for their own account with %s, where the rule reads the room", async (claim, verdict) => {
    const rule = "body = auth.jwt() ->> 'room'";
    const signer = plpgsql("token(given text) returns text", `begin ${signed(`'sub', auth.uid(), ${claim}`)} end`);
    expect(await verdictOn(notes() + readable(rule) + signer, readers(rule))).toBe(verdict);
  });

  test("by a token whose guard an optional argument skips", async () => {
    const body = `begin if room is not null then raise 'no'; end if; ${signed("'sub', account")} end`;
    expect(await verdictOn(GUARDED + plpgsql("token(account uuid, room int default null) returns text", body))).toBe(
      "UNKNOWN",
    );
  });

  test.each([
    ["split_part(address, '@', 1) = handle", "UNKNOWN"],
    ["address like handle || '@%'", "UNKNOWN"],
    ["address = handle || '@corp.com'", "ISOLATED"],
  ])("by an address that a helper tests with %s", async (matches, verdict) => {
    const helper = plpgsql(
      "is_mine(handle text) returns bool",
      `declare address text := auth.email(); begin return ${matches}; end`,
    );
    expect(await verdictOn(notes() + helper + readable("is_mine(body)"), readers("is_mine(body)"))).toBe(verdict);
  });

  test.each([
    [1, "UNKNOWN"],
    [2, "ISOLATED"],
  ])("by part %i of their address, which a hook makes a claim", async (part, verdict) => {
    const rule = "body = auth.jwt() ->> 'handle'";
    const hook = plpgsql(
      "token_hook(event jsonb) returns jsonb",
      `declare name text := split_part(event -> 'claims' ->> 'email', '@', ${part}); begin
        return jsonb_set(event, '{claims,handle}', to_jsonb(name)); end`,
    );
    expect(await verdictOn(notes() + readable(rule) + hook, readers(rule))).toBe(verdict);
  });

  test.each([
    ["team", "UNKNOWN"],
    ["share_token", "ISOLATED"],
  ])("by a header that is compared with %s", async (column, verdict) => {
    const rule = `${column} = current_setting('request.headers', true)::json ->> 'x-key'`;
    expect(await verdictOn(notes(`${column} text`) + readable(rule), readers(rule))).toBe(verdict);
  });

  test.each([
    ["current_setting('request.headers', true)::json ->> 'x-internal' = 'yes'", "UNKNOWN"],
    ["auth.jwt() -> 'app_metadata' ->> 'internal' = 'yes'", "ISOLATED"],
  ])("by what lifts a lock: %s", async (lifts, verdict) => {
    const guard = plpgsql(
      "guard() returns trigger",
      `begin if (${lifts}) is not true then new.amount := old.amount; end if; return new; end`,
    );
    const sql = `${GUARDED} ${guard} create trigger guard before update on notes for each row execute function guard();`;
    const intent = `[notes]\ntenant = user_id\nlocked = amount unless ${lifts}\n`;
    expect((await resultOn(await load(sql, { platform: "supabase" }), "notes update", intent)).verdict).toBe(verdict);
  });
});
