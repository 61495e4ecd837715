import type { ScenarioProbe } from "../../../lib/teach/scenarios/types";

const BEN = "bbbbbbbb-0000-4000-8000-000000000000";

export const probes: ScenarioProbe[] = [
  {
    name: "The person invited accepts",
    as: BEN,
    sql: "select accept(1)",
    after: "select count(*) from members",
    gives: ["2"],
  },
];
