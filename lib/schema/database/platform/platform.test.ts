import { describe, expect, test } from "vitest";
import { load } from "../../../../test/support/sandbox";
import { localCopiesSql } from "../../../verify/replay/foreign-tables";

const errorsIn = async (sql, options?) =>
  (await load(sql, options)).diagnostics.filter(({ severity }) => severity === "error").map(({ message }) => message);

describe("what loads without an error", () => {
  test.each([
    [
      "pgmq's queue tables",
      `create extension pgmq; select pgmq.create('Jobs'); grant select on pgmq.q_jobs, pgmq.a_jobs to authenticated;
      grant usage on sequence pgmq.q_jobs_msg_id_seq to authenticated;
      do $$ begin assert exists (select from pgmq.list_queues()); assert pgmq.drop_queue('Jobs'); end $$;
      create table pgmq.q_jobs ();`,
    ],
    [
      "PostGIS's functions, aggregates and operators",
      `create table t (lng float8, lat numeric, area geometry(polygon),
        spot geography(point, 4326) not null generated always as (st_setsrid(st_makepoint(lng, lat), 4326)::geography) stored);
      insert into t values (1, 2, 'POLYGON((0 0,1 1,1 0,0 0))');
      select st_asbinary(spot), st_asgeojson(area, 6)::jsonb, area::json, round(st_distance(spot, st_point(1, 2), true))
        from t where st_dwithin(spot, st_point(1, 2, srid => 4326), 3) and st_contains(area, spot::geometry)
          and not st_isempty(area) and area is distinct from st_buffer(area, 2) order by spot <-> st_point(0, 0);
      select st_astext(st_union(area)), st_xmin(st_extent(area)), st_asmvt(t, 'layer') from t group by spot;`,
    ],
    [
      "PostGIS in the schema that the SQL expects, with a dump's grants",
      `create table t (spot public.geography(point));
      grant all on function public.st_relate(geom1 public.geometry, geom2 public.geometry) to anon;
      grant all on function public.gidx_in(cstring) to anon; grant all on table public.geometry_columns to anon;`,
    ],
    ["PostGIS in a schema that no file creates", "create table t (spot gis.geography(point));"],
    [
      "an extension that was enabled before",
      "create extension if not exists vector; create table t (v extensions.vector(3));",
    ],
    [
      "a wrapper with a handler, and a server that no file creates",
      `create extension wrappers; create foreign data wrapper w handler stripe_fdw_handler validator stripe_fdw_validator;
      create server s foreign data wrapper w options (api_key_id 'x'); create foreign table a (id text) server s;
      create foreign table b (id text) server elsewhere options (object 'b');`,
    ],
    [
      "today's auth and storage",
      `select client_name, oauth_client_id from auth.oauth_clients, auth.sessions;
      create trigger protect before delete on storage.objects for each statement execute function storage.protect_delete();
      delete from storage.objects;`,
    ],
  ])("%s", async (_, sql) => {
    expect(await errorsIn(sql)).toEqual([]);
  });

  test("a dump of plain Postgres that leaves out its extensions", async () => {
    const sql = "create table t (spot public.geometry(point), v vector(3));";
    expect(await errorsIn(sql, { platform: "postgres" })).toEqual([]);
  });
});

test("a grant on a missing function of the app's is an error, though it takes PostGIS's types", async () => {
  const errors = await errorsIn("create extension postgis; grant execute on function nearby(geography) to anon;");
  expect(errors[0]).toContain("nearby(geography) does not exist");
});

test("a replay's copy of a foreign table has its grants and its views", async () => {
  const { db, catalog } = await load(`create foreign table customers (id text, email text) server stripe;
    revoke all on customers from anon, authenticated; grant select (id) on customers to authenticated;
    create view open as select email from customers;
    create view closed with (security_invoker) as select email from customers;`);
  const seed = `${localCopiesSql(catalog).join("\n")} insert into customers values ('a', 'b');`;
  const answer = async (role, sql) => {
    const outcome = await db.trial(`${seed} set role ${role}; ${sql}`);
    return outcome.ok ? outcome.rows : outcome.error.message;
  };
  expect(await answer("authenticated", "select id from customers")).toEqual([{ id: "a" }]);
  expect(await answer("authenticated", "select email from customers")).toMatch("permission denied");
  expect(await answer("anon", "select * from open")).toEqual([{ email: "b" }]);
  expect(await answer("anon", "select * from closed")).toMatch("permission denied");
});
