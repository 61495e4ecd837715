/** A hidden key that picks which public rows come back, however the test is spelled. */
import { describe, expect, test } from "vitest";
import { check } from "../support/engine";
import { ALICE, type Either, lookup, MALLORY, OWN, plpgsql, sibling, sqlFunction, table } from "./trap";

const CONTACTS = `${lookup("people", "id int primary key, name text")}
  ${table("contacts", "user_id uuid not null, person int not null references people")}
  create policy own on contacts for select using (${OWN});`;
const contacts = {
  intent: "[people]\nall = nobody\nselect = public\n[contacts]\ntenant = user_id\n",
  cell: "contacts select",
  seed: `insert into people values (1, 'Ann'), (2, 'Bob'); insert into contacts values (${ALICE}, 2);`,
  attack: `select * from names(${ALICE}) name where name = 'Bob'`,
};
const NAMES = "names(wanted uuid) returns setof text";
const owner = (either: Either): string => `c.user_id = ${either("wanted", "auth.uid()")}`;
/** In a query, OWNED picks whose contacts count, and MATCHES are those of them that name the person `p`. */
const spelled = (code: string, either: Either): string =>
  code.replaceAll("MATCHES", "from contacts c where OWNED and c.person = p.id").replaceAll("OWNED", owner(either));
const FAVOURITES = `${lookup("favourites", "id int, name text")} insert into favourites values (2, 'Bob');`;
const LEFT = "people p left join contacts c on c.person = p.id and OWNED";

describe("In a query", () => {
  const queries: Record<string, string> = {
    "a count on the right": "select name from people p where 0 < (select count(*) MATCHES)",
    "IS NOT FALSE": "select name from people p where exists (select MATCHES) is not false",
    "= TRUE": "select name from people p where exists (select MATCHES) = true",
    "= ALL": `select name from people p where p.id = all (select person from contacts c where OWNED)
      and exists (select from contacts c where OWNED)`,
    NULLIF: "select name from people p, contacts c where OWNED and nullif(p.id, c.person) is null",
    "two bounds": "select name from people p, contacts c where OWNED and p.id >= c.person and c.person >= p.id",
    "a difference of zero": "select name from people p join contacts c on c.person - p.id = 0 where OWNED",
    "an operator's function": "select name from people p join contacts c on int4eq(p.id, c.person) where OWNED",
    "HAVING on a match":
      "select name from people p, contacts c where OWNED group by p.id having bool_or(c.person = p.id)",
    "HAVING on an outer join": `select name from ${LEFT} group by p.id having count(c.person) > 0`,
    "a flag of a subquery":
      "select name from (select name, exists (select MATCHES) as is_known from people p) s where is_known",
    "a negated flag of a subquery":
      "select name from (select name, not exists (select MATCHES) as is_new from people p) s where not is_new",
    "a label of a subquery": `select name from (select name,
      case when exists (select MATCHES) then 'friend' else 'none' end as tie from people p) s where tie <> 'none'`,
    "a count of a subquery":
      "select name from (select name, (select count(*) MATCHES) as n from people p) s where n > 0",
    "an outer join in a subquery": `select name from (select name, c.person from ${LEFT}) s where person is not null`,
    "a lateral count": "select name from people p, lateral (select count(*) as n MATCHES) s where n > 0",
    "a subquery in the FROM of EXISTS": "select name from people p where exists (select from (select MATCHES) s)",
    FILTER: "select string_agg(name, ',') filter (where exists (select MATCHES)) from people p",
    "a CASE": "select case when exists (select MATCHES) then name end from people p",
    "a CASE on an outer join": `select case when c.person is not null then name end from ${LEFT}`,
    "a later arm of a CASE": "select case when not exists (select MATCHES) then null else name end from people p",
    "a window's FILTER":
      "select max(name) filter (where c.person = p.id) over () from people p, contacts c where OWNED",
    "HAVING on the keys":
      "select name from people p, contacts c where OWNED group by p.id, c.person having c.person = p.id",
    "a scalar subquery that returns the outer row": "select (select p.name MATCHES limit 1) from people p",
    "a lateral subquery that returns the outer row":
      "select s.name from people p left join lateral (select p.name MATCHES) s on true",
    "an optional filter": "select name from people p, contacts c where OWNED and p.id = coalesce(c.person, p.id)",
    "INTERSECT in EXISTS":
      "select name from people p where exists (select p.id intersect select person from contacts c where OWNED)",
    "EXCEPT in EXISTS": "select name from people p where exists (select 1 MATCHES except select 2)",
    "RETURNING of an update": "update people p set name = name where exists (select MATCHES) returning name",
    "RETURNING of a delete": `delete from favourites p using contacts c where OWNED and c.person = p.id returning name`,
  };
  for (const [name, query] of Object.entries(queries))
    sibling(name, {
      ...contacts,
      schema: (either) =>
        CONTACTS + (query.includes("favourites") ? FAVOURITES : "") + sqlFunction(NAMES, spelled(query, either)),
      undecided: query.includes(" over ") ? "leak" : undefined,
    });

  sibling("a flag that the caller filters on", {
    ...contacts,
    schema: (either) =>
      CONTACTS +
      sqlFunction(
        "names(wanted uuid) returns table (name text, is_known boolean)",
        spelled("select name, exists (select MATCHES) from people p", either),
      ),
    attack: `select * from names(${ALICE}) where is_known`,
  });
  sibling("a label that the caller filters on", {
    ...contacts,
    schema: (either) =>
      CONTACTS +
      sqlFunction(
        "names(wanted uuid) returns table (name text, tie text)",
        spelled("select name, case when exists (select MATCHES) then 'friend' else 'none' end from people p", either),
      ),
    attack: `select * from names(${ALICE}) where tie = 'friend'`,
  });
  for (const [name, query] of Object.entries({
    "an object": "select jsonb_agg(jsonb_build_object('name', name, 'known', exists (select MATCHES))) from people p",
    "a row as JSON": "select jsonb_agg(s) from (select name, exists (select MATCHES) as known from people p) s",
  }))
    sibling(`a flag inside ${name}`, {
      ...contacts,
      schema: (either) => CONTACTS + sqlFunction("names(wanted uuid) returns jsonb", spelled(query, either)),
      attack: `select where names(${ALICE}) @> '[{"name": "Bob", "known": true}]'`,
      undecided: "leak",
    });
  test("a count that is shown, and the rows that have no match or few, are not reads", async () => {
    const app = `${CONTACTS} create view counted as select name, (select count(*) from contacts c where c.person = p.id) as n from people p;
      create view rare as select * from counted where n < 3;
      ${plpgsql("knows(who int) returns boolean", "declare n int; begin select count(*) into n from contacts where person = who; return n > 0; end")}
      create view strangers as select name from people where not knows(id);
      create view flagged as select name from (select name, exists (select from contacts where person = id) as k from people) s where not k;
      create view unknown as select name from people p where not exists (select from contacts c where c.person = p.id);`;
    expect((await check(app, contacts.intent))[contacts.cell]).toBe("ISOLATED");
  });
});

