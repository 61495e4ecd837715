import type { LoadedSchema } from "../schema/database/load";
import type { Analysis } from "../verify/checks/types";
import { attackOf } from "./findings/attack";
import { describeAttack } from "./findings/attack-finding";
import { type Breakage, describeBroken, groupBroken } from "./findings/broken";
import type { DescribedAttack } from "./findings/consequences";
import { lockoutNotices } from "./findings/lockout";
import { groupProblems } from "./findings/problems";
import type { SuggestFix } from "./findings/subject";
import { missingColumns } from "./notices/missing-column";
import { findNotices } from "./notices/notices";
import { groupQuestions } from "./questions/group";
import { intentQuestionOf, isRefused } from "./questions/intent-question";
import { withHiddenDoubts } from "./questions/look-ahead";
import { RoleBook } from "./questions/roles";
import type { Parts } from "./report";
import type { Verdicts } from "./verdicts";

/** All that there is to tell about the verdicts. Answers are worded to fit into `intentText`. */
export async function findingsOf(
  analysis: Analysis,
  verdicts: Verdicts,
  loaded: LoadedSchema,
  suggestFix: SuggestFix,
  intentText = "",
): Promise<Required<Pick<Parts, "findings" | "causes">>> {
  const roles = new RoleBook(analysis.schema.catalog, intentText);
  const faults: DescribedAttack[] = [];
  const broken: Breakage[] = [];
  const first = verdicts.verifiers.flatMap(({ cell, fault, failure, question }) => {
    if (fault) {
      const attack = attackOf(analysis, fault);
      const fix = suggestFix(analysis, { kind: "counterexample", counterexample: fault });
      faults.push({ attack, finding: { ...describeAttack(analysis, attack, "VULNERABLE"), fix } });
    } else if (failure) {
      const fix = suggestFix(analysis, { kind: "broken", cell, failure });
      broken.push({ cell, failure, finding: { ...describeBroken(cell, failure), fix } });
    } else if (question) return intentQuestionOf(analysis, attackOf(analysis, question), roles);
    return [];
  });
  const doubts = await withHiddenDoubts(analysis, first, roles, intentText);
  const { problems, explained } = groupProblems(
    analysis,
    [...faults, ...doubts],
    new Set([...faults, ...doubts.filter((doubt) => isRefused(doubt, intentText))]),
  );
  const open = doubts.filter((doubt) => !explained.has(doubt));
  return {
    findings: [
      ...[...faults, ...broken, ...doubts].map(({ finding }) => finding),
      ...missingColumns(loaded),
      ...(await findNotices(analysis)),
      ...(await lockoutNotices(analysis, verdicts)),
    ],
    causes: [...problems, ...groupBroken(broken), ...groupQuestions(analysis, open)],
  };
}
