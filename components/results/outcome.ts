import type { Report, Verdict } from "../../lib/core/types";
import { formatCount } from "../ui/words";

/** Why a report has no verdicts, or `verdicts` if it has some. */
export function reportOutcome({
  results,
  diagnostics,
}: Report): "verdicts" | "failed" | "bad-intent" | "bad-sql" | "no-tables" {
  if (results.length > 0) return "verdicts";
  const sources = diagnostics.filter(({ severity }) => severity === "error").map(({ source }) => source);
  if (sources.includes("analysis")) return "failed";
  if (sources.includes("intent")) return "bad-intent";
  return diagnostics.some(({ severity, location }) => severity === "error" && location) ? "bad-sql" : "no-tables";
}

/**
 * Whether errors stopped the tables from loading. The "no table" error itself, which has no location, doesn't count.
 */
export function failedToLoad({ diagnostics }: Report): boolean {
  const errors = diagnostics.filter(({ severity }) => severity === "error");
  return errors.length > 1 || errors.some(({ location }) => location !== null);
}

export interface Headline {
  readonly verdict: Verdict;
  readonly title: string;
  readonly detail: string;
}

/** Sums up a report that has verdicts. Only one with every cell proved and nothing amiss is called clear. */
export function headlineOf({ ok, counts, results, findings, questions, diagnostics }: Report): Headline {
  const share = (n: number): string => `${n} of ${formatCount(results.length, "check")}`;
  if (counts.vulnerable > 0) {
    return {
      verdict: "VULNERABLE",
      title: `${share(counts.vulnerable)} found a leak`,
      detail: "Each attack was replayed on Postgres, and it worked.",
    };
  }
  if (findings.some(({ verdict }) => verdict === "VULNERABLE")) {
    return { verdict: "VULNERABLE", title: "A leak was found", detail: "It is described under Problems." };
  }
  if (counts.broken > 0) {
    return {
      verdict: "BROKEN",
      title: `${share(counts.broken)} found a command that always fails`,
      detail: "Postgres raises an error for the very callers who should be let in.",
    };
  }
  if (counts.unknown > 0) {
    return {
      verdict: "UNKNOWN",
      title: `${share(counts.unknown)} ${counts.unknown === 1 ? "is" : "are"} undecided`,
      detail:
        questions.length > 0
          ? `A leak is neither shown nor ruled out there. Start with the ${formatCount(questions.length, "question")} below.`
          : "A leak is neither shown nor ruled out there. Choose an Unknown cell to see why.",
    };
  }
  if (!ok || diagnostics.some(({ severity }) => severity === "error")) {
    return {
      verdict: "UNKNOWN",
      title: "Only part of the schema was checked",
      detail: "The tables below are proved, but the errors listed here kept the rest out.",
    };
  }
  const inferred = results.filter(({ intent_source }) => intent_source === "inferred").length;
  return {
    verdict: "ISOLATED",
    title: "Nothing leaks",
    detail:
      inferred === 0
        ? "Every check is proved against your intent, for data of any size."
        : `Every check is proved. The rules of ${share(inferred)} were inferred: choose a cell to read its rule.`,
  };
}
