import type { ScenarioProbe } from "../../../lib/teach/scenarios/types";

const ADA = "aaaaaaaa-0000-4000-8000-000000000000";

export const probes: ScenarioProbe[] = [
  { name: "A holder gets their statement", as: ADA, sql: "select memo from statement_of(1)", gives: ["Seeds"] },
];
