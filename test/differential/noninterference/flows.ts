/** Apps in which a value may get from Alice's note to the attacker, who never has access to the note itself. */

import { type AppBuilder, DEFINER, OWN } from "./app";
import { ownNotes, secretOf, secretQuery } from "./queries";

/** A view or a function gives the value in its result or in an error. */
export function addAnswer(app: AppBuilder): void {
  const call = (returns: string, body: string): void => {
    app.plpgsql(`peek() returns ${returns}`, body);
    app.read("select * from peek()");
  };
  const withValue = (rest: string): void =>
    call("text", `declare got text; begin select max(q.v) into got from (${secretQuery(app)}) q; ${rest} end`);
  app.choose({
    view() {
      app.view("shown", secretQuery(app));
      app.read("select * from shown");
    },
    "SQL function"() {
      app.schema.push(
        `create function peek() returns setof text language sql ${DEFINER} as $$ ${secretQuery(app)} $$;`,
      );
      app.read("select * from peek()");
    },
    "RETURN QUERY": () => call("setof text", `begin return query ${secretQuery(app)}; end`),
    RAISE: () => withValue(`raise exception ${app.dice.pick(["'no: %', got", "'no' using hint = concat(got)"])};`),
    SQLERRM: () => withValue("begin raise exception 'no: %', got; exception when others then return sqlerrm; end;"),
    loop: () =>
      call(
        "setof text",
        `declare r notes; previous text; begin for r in select * from notes n where ${ownNotes(app)} order by id loop
          if r.${OWN} then return next previous; end if; previous := ${secretOf(app, "r")}; end loop; end`,
      ),
    "materialized view"() {
      app.schema.push(
        `create materialized view kept as select n.user_id, ${secretOf(app, "n")} as v from notes n where n.${OWN};`,
        "revoke all on kept from anon, authenticated;",
      );
      app.view("shown", `select v from kept where ${app.guard(OWN, "true")}`);
      app.plpgsql("renew() returns void", "begin refresh materialized view kept; end");
      app.write("select renew()", "alice");
      app.read("select * from shown");
    },
  });
}

function addPins(app: AppBuilder): void {
  app.table("pins", "user_id uuid not null default auth.uid(), note int", `using (${OWN})`);
  app.intent.push("[pins]", "tenant = user_id");
  app.rows.push("insert into pins values (truth.id('mallory'), null);");
}

/** A write through a view returns the value, or changes the note. */
export function addWritableView(app: AppBuilder): void {
  const own = ownNotes(app);
  const edit = `update notes n set body = new.body where n.id = new.id and ${own}`;
  const addInbox = (): void => app.view("inbox", "select 1 as id, ''::text as body", "select, insert, update");
  app.choose({
    "computed column"() {
      addPins(app);
      const value = `(select ${secretOf(app, "n")} from notes n where n.id = pins.note and ${own})`;
      const command = app.dice.pick(["insert", "update"]);
      app.view("pinned", `select note, ${value} as v from pins where ${OWN} and note is null`, `select, ${command}`);
      app.write(
        `${command === "insert" ? "insert into pinned (note) values (1)" : "update pinned set note = 1"} returning v`,
      );
    },
    "INSTEAD OF trigger"() {
      addInbox();
      const action = app.dice.pick([edit, `select max(q.v) into new.body from (${secretQuery(app)}) q`]);
      app.plpgsql("receive() returns trigger", `begin ${action}; return new; end`);
      app.schema.push("create trigger receive instead of insert on inbox for each row execute function receive();");
      app.write("insert into inbox values (1, 'changed') returning body");
    },
    "INSTEAD rule"() {
      addInbox();
      const action = app.dice.pick([edit, `update notes n set org = n.org where n.id = new.id and ${own}`]);
      app.schema.push(`create rule receive as on update to inbox do instead ${action} returning n.id, n.body;`);
      app.write("update inbox set body = 'changed' returning body");
    },
    "updatable view"() {
      app.view("mine", `select * from notes n where ${own}`, "update");
      app.write("update mine set body = 'changed'");
    },
  });
}

/** The table `box` holds copies. The user whom a copy names gets it by zero or more further steps. */
function addBox(app: AppBuilder, isForOwner: string): void {
  const columns = "user_id uuid, v text, stage int not null default 0";
  const step = (name: string, statement: string): void => {
    app.plpgsql(`${name}() returns void`, `begin ${statement}; end`);
    app.write(`select ${name}()`);
  };
  const read = (relation: string): void => {
    for (const actor of ["mallory", "eve"] as const) app.read(`select v from ${relation}`, actor);
  };
  app.choose({
    "read by a policy"() {
      app.table("box", columns, `for select using (${isForOwner})`);
      read("box");
    },
    "read by a view"() {
      app.table("box", columns);
      app.view("opened", `select v from box where ${isForOwner}`);
      read("opened");
    },
    "published later"() {
      app.table("box", columns, `for select using (stage = 1 and ${isForOwner})`);
      step("publish", `update box set stage = 1 where ${isForOwner}`);
      read("box");
    },
    "copied again"() {
      app.table("box", columns);
      app.table("shelf", columns, `for select using (${OWN})`);
      step("shelve", `insert into shelf select auth.uid(), v from box where ${isForOwner}`);
      read("shelf");
    },
  });
}

/** The attacker's own step stores the value. */
export function addAttackersCopy(app: AppBuilder): void {
  addBox(app, OWN);
  const copy = (to: string): string => `insert into box select ${to}, q.v from (${secretQuery(app)}) q`;
  app.choose({
    call() {
      app.plpgsql("take() returns void", `begin ${copy("auth.uid()")}; end`);
      app.write("select take()");
    },
    "second account"() {
      app.plpgsql("take(other uuid) returns void", `begin ${copy("nullif(other, auth.uid())")}; end`);
      app.write("select take(truth.id('mallory'))", "eve");
    },
    write() {
      addPins(app);
      const [command, statement] = app.dice.pick([
        ["insert", "insert into pins (note) values (1)"],
        ["update", "update pins set note = 1"],
        ["delete", "delete from pins"],
      ] as const);
      app.onWrite("pins", command, copy("auth.uid()"));
      app.write(statement);
    },
  });
}

/** Alice's own write stores the value. */
export function addOwnersCopy(app: AppBuilder): void {
  addBox(app, app.guard(OWN, "true", "user_id is not null"));
  const [command, row, statement] = app.dice.pick([
    ["insert", "new", "insert into notes select 3, user_id, org, person, body from notes where id = 1"],
    ["update", "new", "update notes set org = org where id = 1"],
    ["update", "old", "update notes set body = 'wiped', person = 3 where id = 1"],
    ["delete", "old", "delete from notes where id = 1"],
  ] as const);
  app.onWrite("notes", command, `insert into box values (${row}.user_id, ${secretOf(app, row, false)})`);
  app.write(statement, "alice");
}
