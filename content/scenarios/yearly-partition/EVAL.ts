import type { ScenarioProbe } from "../../../lib/teach/scenarios/types";

export const probes: ScenarioProbe[] = [
  {
    name: "The rows of 2027 are in their partition",
    sql: "select kwh from readings where tableoid = 'readings_2027'::regclass",
    gives: ["290", "505"],
  },
];
