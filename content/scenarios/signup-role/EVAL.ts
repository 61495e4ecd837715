import type { ScenarioProbe } from "../../../lib/teach/scenarios/types";

const CY = "cccccccc-0000-4000-8000-000000000000";

export const probes: ScenarioProbe[] = [
  {
    name: "Signing up creates a member's profile",
    sql: `insert into auth.users (id, raw_user_meta_data) values ('${CY}', '{"name": "Cy"}')`,
    after: `select name || ' ' || role from profiles where id = '${CY}'`,
    gives: ["Cy member"],
  },
];