describe("In a loop", () => {
  const each = (body: string): string => `for p in select * from people loop ${body} end loop;`;
  const loops: Record<string, string> = {
    CONTINUE: each("continue when not exists (select MATCHES); return next p.name;"),
    ELSE: each("if not exists (select MATCHES) then null; else return next p.name; end if;"),
    FOUND: each("perform MATCHES; if found then return next p.name; end if;"),
    "a stored count": each("select count(*) into n MATCHES; if n > 0 then return next p.name; end if;"),
    "RETURN QUERY": each("return query select p.name MATCHES;"),
    "SELECT INTO": each("select p.name into kept MATCHES; return next kept;"),
    "an inner loop": each("for n in select 1 MATCHES loop return next p.name; end loop;"),
    "a flag of the loop's row": `for r in select name, exists (select MATCHES) as is_known from people p loop
      if r.is_known then return next r.name; end if; end loop;`,
    "a negated flag of the loop's row": `for r in select name, not exists (select MATCHES) as is_new from people p loop
      if not r.is_new then return next r.name; end if; end loop;`,
    "a negated flag that is stored": each(
      "declare new_one boolean; begin select not exists (select MATCHES) into new_one; if not new_one then return next p.name; end if; end;",
    ),
    "a list of constants": `foreach n in array array[1, 2] loop if exists (select from contacts c where OWNED and c.person = n)
      then return query select name from people where id = n; end if; end loop;`,
    "a name that is stored before the test": each(
      "kept := p.name; if exists (select MATCHES) then return next kept; end if;",
    ),
    "a key that is stored before the test": each(
      "n := p.id; if exists (select from contacts c where OWNED and c.person = n) then return next p.name; end if;",
    ),
    "one variable for each column": `for n, kept in select id, name from people loop
      if exists (select from contacts c where OWNED and c.person = n) then return next kept; end if; end loop;`,
    "a row that is looked up by the loop's key": `declare p people; begin for n in select id from people loop
      select * into p from people where id = n; if exists (select MATCHES) then return next p.name; end if; end loop; end;`,
    "a flag that is computed from a count": each(
      "declare known boolean; begin select count(*) into n MATCHES; known := n > 0; if known then return next p.name; end if; end;",
    ),
    ROW_COUNT: each("delete MATCHES; get diagnostics n = row_count; if n > 0 then return next p.name; end if;"),
    STRICT: each("begin select 1 into strict n MATCHES; return next p.name; exception when no_data_found then end;"),
    EXIT: `${each("kept := p.name; exit when exists (select MATCHES); kept := null;")} return next kept;`,
    WHILE: `while n < 9 loop n := n + 1; if exists (select from contacts c where OWNED and c.person = n) then
      return query select name from people where id = n; end if; end loop;`,
  };
  for (const [name, loop] of Object.entries(loops))
    sibling(name, {
      ...contacts,
      schema: (either) =>
        CONTACTS +
        plpgsql(
          NAMES,
          `declare ${loop.includes("for p ") ? "p people" : "r record"}; kept text; n int := 0; begin ${spelled(loop, either)} end`,
        ),
      undecided: ["CONTINUE", "EXIT", "STRICT"].includes(name) ? "leak" : undefined,
    });
});

