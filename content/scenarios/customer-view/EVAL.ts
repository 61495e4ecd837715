import type { ScenarioProbe } from "../../../lib/teach/scenarios/types";

export const probes: ScenarioProbe[] = [
  {
    name: "The server reads the report",
    as: { role: "service_role" },
    sql: "select email from customers",
    gives: ["ada@example.com"],
  },
];
