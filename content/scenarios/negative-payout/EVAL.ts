import type { ScenarioProbe } from "../../../lib/teach/scenarios/types";

const ADA = "aaaaaaaa-0000-4000-8000-000000000000";

const REFUSED: ScenarioProbe[] = [-1, -500, 101].map((amount) => ({
  name: `A payout of ${amount} changes nothing`,
  as: ADA,
  sql: `select request_payout(${amount})`,
  after: "select from wallets where (balance, pending) not in ((100, 50), (900, 0))",
  gives: "refused",
}));

export const probes: ScenarioProbe[] = [
  {
    name: "A payout moves the amount",
    as: ADA,
    sql: "select request_payout(100)",
    after: "select balance || '/' || pending from wallets",
    gives: ["0/150", "900/0"],
  },
  ...REFUSED,
];
