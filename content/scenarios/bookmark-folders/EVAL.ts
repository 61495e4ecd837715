import type { ScenarioProbe } from "../../../lib/teach/scenarios/types";

const ADA = "aaaaaaaa-0000-4000-8000-000000000000";

export const probes: ScenarioProbe[] = [
  {
    name: "Deleting a folder deletes its bookmarks",
    as: ADA,
    sql: "delete from folders where id = 1",
    after: "select folder_id from bookmarks",
    gives: ["2"],
  },
];