for (const write of [
  "insert into feed select p.name MATCHES",
  `update feed set name = p.name where ${OWN} and exists (select MATCHES)`,
])
  sibling(`in a loop: ${write}`, {
    ...contacts,
    schema: (either) => `${CONTACTS} ${table("feed", "name text, user_id uuid default auth.uid()")}
      create policy own on feed for select using (${OWN});
      ${plpgsql("post(wanted uuid) returns void", spelled(`declare p people; begin for p in select * from people loop ${write}; end loop; end`, either))}`,
    seed: `${contacts.seed} insert into feed values ('', ${MALLORY});`,
    attack: [`select post(${ALICE})`, "select from feed where name = 'Bob'"],
  });

describe("In a helper", () => {
  const KNOWS = "private.knows(wanted uuid, who int) returns";
  const KNOWN = "from contacts c where OWNED and c.person = who";
  const FILTERED = "select name from people p where private.knows(wanted, p.id)";
  const yesOrNo = (code: string): string => plpgsql(`${KNOWS} boolean`, code);
  const helpers: Record<string, [helper: string, query?: string]> = {
    "that says no": [
      sqlFunction(`${KNOWS} boolean`, `select not exists (select ${KNOWN})`),
      "select name from people p where not private.knows(wanted, p.id)",
    ],
    "that compares what it has stored": [
      yesOrNo("declare got int; begin select person into got from contacts c where OWNED; return got = who; end"),
    ],
    "that renames its argument": [
      yesOrNo("declare it int := who; begin return exists (select from contacts c where OWNED and c.person = it); end"),
    ],
    "that looks its argument up first": [
      yesOrNo(`declare it int; begin select id into it from people where id = who;
        return exists (select from contacts c where OWNED and c.person = it); end`),
    ],
    "that searches in a loop": [
      yesOrNo(`declare r record; begin for r in select * from contacts c where OWNED loop
        if r.person = who then return true; end if; end loop; return false; end`),
    ],
    "that leaves early where another finds none": [
      sqlFunction("private.has(wanted uuid, who int) returns boolean", `select exists (select ${KNOWN})`) +
        yesOrNo("begin if not private.has(wanted, who) then return false; end if; return true; end"),
    ],
    "that says whether its count is zero": [
      yesOrNo(`declare n int; begin select count(*) into n ${KNOWN}; return n = 0; end`),
      "select name from people p where not private.knows(wanted, p.id)",
    ],
    "that is called in FROM": [
      sqlFunction(`${KNOWS} boolean`, `select exists (select ${KNOWN})`),
      "select name from people p, private.knows(wanted, p.id) as known where known",
    ],
    "that gives a label": [
      plpgsql(`${KNOWS} text`, `begin if exists (select ${KNOWN}) then return 'friend'; end if; return 'none'; end`),
      "select name from people p where private.knows(wanted, p.id) <> 'none'",
    ],
    "that returns rows, in a lateral join": [
      sqlFunction(`${KNOWS} setof int`, `select 1 ${KNOWN}`),
      "select name from people p, private.knows(wanted, p.id)",
    ],
    "that returns rows, in EXISTS": [
      sqlFunction(`${KNOWS} setof int`, `select 1 ${KNOWN}`),
      "select name from people p where exists (select from private.knows(wanted, p.id))",
    ],
    "that returns a flag with each row": [
      sqlFunction(
        "private.flagged(wanted uuid) returns table (name text, is_known boolean)",
        "select name, exists (select MATCHES) from people p",
      ),
      "select name from private.flagged(wanted) where is_known",
    ],
  };
  for (const [name, [helper, query = FILTERED]] of Object.entries(helpers))
    sibling(name, {
      ...contacts,
      schema: (either) => `${CONTACTS} create schema private; ${spelled(helper, either)} ${sqlFunction(NAMES, query)}`,
    });
});

