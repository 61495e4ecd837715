/** A policy shows whole rows, so the columns that a `visible` line shows to more callers need a view of their own. */

import { anyOf } from "../../../core/sql/conditions";
import { qualifiedName, quoteIdent } from "../../../core/sql/quote";
import { code } from "../../../core/words";
import { rowsNoun } from "../../../diagnose/findings/words";
import { nameOf } from "../../../schema/catalog/display-names";
import { findRelation } from "../../../schema/catalog/lookup";
import type { Analysis, Cell } from "../../../verify/checks/types";
import { conjunctSql, disjunctsOfCondition } from "../disjuncts";
import { mayPass } from "../logic";
import { combinePatches, type Patch, type Remedy } from "../remedy";
import { roleList, unusedName } from "../sql/names";
import { statementOn } from "./grants";
import { columnNamesAt, columnsInCode } from "./wording";

function viewsOfVisible(analysis: Analysis, { table, intent }: Cell): Patch[] {
  const { catalog } = analysis.schema;
  const callers = analysis.intent.callers.roles;
  const names: string[] = [];
  return intent.visible.flatMap(({ columns, to }): Patch[] => {
    const disjuncts = disjunctsOfCondition(analysis, table, to);
    const readers = callers.filter((role) => disjuncts.some((disjunct) => mayPass(analysis, table, [role], disjunct)));
    if (readers.length === 0) return [];
    const name = unusedName(
      `${table.name}_public`,
      (taken) => names.includes(taken) || Boolean(findRelation(catalog, table.schema, taken)),
    );
    names.push(name);
    const view = { schema: table.schema, name };
    const filter = anyOf(disjuncts.map(conjunctSql));
    const statement = statementOn(
      analysis,
      table,
      `create or replace view ${qualifiedName(view)} with (security_barrier = true) as`,
      `  select ${columnNamesAt(table, columns).map(quoteIdent).join(", ")} from ${qualifiedName(table)}${filter === "true" ? "" : `\n  where ${filter}`};`,
      // Default privileges would let callers write through it, with its owner's rights.
      `revoke all on ${qualifiedName(view)} from ${roleList(["public", ...callers])};`,
      `grant select on ${qualifiedName(view)} to ${roleList(readers)};`,
    );
    return [
      {
        edits: [statement],
        givesUp: [
          `The app must read ${columnsInCode(table, columns)} of other ${rowsNoun(table)} from the new view ${code(nameOf(view))}, which shows them to all whom the intent does. The table no longer does.`,
        ],
        concessions: [{ kind: "rows", table, command: "select", keeps: "true" }],
      },
    ];
  });
}

/** Extends a remedy that restricts reads with views that serve the intent's `visible` columns. */
export function* withVisibleColumns(analysis: Analysis, cell: Cell, remedy: Remedy): Generator<Remedy> {
  const views = viewsOfVisible(analysis, cell);
  if (views.length > 0)
    yield {
      title: `${remedy.title}, and show its visible columns in a view`,
      answersLoss: true,
      ...combinePatches(remedy, ...views),
    };
}
