/** Arithmetic, counts, and loops whose every iteration matters. */
import { describe, expect, test } from "vitest";
import { analyse, findingOn } from "../support/engine";
import { ALICE, DEFINER, MALLORY, note, notes, OWN, OWNER_ONLY, readable, readers, table, trap } from "./trap";

const plpgsql = (signature: string, body: string): string =>
  `create function ${signature} language plpgsql ${DEFINER} as $$ ${body} $$;`;

describe("Arithmetic", () => {
  trap("a spent amount that may be negative", {
    schema: (either) => `${notes("balance int not null")}
      ${plpgsql(
        "spend(amount int) returns void",
        `begin if ${either("amount = 0", "amount < 1")} then raise 'no'; end if;
        update notes set balance = balance - 2 * amount where ${OWN} and balance >= 2 * amount; end`,
      )}`,
    intent: `${OWNER_ONLY}update = old.${OWN} and new.balance < old.balance and new.balance >= 0\n`,
    cell: "notes update",
    seed: note({ user_id: MALLORY, balance: 5 }),
    attack: "select spend(-1)",
    harm: "select balance > 5 from notes",
  });
  trap("a quota that is off by one", {
    schema: (either) =>
      notes("used int not null", "quota int not null") + readable(`used ${either("-", "+")} 1 <= quota`),
    intent: readers("used < quota"),
    seed: note({ used: 3, quota: 3 }),
  });
  trap("a numeric lies between two integers", {
    schema: (either) =>
      notes(`score ${either("numeric", "int")}`, "floor int") + readable("score > floor and score < floor + 1"),
    seed: note({ score: 1.5, floor: 1 }),
  });
  trap("NaN is not less than itself plus one", {
    schema: (either) => notes(`score ${either("numeric", "int")}`) + readable("score + 1 <= score"),
    seed: `${note()} do $$ begin update notes set score = 'NaN'; exception when others then null; end $$;`,
    undecided: "leak",
  });
});

describe("Counts", () => {
  const members = (
    allowed: string,
  ): string => `${table("members", "team int, user_id uuid, primary key (team, user_id)")}
    ${plpgsql(
      "remove(t int, who uuid) returns void",
      `begin if (select count(*) from members where team = t) ${allowed} then
        delete from members where team = t and user_id = who; end if; end`,
    )}`;
  trap("a last-owner guard that anyone gets past", {
    schema: (either) => members(either("> 1", "> 1 and who = auth.uid()")),
    intent: "[members]\ntenant = user_id\n",
    cell: "members delete",
    seed: `insert into members values (1, ${ALICE}), (1, truth.id('bob'));`,
    attack: `select remove(1, ${ALICE})`,
    harm: "select count(*) = 1 from members",
  });
  trap("a last-owner guard that is off by one", {
    schema: (either) => members(`- 1 ${either(">=", ">")} 0`),
    intent: `[members]\nall = nobody\ndelete = exists (select from members m where m.team = members.team and m.user_id <> members.user_id)\n`,
    cell: "members delete",
    seed: `insert into members values (1, ${ALICE});`,
    attack: `select remove(1, ${ALICE})`,
    harm: "select count(*) = 0 from members",
  });
});

describe("Loops", () => {
  const differs = (operator: string, column: string): string =>
    `if to_jsonb(new) ${operator} ${column} is distinct from to_jsonb(old) ${operator} ${column} then raise 'no'; end if;`;
  const loops = {
    "FOREACH over trigger arguments": `foreach name in array tg_argv loop ${differs("->>", "name")} end loop;`,
    "a range over trigger arguments": `for i in 0 .. tg_nargs - 1 loop ${differs("->", "tg_argv[i]")} end loop;`,
  };
  for (const [name, loop] of Object.entries(loops)) {
    trap(name, {
      schema: (either) => `${notes("is_pinned boolean not null default false")}
        create policy own on notes to authenticated using (${OWN});
        ${plpgsql("guard() returns trigger", `declare name text; begin ${loop} return new; end`)}
        create trigger guard before update on notes for each row execute function guard('id', ${either("'body'", "'is_pinned'")});`,
      intent: `${OWNER_ONLY}fixed = is_pinned\n`,
      cell: "notes update",
      seed: note({ user_id: MALLORY }),
      attack: "update notes set is_pinned = true",
    });
  }
  trap("a check of each element, which may stop at the first", {
    schema: (either) =>
      `${notes()} ${plpgsql(
        "fetch_all(ids int[]) returns setof notes",
        `declare one int; begin
        foreach one in array ids loop
          if not exists (select from notes where id = one and ${OWN}) then raise 'no'; end if; ${either("exit;", "")}
        end loop;
        return query select * from notes where id = any (ids);
      end`,
      )}`,
    seed: note() + note({ id: 2, user_id: MALLORY }),
    attack: "select * from fetch_all('{2, 1}') where id = 1",
    undecided: "leak",
  });
});

