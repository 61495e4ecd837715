/** A worker thread whose engine obeys the lines of its first file: `spin`, `exit`, `throw`, `print` or `recurse`. */
import { serveParent } from "../../cli/serve-parent";
import { cell, sampleReport } from "./sample-report";

const recurse = (depth: number): number => (depth === 0 ? 0 : 1 + recurse(depth - 1));

serveParent(async () => ({
  async run({ request: { files } }, { onActivity, onResult, abandoned }) {
    const results = [];
    for (const [index, step] of (files[0]?.text.split("\n") ?? []).entries()) {
      const key = `${index}:${step}`;
      if (!abandoned.has(key)) {
        onActivity({ key, stage: "loading", label: step });
        while (step === "spin");
        if (step === "exit") process.exit(7);
        if (step === "throw") throw { message: "out of memory", cannotBeCloned: () => {} };
        if (step === "print") console.log("noise from the engine");
        if (step === "recurse") recurse(200_000);
      }
      const result = cell(abandoned.has(key) ? "UNKNOWN" : "ISOLATED", { table: step });
      onResult(result);
      results.push(result);
    }
    return sampleReport(results);
  },
}));
