import { readFileSync } from "node:fs";
import type { ReactNode } from "react";
import { Playground } from "../components/Playground";
import { OPENING_REPORT, readExamples } from "../content/examples";
import type { Report } from "../lib/core/types";
import { EARLY_ENGINE_SCRIPT } from "../workers/blob-worker";

export default function Page(): ReactNode {
  const openingReport: Report = JSON.parse(readFileSync(OPENING_REPORT, "utf8"));
  return (
    <>
      <script>{EARLY_ENGINE_SCRIPT}</script>
      <Playground examples={readExamples()} openingReport={openingReport} />
    </>
  );
}
