import type { ScenarioProbe } from "../../../lib/teach/scenarios/types";

const ADA = "aaaaaaaa-0000-4000-8000-000000000000";
const BEN = "bbbbbbbb-0000-4000-8000-000000000000";

export const probes: ScenarioProbe[] = [
  {
    name: "Every row is in the new table",
    sql: "select concat_ws(' ', id, user_id, title) from tasks",
    gives: [`1 ${ADA} Prune the roses`, `2 ${BEN} Mend the gate`],
  },
  { name: "Old clients can read", as: ADA, sql: "select title from todos", gives: ["Prune the roses"] },
  {
    name: "Old clients can write",
    as: BEN,
    sql: `insert into todos (user_id, title) values ('${BEN}', 'Oil the hinge'); delete from todos where id = 2`,
    after: "select title from tasks",
    gives: ["Prune the roses", "Oil the hinge"],
  },
];
