import type { ScenarioProbe } from "../../../lib/teach/scenarios/types";

export const probes: ScenarioProbe[] = [
  {
    name: "The webhook can change a plan",
    as: { role: "service_role" },
    sql: "update subscriptions set plan = 'pro' where id = 1 returning plan",
    gives: ["pro"],
  },
];
