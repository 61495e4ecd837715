import type { ScenarioProbe } from "../../../lib/teach/scenarios/types";

const ADA = "aaaaaaaa-0000-4000-8000-000000000000";

export const probes: ScenarioProbe[] = [
  {
    name: "A user adds a chat and retitles their own",
    as: ADA,
    sql: "select sync_chat(1, 'Peas'), sync_chat(2, 'Leeks')",
    after: "select title from chats",
    gives: ["Peas", "Leeks"],
  },
];
