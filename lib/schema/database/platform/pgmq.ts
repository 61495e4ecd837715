/** A stand-in for pgmq. Its queues are real tables, because migrations grant on them and give them policies. */

import type { Catalog, Oid, Relation } from "../../catalog/types";
import { inertRoutines } from "./inert";

const MESSAGE = "read_ct integer not null default 0, enqueued_at timestamptz not null default now()";
const PAYLOAD = "vt timestamptz not null, message jsonb, headers jsonb";

const creating = (name: string, options = ""): string => `
  create function pgmq.${name}(queue_name text${options}) returns void language plpgsql as $$
  begin
    execute format('create table if not exists pgmq.%I (msg_id bigint primary key generated always as identity,
      ${MESSAGE}, ${PAYLOAD})', lower('q_' || queue_name));
    execute format('create table if not exists pgmq.%I (msg_id bigint primary key, ${MESSAGE},
      archived_at timestamptz not null default now(), ${PAYLOAD})', lower('a_' || queue_name));
    insert into pgmq.meta values (queue_name, false, false, now()) on conflict do nothing;
  end $$;`;

export const PGMQ = `
  create type pgmq.message_record as (msg_id bigint, read_ct integer, enqueued_at timestamptz, vt timestamptz,
    message jsonb, headers jsonb);
  create type pgmq.metrics_result as (queue_name text, queue_length bigint, newest_msg_age_sec integer,
    oldest_msg_age_sec integer, total_messages bigint, scrape_time timestamptz, queue_visible_length bigint);
  create table pgmq.meta (queue_name text primary key, is_partitioned boolean, is_unlogged boolean,
    created_at timestamptz);
  ${["create", "create_non_partitioned", "create_unlogged"].map((name) => creating(name)).join("")}
  ${creating("create_partitioned", ", partition_interval text default '10000', retention_interval text default '100000'")}
  create function pgmq.drop_queue(queue_name text) returns boolean language plpgsql as $$
  begin
    execute format('drop table if exists pgmq.%I, pgmq.%I', lower('q_' || queue_name), lower('a_' || queue_name));
    delete from pgmq.meta where meta.queue_name = drop_queue.queue_name;
    return found;
  end $$;
  create function pgmq.list_queues() returns setof pgmq.meta language sql as 'select * from pgmq.meta';
  ${inertRoutines("pgmq.metrics_result", "pgmq.metrics(queue_name text)")}
  ${inertRoutines("setof pgmq.metrics_result", "pgmq.metrics_all()")}
  ${inertRoutines("bigint", "pgmq.purge_queue(queue_name text)")}
  ${inertRoutines(
    "setof bigint",
    "pgmq.send(queue_name text, msg jsonb, delay integer default 0)",
    "pgmq.send(queue_name text, msg jsonb, delay timestamptz)",
    "pgmq.send(queue_name text, msg jsonb, headers jsonb, delay integer default 0)",
    "pgmq.send_batch(queue_name text, msgs jsonb[], delay integer default 0)",
    "pgmq.send_batch(queue_name text, msgs jsonb[], headers jsonb[], delay integer default 0)",
    "pgmq.delete(queue_name text, msg_ids bigint[])",
    "pgmq.archive(queue_name text, msg_ids bigint[])",
  )}
  ${inertRoutines(
    "setof pgmq.message_record",
    "pgmq.read(queue_name text, vt integer, qty integer, conditional jsonb default '{}')",
    `pgmq.read_with_poll(queue_name text, vt integer, qty integer, max_poll_seconds integer default 5,
      poll_interval_ms integer default 100, conditional jsonb default '{}')`,
    "pgmq.pop(queue_name text, qty integer default 1)",
    "pgmq.set_vt(queue_name text, msg_id bigint, vt integer)",
  )}
  ${inertRoutines("boolean", "pgmq.delete(queue_name text, msg_id bigint)", "pgmq.archive(queue_name text, msg_id bigint)")}`;

export const QUEUES_ASSUMPTION = "Who can read or write pgmq's queues was not checked.";

/** The stand-in's functions don't touch these tables as the real ones do, so no proof about them would hold. */
export function queueTables({ relations }: Catalog): Oid[] {
  const isQueue = ({ schema, name }: Relation): boolean => schema === "pgmq" && /^[qa]_/.test(name);
  return [...relations.values()].filter(isQueue).map(({ oid }) => oid);
}
