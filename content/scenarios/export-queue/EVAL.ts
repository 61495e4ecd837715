import type { ScenarioProbe } from "../../../lib/teach/scenarios/types";

const ADA = "aaaaaaaa-0000-4000-8000-000000000000";
const BEN = "bbbbbbbb-0000-4000-8000-000000000000";

export const probes: ScenarioProbe[] = [
  {
    name: "A user's request is stored and queued",
    // The sandbox's pgmq does nothing, so this one keeps what it is sent.
    before: `create table pgmq.sent (message jsonb);
      create or replace function pgmq.send(queue_name text, msg jsonb, delay integer default 0) returns setof bigint
      language sql security definer as 'insert into pgmq.sent values (msg) returning 1::bigint'`,
    as: BEN,
    sql: `select request_export('${BEN}')`,
    after: "select user_id from exports join pgmq.sent on message ->> 'user_id' = user_id::text",
    gives: [BEN],
  },
  { name: "A user can't take a job", as: ADA, sql: "select take_export_job()", gives: "refused" },
  { name: "A visitor can't take a job", as: "anon", sql: "select take_export_job()", gives: "refused" },
  {
    name: "The worker can take a job",
    as: { role: "service_role" },
    sql: "select count(*) from take_export_job()",
    gives: ["1"],
  },
];
