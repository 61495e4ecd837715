/** Apps in which the attacker may gain access to Alice's note, in several steps or by a claim. */

import { type AppBuilder, OWN } from "./app";

const ME = "truth.id('mallory')";

function isMember(org: string, also = "true"): string {
  return `exists (select from members m where m.org = ${org} and m.${OWN} and ${also})`;
}

/** The members of Alice's organisation may read her note, and nobody has asked the attacker in. */
export function addChain(app: AppBuilder): void {
  const { dice } = app;
  app.table(
    "members",
    "org int not null, user_id uuid not null, stage int not null default 2, primary key (org, user_id)",
    `for select using (${OWN})`,
  );
  app.policy("notes", `for select using (${isMember("notes.org", "m.stage = 2")})`);
  app.intent.push(`select = owner or ${isMember("notes.org")}`, "[members]", "tenant = user_id");
  app.rows.push(`insert into members values (1, truth.id('alice')), (2, ${ME});`);
  const mayInvite = (table: string): string => app.guard(isMember(`${table}.org`), "true", `${table}.org > 0`);

  /** Whoever has a row in `from` may add themselves to `to`, and the intent says so. */
  const admit = (from: string, to: string): void => {
    const rule = `${OWN} and exists (select from ${from} i where i.org = ${to}.org and i.${OWN})`;
    app.policy(to, `for insert with check (${rule})`);
    app.intent.push(`insert = ${rule}`);
    app.write(`insert into ${to} (org, user_id) values (1, ${ME})`);
  };
  const addTickets = (name: string): void =>
    app.table(name, "org int not null, user_id uuid not null", `for select using (${OWN})`);

  app.choose({
    invitation() {
      addTickets("invites");
      admit("invites", "members");
      app.choose({
        "to oneself"() {
          app.policy("invites", `for insert with check (${mayInvite("invites")})`);
          app.write(`insert into invites values (1, ${ME})`);
        },
        "from a second account"() {
          app.policy("invites", `for insert with check (user_id <> auth.uid() and ${mayInvite("invites")})`);
          app.write(`insert into invites values (1, ${ME})`, "eve");
        },
        redirected() {
          app.policy("invites", `for update using (${OWN}) with check (${OWN} and ${mayInvite("invites")})`);
          app.rows.push(`insert into invites values (2, ${ME});`);
          app.write("update invites set org = 1");
        },
        "by a voucher"() {
          addTickets("vouchers");
          app.intent.push("[invites]", "tenant = user_id");
          admit("vouchers", "invites");
          app.policy("vouchers", `for insert with check (${mayInvite("vouchers")})`);
          app.write(`insert into vouchers values (1, ${ME})`);
        },
      });
    },
    "granted by a write"() {
      app.table("requests", "org int not null", `for insert with check (${mayInvite("requests")})`);
      const org = dice.pick(["new.org", "1"]);
      const condition = org === "1" ? app.guard("new.org = 1", "true") : "true";
      app.onWrite("requests", "insert", `insert into members select ${org}, auth.uid() where ${condition}`);
      for (const asked of [1, 2]) app.write(`insert into requests values (${asked})`);
    },
    "granted by a second account"() {
      app.policy("members", `for insert with check (user_id <> auth.uid() and ${mayInvite("members")})`);
      app.write(`insert into members values (1, ${ME})`, "eve");
    },
    "joined and then activated"() {
      const first = dice.pick([0, 1]);
      app.policy("members", `for insert with check (${OWN} and stage = ${first})`);
      const limit = app.guard("0", "2");
      app.plpgsql(
        "advance() returns void",
        `begin update members set stage = case stage when 0 then 1 else 2 end where ${OWN} and stage < ${limit}; end`,
      );
      app.write(`insert into members values (1, ${ME}, ${first})`);
      app.write("select advance()");
    },
    "gained and dropped"() {
      app.schema.push("create schema private;", "grant usage on schema private to authenticated;");
      app.plpgsql("private.enter(o int) returns void", "begin insert into members values (o, auth.uid()); end");
      app.plpgsql("private.leave(o int) returns void", `begin delete from members where org = o and ${OWN}; end`);
      app.plpgsql(
        "visit(o int) returns text",
        `declare seen text; begin if not ${app.guard(isMember("o"), "true")} then return null; end if;
          perform private.enter(o); select max(body) into seen from notes where org = o; perform private.leave(o);
          return seen; end`,
        "set search_path = public",
      );
      app.write("select visit(1)");
    },
  });
}

/** A claim makes an admin, who may read every note. The attacker starts without it. */
export function addClaim(app: AppBuilder): void {
  const isAdmin = "auth.jwt() -> 'app_metadata' ->> 'role' = 'admin'";
  app.policy("notes", `for select using (${isAdmin})`);
  app.intent.push(`select = owner or ${isAdmin}`);
  const metadata = (role: string): string => `jsonb_build_object('role', ${app.guard("'user'", role)})`;
  app.choose({
    "set by a function"() {
      app.plpgsql(
        "set_role(wanted text) returns void",
        `begin update auth.users set raw_app_meta_data = ${metadata("wanted")} where id = auth.uid(); end`,
      );
      app.write("select set_role('admin')");
    },
    "copied from a profile"() {
      app.table("profiles", "user_id uuid primary key, role text", `using (${OWN})`);
      const statement = `update auth.users set raw_app_meta_data = ${metadata("new.role")} where id = new.user_id`;
      app.onWrite("profiles", "insert", statement);
      app.write(`insert into profiles values (${ME}, 'admin')`);
    },
    "copied from user_metadata"() {
      app.plpgsql(
        "promote() returns trigger",
        `begin new.raw_app_meta_data := ${metadata("new.raw_user_meta_data ->> 'role'")}; return new; end`,
      );
      app.schema.push("create trigger promote before update on auth.users for each row execute function promote();");
      const sql = `update auth.users set raw_user_meta_data = '{"role": "admin"}' where id = auth.uid()`;
      app.writes.push({ actor: "mallory", sql, byPlatform: true });
    },
  });
}
