import type { ScenarioProbe } from "../../../lib/teach/scenarios/types";

export const probes: ScenarioProbe[] = [
  { name: "The server may call it", as: { role: "service_role" }, sql: "select get_secret('missing')", gives: [null] },
];
