/** Names the call that made some access a problem or a question. */

import { code } from "../../core/words";
import type { AppCall } from "../../program/calls/types";
import { isFiles } from "../../schema/catalog/lookup";
import type { Analysis } from "../../verify/checks/types";
import { columnOf } from "../../verify/encode/rows";
import { joinButtonOf, serverOnlyInsertOf, serverUseOf, signingCallOf } from "../../verify/inferred/app-evidence";
import type { Attack } from "../findings/attack";

export function explainEvidence(analysis: Analysis, { counterexample, harm }: Attack): string | null {
  const { cell, violation, escalation, witness } = counterexample;
  const at = ({ location }: AppCall): string => code(`${location.file}:${location.line}`);
  if (harm.kind === "gate" && violation.kind === "protected") {
    const use = serverUseOf(analysis, cell.table, violation.column);
    return use && `Server code acts on ${code(columnOf(cell.table, violation.column).name)}, at ${at(use.call)}.`;
  }
  if (harm.kind === "open-join" && escalation?.table) {
    const call = joinButtonOf(analysis, escalation.table);
    return call ? `The app lets users join this way, at ${at(call)}.` : null;
  }
  if (harm.kind === "unused-write") {
    const call = serverOnlyInsertOf(analysis, cell.table);
    return call ? `The app adds these rows only with the service key, at ${at(call)}, and that needs no policy.` : null;
  }
  const call =
    harm.kind === "sensitive-read" && isFiles(cell.table) && signingCallOf(analysis, witness.row.bucket_id ?? "");
  return call ? `The app signs URLs for these files, at ${at(call)}, so they are meant to be private.` : null;
}
