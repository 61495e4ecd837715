/** A policy shows whole rows, so the columns that a `visible` line shows to more callers need a view of their own. */

import { anyOf } from "../../../core/sql/conditions";
import { code } from "../../../core/words";
import { rowsNoun } from "../../../diagnose/findings/words";
import type { Analysis, Cell } from "../../../verify/checks/types";
import { conjunctSql, disjunctsOfCondition } from "../disjuncts";
import { mayPass } from "../logic";
import { combinePatches, type Patch, type Remedy } from "../remedy";
import { readOnlyView } from "./sensitive-columns";
import { columnsInCode } from "./wording";

function viewsOfVisible(analysis: Analysis, { table, intent }: Cell): Patch[] {
  const callers = analysis.intent.callers.roles;
  return intent.visible.flatMap(({ columns, to }, index): Patch[] => {
    const disjuncts = disjunctsOfCondition(analysis, table, to);
    const readers = callers.filter((role) => disjuncts.some((disjunct) => mayPass(analysis, table, [role], disjunct)));
    if (readers.length === 0) return [];
    const suffix = index === 0 ? "public" : `public_${index + 1}`;
    const view = readOnlyView(analysis, table, { suffix, columns, filter: anyOf(disjuncts.map(conjunctSql)), readers });
    return [
      {
        edits: [view.edit],
        givesUp: [
          `The app must read ${columnsInCode(table, columns)} of other ${rowsNoun(table)} from the new view ${code(view.name)}, which shows them to all whom the intent does. The table no longer does.`,
        ],
        concessions: [{ kind: "rows", table, command: "select", keeps: "true" }],
      },
    ];
  });
}

/** Extends a remedy that restricts reads with views that serve the intent's `visible` columns. */
export function* withVisibleColumns(analysis: Analysis, cell: Cell, remedy: Remedy): Generator<Remedy> {
  // An inferred line knows nothing of the roles that the policy was for, so its view could show more than the table did.
  const views = cell.intent.rules.select.source === "declared" ? viewsOfVisible(analysis, cell) : [];
  if (views.length > 0)
    yield {
      title: `${remedy.title}, and show its visible columns in a view`,
      answersLoss: true,
      ...combinePatches(remedy, ...views),
    };
}
