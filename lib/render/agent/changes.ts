/** A fix and a diff for a coding agent. */

import { clip, count, sentences } from "../../core/words";
import { diffOutcome, diffTally, harmOutcome, otherGains } from "../../features/diff/outcome";
import type { FixResult } from "../../features/fix/types";
import type { DiffReport } from "../../verify/compare/types";
import { type AgentReply, briefErrors, briefWitness, cellId, fileAndLine } from "./report";

const MAX_ITEMS = 10;
const HARMS_WITH_EXAMPLE = 2;
const MAX_TITLE = 240;

/** The migration is never shortened, because part of a fix could be worse than none. */
export function fixReply({ asked, migration, counts, repairs, out_of_time, diagnostics }: FixResult): AgentReply {
  if (!asked) return { outcome: "Nothing was fixed.", next: [], data: { errors: briefErrors(diagnostics) } };
  const { proved, advice } = counts;
  return {
    outcome:
      proved + advice === 0 ? "Nothing to fix." : `A proved fix for ${proved} of ${count(proved + advice, "finding")}.`,
    next: [
      ...(proved > 0
        ? [
            "Save `migration` as a new file that is applied after the project's other SQL, and call `check` again.",
            "Tell the app's owner what each repair gives up or opens, and update the calls that it breaks.",
          ]
        : []),
      ...(out_of_time && advice > 0
        ? ["The time ran out. Call `fix` with one problem's id, or a larger `budget`."]
        : []),
      ...(advice > 0
        ? ["A repair with the status `advice` is not proved, and is in the migration only as comments."]
        : []),
    ],
    data: {
      migration,
      repairs: repairs.flatMap(({ problem, fixes: [fix] }) => {
        if (!fix) return [];
        const { sql, prompt, cells, retries, objects, proved: _, ...brief } = fix;
        return [{ problem, ...brief }];
      }),
    },
  };
}

export function diffReply(report: DiffReport): AgentReply {
  const { results, harms, changes, loosened, diagnostics } = report;
  const titles = (all: readonly { readonly title: string }[]): string[] =>
    all.slice(0, MAX_ITEMS).map(({ title }) => clip(title, MAX_TITLE));
  const tally = results.length > 0 ? `: ${diffTally(report)}` : "";
  return {
    outcome: sentences(`${diffOutcome(report).words}${tally}.`, harmOutcome(report)?.words ?? null),
    next: [
      ...(harms.length > 0 ? ["Undo the harmful changes, or have the app's owner confirm that each is meant."] : []),
      ...(harms.length > MAX_ITEMS ? [`Only the worst ${MAX_ITEMS} of ${harms.length} harms are listed.`] : []),
      ...(loosened.length > 0 ? ["The intent or the baseline is loosened, which only the app's owner may do."] : []),
      ...(results.some((cell) => cell.table_change === "added") ? ["Call `check` to judge the new tables."] : []),
    ],
    data: {
      harms: harms.slice(0, MAX_ITEMS).map(({ kind, title, location, witness }, index) => ({
        kind,
        title: clip(title, MAX_TITLE),
        at: fileAndLine(location),
        example: index < HARMS_WITH_EXAMPLE ? briefWitness(witness) : undefined,
      })),
      other_gains: titles(otherGains(report)),
      losses: titles(changes.filter(({ direction }) => direction === "narrower")),
      loosened: titles(loosened.map(({ message }) => ({ title: message }))),
      undecided: results
        .filter((cell) => cell.harms === "unknown")
        .slice(0, MAX_ITEMS)
        .map(cellId),
      errors: briefErrors(diagnostics.new),
      errors_at_ref: briefErrors(diagnostics.old),
    },
  };
}
