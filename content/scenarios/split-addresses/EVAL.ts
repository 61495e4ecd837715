import type { ScenarioProbe } from "../../../lib/teach/scenarios/types";

const ADA = "aaaaaaaa-0000-4000-8000-000000000000";

export const probes: ScenarioProbe[] = [
  {
    name: "Every address has moved",
    sql: "select user_id || ' ' || line from addresses",
    gives: [`${ADA} 1 Mill Lane`],
  },
  { name: "The old column is gone", sql: "select address from profiles limit 1", gives: "refused" },
];
