import type { ScenarioProbe } from "../../../lib/teach/scenarios/types";

export const probes: ScenarioProbe[] = [
  {
    name: "The back office reads the report",
    as: { role: "service_role" },
    sql: "select cents from donation_report",
    gives: ["500", "25000"],
  },
];
