import type { ScenarioProbe } from "../../../lib/teach/scenarios/types";

const ADA = "aaaaaaaa-0000-4000-8000-000000000000";

export const probes: ScenarioProbe[] = [
  {
    name: "An owner with a second factor reads their codes",
    as: { role: "authenticated", claims: { sub: ADA, aal: "aal2" } },
    sql: "select id from recovery_codes",
    gives: ["1"],
  },
];
