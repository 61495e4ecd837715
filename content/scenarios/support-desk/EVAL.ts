import type { ScenarioProbe } from "../../../lib/teach/scenarios/types";

export const probes: ScenarioProbe[] = [
  {
    name: "The server makes a user an agent",
    as: { role: "service_role" },
    sql: "update profiles set is_agent = true where name = 'Ben'",
    after: "select name from profiles where is_agent",
    gives: ["Ada", "Ben"],
  },
];
