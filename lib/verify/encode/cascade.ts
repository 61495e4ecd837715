import { must } from "../../core/unreachable";
import type { EffectSummary } from "../../program/ir/types";
import { referrersOf, relationOf, rootOf } from "../../schema/catalog/lookup";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { references } from "./constraints";
import type { Execution, RowEffect } from "./execution";
import { opaqueConstructOf } from "./gaps";
import type { Assigned, WriteRequest } from "./request";
import { checksQuoteRow } from "./row-calls";
import { columnOf, projectRow } from "./rows";
import { havoc, rowsIn } from "./state";
import { hasUnfollowedRows, type TableWrite } from "./table-write";
import { nullOf, same } from "./value";
import { performWrite } from "./write";

/** Whether a cascade may read the taint source, put it in a constraint's error, or move on a copy of it. */
function meetsTaint({ context, isObserved }: Execution, effects: EffectSummary): boolean {
  const source = context.taintSource?.table;
  if (!source) return false;
  const { reads, writes } = effects;
  const quotes = Boolean(writes.get(source.oid)?.update.size) && checksQuoteRow(context.schema, source);
  const meetsCopy = [...context.tablesWithCopies].some((oid) => reads.has(oid) || writes.has(oid));
  return (isObserved && (reads.has(source.oid) || quotes)) || meetsCopy;
}

/** CASCADE, SET NULL and SET DEFAULT, which ignore the child's policies. Gives the condition under which they raise. */
export function runReferentialActions(run: Execution, write: TableWrite, effect: RowEffect, succeeds: Term): Term {
  const { store, point } = write;
  const { context } = run;
  const { terms, catalog, schema } = context;
  const { old, new: row } = effect;
  if (!old) return FALSE;
  let raises = FALSE;
  for (const { child, key } of referrersOf(catalog, store)) {
    // A partition's copy of its root's key is followed at the root.
    const root = rootOf(catalog, child);
    if (root !== child && root.foreignKeys.some(({ name }) => name === key.name)) continue;
    const target = relationOf(catalog, key.target);
    const [before, after] = [projectRow(old, store, target), row && projectRow(row, store, target)];
    const losesKey = after
      ? terms.not(terms.and(...key.targetColumns.map((column) => same(context, before.get(column), after.get(column)))))
      : TRUE;
    const guard = terms.and(effect.guard, losesKey);
    const action = row ? key.onUpdate : key.onDelete;
    if (guard === FALSE) continue;
    if (action === "none") {
      // Postgres refuses the write while a child row remains. A proof doesn't assume that, but a replay must satisfy
      // it.
      const { state } = run;
      const hasChild = (): Term =>
        rowsIn(
          context,
          state,
          root,
        )((other) => references(context, key, projectRow(other, root, child), before), context.exists);
      context.preferGlobally("replayable", () => terms.implies(guard, terms.not(hasChild())));
      continue;
    }

    const command = action === "cascade" && !row ? "delete" : "update";
    const columns = command === "delete" ? [] : row || key.deleteSets.length === 0 ? key.columns : key.deleteSets;
    const effects = schema.effects.ofWrite(child.oid, command, columns);
    const scope = {
      ...point.scope,
      role: child.owner,
      user: child.owner,
      snapshot: run.state,
      current: run.state,
      expanding: [...point.scope.expanding, child.oid],
    };
    const rounds = point.scope.expanding.filter((oid) => oid === child.oid).length;
    const opaque = opaqueConstructOf(
      { what: `the foreign key ${key.name}, which cascades in a loop`, location: child.location },
      scope,
    );
    if (rounds > 1 || !(meetsTaint(run, effects) || context.watched.isMetBy(schema.effects, effects))) {
      // The cascade makes no watched write and meets no tainted row, or has looped twice, so only its state matters.
      const happens = terms.and(succeeds, context.freeAtom("cascades", opaque));
      run.state = havoc(context, run.state, happens, effects, point.scope.expanding);
      continue;
    }
    const assigned = columns.map((column): [number, Assigned] => {
      const value = (): ReturnType<Assigned["value"]> =>
        action === "cascade"
          ? must(after).get(must(key.targetColumns[key.columns.indexOf(column)]))
          : action === "set-null"
            ? nullOf(context, columnOf(child, column).type)
            : null;
      return [column, { named: TRUE, value }];
    });
    const proposal = { columns: new Map(assigned), sources: new Map(), origin: null };
    const request: WriteRequest = {
      relation: child,
      command,
      only: child.kind !== "partitioned",
      readsTarget: false,
      // The second round of a cyclic cascade stands for all later ones, so it may reach any row.
      proposals: (other) => (test) =>
        terms.and(
          rounds > 0 ? context.freeAtom("later lap", opaque) : references(context, key, must(other), before),
          test(proposal),
        ),
      isSingleRow: false,
      onConflict: null,
      follows: effect,
    };
    raises = terms.or(raises, terms.and(losesKey, performWrite(run, request, { ...point, scope, guard }).raises));
    run.state = havoc(context, run.state, terms.and(succeeds, hasUnfollowedRows(write)), effects);
  }
  return raises;
}