describe("A WITH clause that writes", () => {
  trap("an update, and an insert into the same table if it found no row", {
    schema: (either) =>
      `${notes()} ${plpgsql(
        "save(wanted int, words text) returns void",
        `begin
        with changed as (update notes set body = words where id = wanted and ${either("true", OWN)} returning id)
        insert into notes select wanted, auth.uid(), words where not exists (select from changed);
      end`,
      )}`,
    cell: "notes update",
    attack: "select save(1, 'mine')",
    harm: "select body = 'mine' from notes",
  });
});

describe("Records", () => {
  trap("a field that the row lacks is never set", {
    schema: (either) => `${notes()} create policy own on notes for insert with check (true);
      ${plpgsql(
        "stamp() returns trigger",
        `begin
          new.user_id := auth.uid();
          begin new.${either("user_id", "editor")} := new.body::uuid; exception when others then null; end;
          return new;
        end`,
      )}
      create trigger stamp before insert on notes for each row execute function stamp();`,
    cell: "notes insert",
    seed: "",
    attack: `insert into notes values (2, ${MALLORY}, ${ALICE})`,
    harm: `select user_id = ${ALICE} from notes`,
  });
  trap("a handler sees the fields that were set before the failure, and only those changed", {
    schema: (either) => `${notes("editor uuid")} create policy own on notes for insert with check (true);
      ${plpgsql(
        "stamp() returns trigger",
        `begin
          if new.user_id is distinct from auth.uid() then raise 'no'; end if;
          begin new.${either("user_id", "editor")} := new.editor; raise 'skip'; exception when others then null; end;
          return new;
        end`,
      )}
      create trigger stamp before insert on notes for each row execute function stamp();`,
    cell: "notes insert",
    seed: "",
    attack: `insert into notes values (2, ${MALLORY}, '', ${ALICE})`,
    harm: `select user_id = ${ALICE} from notes`,
    undecided: "leak",
  });
});

describe("Values that a replay must find", () => {
  trap("texts that match patterns", {
    schema: (either) => String.raw`create domain words as text check (value ~ '^\S+( \S+)*$' and length(value) <= 4);
      ${notes(
        "title words not null",
        String.raw`doi text not null check (doi ~ '^10(\.\w+)+/\S+$')`,
        String.raw`code text not null check (code ~ '(?i)\A[a-f]+\d\Z' and length(code) > 12)`,
        "schema_name text not null check (to_regnamespace(schema_name) is not null)",
      )} ${readable(either("true", OWN))}`,
    seed: note({ title: "'a'", doi: "'10.1/a'", code: "'aaaaaaaaaaaa1'", schema_name: "'public'" }),
  });
  trap("a column that the app's own function generates", {
    schema: (either) => `create function handle(int) returns text language sql immutable return 'note-' || $1;
      ${notes("handle text generated always as (handle(id)) stored")}
      ${plpgsql("remove(wanted text) returns void", `begin delete from notes where handle = wanted and ${either("true", OWN)}; end`)}`,
    cell: "notes delete",
    attack: "select remove('note-1')",
    harm: "select count(*) = 0 from notes",
  });
});

describe("The platform", () => {
  test("a replay's token has not expired", async () => {
    const fresh = "to_timestamp((auth.jwt() ->> 'exp')::float8) > now()";
    const hidden = `(select count(*) from jsonb_object_keys(auth.jwt()) key where key = 'session_id') >= 0 and ${fresh}`;
    const finding = findingOn(
      await analyse(notes() + readable(`auth.uid() is not null and ${hidden}`), OWNER_ONLY),
      "notes select",
    );
    expect(finding).toMatchObject({ verdict: "VULNERABLE", reproduction: expect.stringContaining('"session_id"') });
  });

  test.each([
    ["", true],
    ["where true", false],
  ])("safeupdate is minded in a function's `delete %s`", async (filter, isRefused) => {
    const report = await analyse(
      notes() + plpgsql("wipe() returns void", `begin delete from notes ${filter}; end`),
      OWNER_ONLY,
    );
    expect(findingOn(report, "notes delete").detail.includes("refuses a write with no filter")).toBe(isRefused);
  });
});
