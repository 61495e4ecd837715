import type { Verdicts } from "../../checks/cells";
import type { Analysis } from "../../checks/types";
import { attackOf } from "../../findings/attack";
import { describeAttack } from "../../findings/breach";
import type { Objection } from "../checks";

/** A BROKEN cell may hide an undecided route, but it fails the answer anyway, as a lock-out. */
export function leaksIn(analysis: Analysis, { inquiries, results }: Verdicts): Objection[] {
  return results.flatMap(({ table, command, verdict, detail }, index): Objection[] => {
    const { fault, question } = inquiries[index] ?? {};
    const breach = fault ?? question;
    if (!breach) return verdict === "UNKNOWN" ? [{ note: `${table} ${command}: ${detail}`, unknown: true }] : [];
    const { title, reproduction } = describeAttack(
      analysis,
      attackOf(analysis, breach),
      fault ? "VULNERABLE" : "UNKNOWN",
    );
    return [{ note: `${table} ${command}: ${title}`, exploit: reproduction, unknown: !fault }];
  });
}
