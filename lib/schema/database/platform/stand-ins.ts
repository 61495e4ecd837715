/**
 * Extensions that migrations use and PGlite lacks. Each stand-in has the real names and signatures and does nothing, so
 * that the SQL around it loads. The catalog marks its routines `standIn` and gives no source for them.
 */

import { STAND_IN_VERSION } from "../../catalog/routines";
import { inertRoutines } from "./inert";
import { PGMQ } from "./pgmq";
import { POSTGIS } from "./postgis";

interface StandIn {
  /** The extension's fixed schema, which it uses whichever schema CREATE EXTENSION names. */
  readonly schema?: string;
  /** Matches SQL that needs the extension. No file has to create it, since it can be enabled in the dashboard. */
  readonly usedBy?: RegExp;
  readonly script: string;
}

const HTTP_OPTIONS = "params jsonb default '{}', headers jsonb default '{}', timeout_milliseconds integer default 5000";

export const STAND_INS: Readonly<Record<string, StandIn>> = {
  pg_net: {
    schema: "net",
    usedBy: /\bnet"?\."?_?http_/i,
    script: `
      create table net._http_response (id bigint, status_code integer, content_type text, headers jsonb, content text,
        timed_out boolean, error_msg text, created timestamptz not null default now());
      create table net.http_request_queue (id bigint, method text, url text, headers jsonb, body bytea,
        timeout_milliseconds integer);
      ${inertRoutines(
        "bigint",
        `net.http_get(url text, ${HTTP_OPTIONS})`,
        `net.http_post(url text, body jsonb default '{}', ${HTTP_OPTIONS})`,
        `net.http_delete(url text, ${HTTP_OPTIONS}, body jsonb default null)`,
      )}
      grant usage on schema net to public;`,
  },
  pg_cron: {
    schema: "cron",
    usedBy: /\bcron"?\."?(schedule|unschedule|job|alter_job)/i,
    script: `
      create table cron.job (jobid bigint primary key, schedule text, command text, nodename text, nodeport integer,
        database text, username text, active boolean, jobname text);
      create table cron.job_run_details (jobid bigint, runid bigint primary key, job_pid integer, database text,
        username text, command text, status text, return_message text, start_time timestamptz, end_time timestamptz);
      ${inertRoutines(
        "bigint",
        "cron.schedule(schedule text, command text)",
        "cron.schedule(job_name text, schedule text, command text)",
        `cron.schedule_in_database(job_name text, schedule text, command text, database text,
          username text default null, active boolean default true)`,
      )}
      ${inertRoutines("boolean", "cron.unschedule(job_id bigint)", "cron.unschedule(job_name text)")}
      ${inertRoutines(
        "void",
        `cron.alter_job(job_id bigint, schedule text default null, command text default null,
          database text default null, username text default null, active boolean default null)`,
      )}`,
  },
  supabase_vault: {
    schema: "vault",
    usedBy: /\bvault"?\./i,
    script: `
      create table vault.secrets (id uuid primary key default gen_random_uuid(), name text unique,
        description text not null default '', secret text not null, key_id uuid, nonce bytea,
        created_at timestamptz not null default now(), updated_at timestamptz not null default now());
      create view vault.decrypted_secrets as
        select id, name, description, secret, secret as decrypted_secret, key_id, nonce, created_at, updated_at
        from vault.secrets;
      ${inertRoutines(
        "uuid",
        `vault.create_secret(new_secret text, new_name text default null, new_description text default '',
          new_key_id uuid default null)`,
      )}
      ${inertRoutines(
        "void",
        `vault.update_secret(secret_id uuid, new_secret text default null, new_name text default null,
          new_description text default null, new_key_id uuid default null)`,
      )}
      do $$ begin
        grant usage on schema vault to service_role;
        grant select, delete on vault.secrets, vault.decrypted_secrets to service_role;
      exception when undefined_object then null; end $$;`,
  },
  pg_graphql: {
    schema: "graphql",
    usedBy: /\bgraphql"?\."?resolve|\bschema\s+"?graphql\b/i,
    script: inertRoutines(
      "jsonb",
      `graphql.resolve(query text, variables jsonb default '{}', "operationName" text default null,
        extensions jsonb default null)`,
    ),
  },
  pgmq: {
    schema: "pgmq",
    usedBy: /\bpgmq"?\./i,
    script: PGMQ,
  },
  pgsodium: {
    schema: "pgsodium",
    usedBy: /\bpgsodium"?\./i,
    script: `
      create table pgsodium.key (id uuid primary key default gen_random_uuid(), status text, created timestamptz,
        expires timestamptz, key_type text, name text);
      create view pgsodium.valid_key as select * from pgsodium.key;
      ${inertRoutines("pgsodium.valid_key", "pgsodium.create_key(key_type text default 'aead-det', name text default null)")}
      ${inertRoutines(
        "bytea",
        "pgsodium.crypto_aead_det_encrypt(message bytea, additional bytea, key_uuid uuid, nonce bytea default null)",
        "pgsodium.crypto_aead_det_decrypt(message bytea, additional bytea, key_uuid uuid, nonce bytea default null)",
        "pgsodium.crypto_aead_det_noncegen()",
      )}`,
  },
  /** Database webhooks, which Supabase installs without an extension. */
  supabase_functions: {
    usedBy: /\bsupabase_functions"?\."?http_request/i,
    script: `create function supabase_functions.http_request() returns trigger language plpgsql
      as 'begin return coalesce(new, old); end';`,
  },
  http: {
    usedBy: /\bextensions"?\."?http(_\w+)?"?\s*\(/i,
    script: `
      create domain http_method as text;
      create type http_header as (field varchar, value varchar);
      create type http_request as (method http_method, uri varchar, headers http_header[], content_type varchar,
        content varchar);
      create type http_response as (status integer, content_type varchar, headers http_header[], content varchar);
      ${inertRoutines("http_header", "http_header(field varchar, value varchar)")}
      ${inertRoutines("boolean", "http_set_curlopt(curlopt varchar, value varchar)")}
      ${inertRoutines("text", "urlencode(string varchar)")}
      ${inertRoutines(
        "http_response",
        "http(request http_request)",
        "http_get(uri varchar)",
        "http_delete(uri varchar)",
        ...["post", "put", "patch"].map((verb) => `http_${verb}(uri varchar, content varchar, content_type varchar)`),
      )}`,
  },
  pgjwt: {
    usedBy: /\bextensions"?\."?(sign|verify|url_encode|url_decode)"?\s*\(/i,
    script: `
      ${inertRoutines("text", "sign(payload json, secret text, algorithm text default 'HS256')", "url_encode(data bytea)")}
      ${inertRoutines("bytea", "url_decode(data text)")}
      ${inertRoutines(
        "table (header json, payload json, valid boolean)",
        "verify(token text, secret text, algorithm text default 'HS256')",
      )}`,
  },
  pg_jsonschema: {
    usedBy: /\bextensions"?\."?jsonb?_matches_schema/i,
    script: inertRoutines(
      "boolean",
      "json_matches_schema(schema json, instance json)",
      "jsonb_matches_schema(schema json, instance jsonb)",
      "jsonschema_is_valid(schema json)",
    ),
  },
  pg_stat_statements: {
    usedBy: /\bpg_stat_statements\b/i,
    script: `
      create table pg_stat_statements (userid oid, dbid oid, toplevel boolean, queryid bigint, query text, calls bigint,
        total_plan_time float8, total_exec_time float8, min_exec_time float8, max_exec_time float8,
        mean_exec_time float8, stddev_exec_time float8, rows bigint, shared_blks_hit bigint, shared_blks_read bigint);
      revoke all on pg_stat_statements from public;
      ${inertRoutines("void", "pg_stat_statements_reset()")}`,
  },
  postgis: {
    usedBy:
      /\b(geography|geometry)"?\s*\(\s*(multi)?(point|polygon|linestring|geometry)|(::|\b(extensions|public)"?\."?)(geography|geometry)\b/i,
    script: POSTGIS,
  },
  pg_uuidv7: {
    usedBy: /\bextensions"?\."?uuid_generate_v7\b/i,
    script: "create function uuid_generate_v7() returns uuid return uuidv7();",
  },
  pg_hashids: {
    script: `${inertRoutines("text", "id_encode(bigint, text default '', integer default 0, text default '')")}
      ${inertRoutines("bigint[]", "id_decode(text, text default '', integer default 0, text default '')")}`,
  },
  timescaledb: {
    script: `${inertRoutines(
      "void",
      `create_hypertable(relation regclass, time_column_name name, chunk_time_interval interval default null,
      create_default_indexes boolean default true, if_not_exists boolean default false, migrate_data boolean default false)`,
    )}
      ${inertRoutines("integer", "add_retention_policy(relation regclass, drop_after interval, if_not_exists boolean default false)")}
      create function time_bucket(interval, timestamptz) returns timestamptz immutable return date_bin($1, $2, 'epoch');`,
  },
  // Each of these has a function that runs its argument as SQL, which matters if the API serves it.
  pgtap: { script: inertRoutines("text", "lives_ok(text)") },
  dblink: { script: inertRoutines("text", "dblink_exec(text)") },
  index_advisor: { script: inertRoutines("setof record", "index_advisor(query text)") },
  pgrouting: { script: inertRoutines("setof record", "pgr_dijkstra(edges text, combinations text)") },
  xml2: { script: inertRoutines("setof record", "xpath_table(text, text, text, text, text)") },
  postgres_fdw: { script: "create foreign data wrapper postgres_fdw;" },
  pg_tle: { schema: "pgtle", script: "" },
  ...Object.fromEntries(
    `wrappers hypopg pgaudit plpgsql_check pg_repack pg_stat_monitor pg_partman pgroonga
    postgis_topology postgis_raster postgis_tiger_geocoder address_standardizer pg_buffercache
    pg_prewarm pgstattuple pgrowlocks pg_walinspect sslinfo amcheck rum vectorscale`
      .split(/\s+/)
      .map((name) => [name, { script: "" }]),
  ),
};

/** The files that let CREATE EXTENSION find a stand-in, by their paths in the Postgres installation. */
export function standInFiles(name: string, { schema, script }: StandIn): Record<string, string> {
  const base = `share/postgresql/extension/${name}`;
  // An existing schema can't become a member of the extension, so it must not be created again.
  const ownSchema = `do $$ begin if to_regnamespace('${schema}') is null then create schema ${schema}; end if; end $$;`;
  return {
    [`${base}.control`]: `default_version = '${STAND_IN_VERSION}'\nrelocatable = ${schema === undefined}\n`,
    [`${base}--${STAND_IN_VERSION}.sql`]: `${schema ? ownSchema : ""}\n${script}`,
  };
}
