import type { Metadata } from "next";
import type { ReactNode } from "react";
import { Leaderboard } from "../../components/evals/Leaderboard";
import { readShippedResults } from "../../content/shipped-results";

export const metadata: Metadata = {
  title: "Evals · Hedgerow",
  description: "A benchmark of row-level security for coding agents, graded by proof.",
};

export default function Page(): ReactNode {
  return <Leaderboard shipped={readShippedResults()} />;
}
