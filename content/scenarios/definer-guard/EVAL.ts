import type { ScenarioProbe } from "../../../lib/teach/scenarios/types";

export const probes: ScenarioProbe[] = [
  {
    name: "The server sets a trust level",
    as: { role: "service_role" },
    sql: "update profiles set trust_level = 3",
    after: "select trust_level from profiles",
    gives: ["3"],
  },
];