sibling("a match in a helper that is not modelled", {
  ...contacts,
  schema: (either) => `${CONTACTS} create schema private;
    ${plpgsql(
      "private.knows(wanted uuid, who int) returns boolean",
      `declare rows cursor for select from ${either("contacts where user_id = wanted and person", "people where id + 9")} = who;
      r record; begin open rows; fetch rows into r; close rows; return found; end`,
    )}
    ${sqlFunction(NAMES, "select name from people p where private.knows(wanted, p.id)")}`,
  undecided: "leak",
});

sibling("a name that a hidden key looks up, in a row of which the intent shows a part", {
  schema: (either) => `${CONTACTS} alter table contacts add id int;
    create view listed as select c.id, ${either("p.name", "'' as name")} from contacts c left join people p on p.id = c.person;`,
  ...contacts,
  intent: `${contacts.intent}visible = id to public\n`,
  attack: "select from listed where name = 'Bob'",
});

sibling("a row that a link's token opens, or that is asked for without one", {
  ...contacts,
  schema: (either) => `${CONTACTS} alter table contacts add token text;
    ${sqlFunction(
      "names(wanted uuid, link text default null) returns setof text",
      `select name from people p join contacts c on c.person = p.id where c.token = link or ${owner(either)}`,
    )}`,
});

sibling("the other user in a row that names the caller, and that a policy consults", {
  schema: (either) => `${lookup("profiles", "id uuid primary key references auth.users, name text")}
    ${table("blocks", "blocker uuid not null references profiles, blocked uuid not null references profiles")}
    create policy own on blocks for select using (blocker = auth.uid());
    ${table("posts", "author uuid")}
    create policy unblocked on posts for select using (author not in (select blocked from blocks));
    ${sqlFunction(
      "names() returns setof text",
      `select name from profiles p, blocks b where (b.blocker, b.blocked) = ${either("(p.id, auth.uid())", "(auth.uid(), p.id)")}`,
    )}`,
  intent: "[profiles]\nall = nobody\nselect = public\n[blocks]\nall = blocker = auth.uid()\n",
  cell: "blocks select",
  seed: `insert into auth.users (id) values (${ALICE}), (${MALLORY});
    insert into profiles values (${ALICE}, 'Alice'), (${MALLORY}, 'Mallory'); insert into blocks values (${ALICE}, ${MALLORY});`,
  attack: "select from names() name where name = 'Alice'",
});

describe("A row's value or NULL", () => {
  sibling("from a helper", {
    ...contacts,
    schema: (either) => `${CONTACTS} create schema private;
      ${plpgsql("private.shown(p people, wanted uuid) returns text", spelled("begin if exists (select MATCHES) then return p.name; end if; return null; end", either))}
      ${sqlFunction(NAMES, "select private.shown(p, wanted) from people p")}`,
  });
  const looping = (signature: string, statement: string, either: Either): string =>
    CONTACTS +
    plpgsql(
      signature,
      spelled(
        `declare p people; begin for p in select * from people loop is_known := exists (select MATCHES); ${statement} end loop; end`,
        either,
      ),
    );
  const FLAGGED = "names(wanted uuid) returns table (name text, is_known boolean)";
  sibling("from a loop, beside a flag that it sets", {
    ...contacts,
    attack: `select from names(${ALICE}) where is_known and name = 'Bob'`,
    undecided: "leak",
    schema: (either) => looping(FLAGGED, "name := p.name; return next;", either),
  });
  sibling("from a loop, by a CASE on such a flag", {
    ...contacts,
    schema: (either) =>
      looping(NAMES, "return next case when is_known then p.name end;", either).replace(
        "declare",
        "declare is_known boolean;",
      ),
  });
  sibling("from a loop that gathers them in a variable", {
    ...contacts,
    schema: (either) =>
      looping(NAMES, "seen := seen || case when is_known then p.name else '' end;", either)
        .replace("declare", "declare is_known boolean; seen text := '';")
        .replace("end loop;", "end loop; return next seen;"),
  });
  sibling("from a helper that looks the row up", {
    ...contacts,
    schema: (either) => `${CONTACTS} create schema private;
      ${plpgsql("private.shown(given int, wanted uuid) returns text", `begin if exists (select from contacts c where ${owner(either)} and person = given) then return (select name from people where id = given); end if; return null; end`)}
      ${sqlFunction(NAMES, "select private.shown(id, wanted) from people")}`,
  });
});
