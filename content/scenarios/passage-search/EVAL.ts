import type { ScenarioProbe } from "../../../lib/teach/scenarios/types";

const ADA = "aaaaaaaa-0000-4000-8000-000000000000";

export const probes: ScenarioProbe[] = [
  {
    name: "The search gives the caller's nearest passage",
    as: ADA,
    sql: "select body from match_passages('[1,0,0]', 1)",
    gives: ["near"],
  },
  {
    name: "The search gives as many as are asked for",
    as: ADA,
    sql: "select body from match_passages('[1,0,0]', 5)",
    gives: ["near", "far"],
  },
];
