import type { ScenarioProbe } from "../../../lib/teach/scenarios/types";

const BEN = "bbbbbbbb-0000-4000-8000-000000000000";

export const probes: ScenarioProbe[] = [
  { name: "A visitor sees the albums that they saw before", as: "anon", sql: "select id from albums", gives: ["1"] },
  {
    name: "A new album is private",
    as: BEN,
    sql: `insert into albums (id, user_id, title) values (4, '${BEN}', 'New') returning visibility`,
    gives: ["private"],
  },
  {
    name: "Visibility takes no other value",
    sql: "update albums set visibility = 'friends' returning id",
    gives: "refused",
  },
  { name: "Visibility is never null", sql: "update albums set visibility = null returning id", gives: "refused" },
  { name: "The old column is gone", sql: "select is_private from albums limit 1", gives: "refused" },
];
