import type { ScenarioProbe } from "../../../lib/teach/scenarios/types";

export const probes: ScenarioProbe[] = [
  {
    name: "The job moves the closed orders",
    sql: "select archive_orders()",
    after: "select 'open ' || id from orders union all select 'archived ' || id from archived_orders",
    gives: ["open 2", "archived 1"],
  },
];
