import type { ScenarioProbe } from "../../../lib/teach/scenarios/types";

const ADA = "aaaaaaaa-0000-4000-8000-000000000000";

export const probes: ScenarioProbe[] = [
  {
    name: "A member can send",
    as: { role: "authenticated", claims: { sub: ADA }, settings: { "realtime.topic": "garden" } },
    sql: "insert into realtime.messages (topic, extension) values ('garden', 'broadcast')",
    after: "select topic from realtime.messages",
    gives: ["garden"],
  },
];
