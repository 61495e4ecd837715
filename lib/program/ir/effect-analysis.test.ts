import { beforeAll, expect, test } from "vitest";
import { lowered } from "../../../test/support/ir";
import { EffectAnalysis } from "./effect-analysis";
import { directEffectsOf } from "./effect-summary";

const SCHEMA = `
set check_function_bodies = off;
create table log (line text);
create table secrets (id int);
create function noisy() returns boolean language sql as 'insert into log select null from secrets returning true';

create function ping() returns void language sql as 'select pong() from log';
create function pong() returns void language sql as 'select ping() from secrets';

create view shown as select id from secrets;
create view shown_again as select id from shown;

create table parts (k int, v int) partition by list (k);
create table one (v int, k int);
alter table parts attach partition one for values in (1);
create table two partition of parts for values in (2);
create function audit() returns trigger language plpgsql as 'begin insert into log values (tg_op); return null; end';
create trigger arrived after insert on two for each row execute function audit();
create function set_v() returns void language sql as 'update parts set v = 1';
create function set_k() returns void language sql as 'update parts set k = 2';

create table docs (title text, body text, edited date, size int generated always as (length(title)) stored);
create function touch() returns trigger language plpgsql as 'begin new.edited := now(); return new; end';
create trigger touch before update on docs for each row execute function touch();
create trigger rewritten after update of body on docs for each row execute function audit();
create trigger off after delete on docs for each row execute function audit();
alter table docs disable trigger off;
create function retitle() returns void language sql as 'update docs set title = null';

create table parents (id int primary key);
create table kids (id int primary key, parent int references parents on delete cascade on update cascade);
create table toys (kid int references kids on delete set null, name text);

create table owners (id int primary key);
create table pets (owner int not null references owners on delete set null);
create table strays (owner int not null references owners on delete set null);
create function adopt() returns trigger language plpgsql as 'begin new.owner := 0; return new; end';
create trigger adopt before update on strays for each row execute function adopt();

create table defaulted (ok boolean default noisy());
create table ruled (id int);
create rule remember as on delete to ruled do also insert into log values ('gone');
create table guarded (id int);
create policy p on guarded using (noisy());
create function peek() returns void language sql as 'select from guarded';
create domain loud as int check (noisy());
create function casts() returns void language sql as 'select 1::loud';

create function impersonate() returns void language sql as $$ select set_config('request.jwt.claims', '{}', true) $$;
create function built(a text) returns void language sql as $$ select set_config('app.' || a, '', true) $$;
create function chosen(a text) returns void language sql as $$ select set_config(a, '', true) $$;
create function tune() returns void language sql as $$ select set_config('work_mem', '1MB', true) $$;
create function indirect() returns void language sql as 'select impersonate()';
`;

let schema: Awaited<ReturnType<typeof lowered>>;
let effects: EffectAnalysis;
beforeAll(async () => {
  schema = await lowered(SCHEMA);
  effects = new EffectAnalysis(schema.catalog, schema.program);
});

test("direct effects exclude those of callees", () => {
  expect(schema.printer().summary(directEffectsOf(schema.catalog, schema.body("ping").statements))).toBe(
    "call pong, read log",
  );
});

test.each([
  ["ping", "call ping, call pong, read log, read secrets"],
  ["pong", "call ping, call pong, read log, read secrets"],
  ["set_v", "call set_v, update one(v), update parts(v), update two(v)"],
  ["set_k", "call set_k, insert log, update one(k), update parts(k), update two(k)"],
  ["retitle", "call retitle, update docs(title,edited,size)"],
  ["peek", "call peek, insert log, read guarded"],
  ["casts", "call casts, call noisy, insert log, read secrets"],
  ["indirect", "call impersonate, call indirect, session"],
  ["built", "call built, session"],
  ["chosen", "anything, call chosen, session"],
  ["tune", "call tune"],
])("calling %s", (name, expected) => {
  expect(schema.printer().summary(effects.ofRoutine(schema.routine(name).oid))).toBe(expected);
});

test.each([
  ["delete", "shown_again", "delete secrets, delete shown, delete shown_again, read secrets, read shown"],
  ["insert", "parts", "insert log, insert one, insert parts, insert two"],
  ["update", "docs", "insert log, update docs(title,body,edited,size)"],
  ["delete", "docs", "delete docs"],
  ["delete", "parents", "delete kids, delete parents, update toys(kid)"],
  ["update", "parents", "update kids(parent), update parents(id)"],
  ["delete", "owners", "delete owners, update strays(owner)"],
  ["insert", "defaulted", "call noisy, insert defaulted, insert log, read secrets"],
  ["delete", "ruled", "delete ruled, insert log, read ruled"],
  ["insert", "ruled", "insert ruled"],
] as const)("%s on %s", (command, name, expected) => {
  expect(schema.printer().summary(effects.ofWrite(schema.relation(name).oid, command))).toBe(expected);
});

test.each([
  ["parents", "delete parents"],
  ["owners", "delete owners, update strays(owner)"],
])("deleting from %s, without what only foreign keys write", (name, expected) => {
  const closed = effects.ofWrite(schema.relation(name).oid, "delete");
  expect(schema.printer().summary(effects.withoutCascades(closed))).toBe(expected);
});
