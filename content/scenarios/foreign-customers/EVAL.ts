import type { ScenarioProbe } from "../../../lib/teach/scenarios/types";

export const probes: ScenarioProbe[] = [
  {
    name: "The server keeps its grant",
    sql: "select has_table_privilege('service_role', 'stripe_customers', 'select')",
    gives: ["t"],
  },
];
