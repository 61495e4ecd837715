import type { FixSubject } from "../../diagnose/findings/subject";
import type { CellVerifier } from "../../verify/checks/cell-verifier";
import type { Analysis } from "../../verify/checks/types";
import { fixCauseOf } from "./causes";
import { asJudged } from "./judged";
import { migrationSql } from "./sql/migration";

/** The SQL of the best-ranked remedy, which nothing has verified. Findings with one cause get the same text. */
export function suggestFix(analysis: Analysis, subject: FixSubject, verifiers: readonly CellVerifier[]): string | null {
  const remedy = fixCauseOf(asJudged(analysis, verifiers), subject).at(0);
  return remedy ? migrationSql(analysis, [remedy]) : null;
}
