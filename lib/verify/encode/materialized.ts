import { must } from "../../core/unreachable";
import { appRoutines, relationOf } from "../../schema/catalog/lookup";
import { rlsApplies } from "../../schema/catalog/privileges";
import type { Relation, Routine } from "../../schema/catalog/types";
import { BOOL } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext } from "./context";
import { queryRows } from "./query";
import { codeOf, insideView } from "./read";
import type { Scope } from "./scope";
import { hasToken } from "./session";
import { INITIAL } from "./state";
import type { SymbolicSet, Tuple } from "./value";

const REFRESH = /\brefresh\b[^;]*\bmaterialized\b/i;

/** The functions that may refresh a materialized view in a user's session, if the session decides what it holds. */
export function sessionRefreshers({ schema }: Pick<EncodingContext, "schema">, view: Relation): Routine[] {
  const { catalog, effects } = schema;
  const texts = [
    view.view?.sql,
    ...[...effects.ofRead(view.oid).reads].map((oid) => catalog.relations.get(oid)?.view?.sql),
  ];
  const called = [...effects.ofRead(view.oid).calls].map((oid) => catalog.routines.get(oid)?.source?.definition);
  // An owner that doesn't bypass row-level security reads through policies, which depend on the session too.
  const isBound = [...effects.ofRead(view.oid).reads].some((oid) =>
    rlsApplies(catalog, view.owner, relationOf(catalog, oid)),
  );
  if (!isBound && !/current_setting/i.test([...texts, ...called].join())) return [];
  return appRoutines(catalog).filter(({ oid, source }) => {
    if (!REFRESH.test(source?.text ?? "")) return false;
    const text = source?.text.toLowerCase() ?? "";
    return text.includes(view.name.toLowerCase()) || /\bexecute\b/.test(text) || effects.ofRoutine(oid).anything;
  });
}

/** Holds when a materialized view was last refreshed in another user's session. */
export function isRefreshedByUser({ terms }: EncodingContext, view: Relation): Term {
  return terms.variable(`${view.oid} is refreshed by a user`, BOOL);
}

/** The user who may have refreshed a materialized view. */
export function refreshingUser(context: EncodingContext): EncodingContext {
  return context.asOtherUser(hasToken(context) ? "authenticated" : context.caller);
}

/** The rows of a materialized view that has just been refreshed: by the server, or by any user whose call can do that. */
export function refreshedRows(view: Relation, scope: Scope): SymbolicSet<Tuple> {
  const { context } = scope;
  const query = must(codeOf(context, view).view);
  const refresh = { ...insideView(view, scope), user: view.owner, snapshot: INITIAL, current: INITIAL };
  // It may also have been refreshed since the earlier steps, and so hold the copies that they made.
  const holdsCopies = scope.snapshot.changes.length > 0 && context.tablesWithCopies.size > 0;
  const byServer: SymbolicSet<Tuple> = (test, via) =>
    context.terms.or(
      ...[INITIAL, ...(holdsCopies ? [scope.snapshot] : [])].map((state) =>
        queryRows(query, { ...refresh, snapshot: state, current: state, isServer: true })(test, via),
      ),
    );
  const refreshers = sessionRefreshers(context, view);
  if (refreshers.length === 0) return byServer;
  for (const { oid } of refreshers) context.touched.add(oid);
  const byUser = queryRows(query, { ...refresh, context: refreshingUser(context), isServer: false });
  return (test, via) => context.terms.ite(isRefreshedByUser(context, view), byUser(test, via), byServer(test, via));
}

/** Holds when the materialized views that rules read are refreshed before the first step, and after each. */
export function areKeptFresh({ terms }: EncodingContext): Term {
  return terms.variable("materialized views are kept fresh", BOOL);
}

/** The rows of a materialized view that a rule reads: any rows, or its query's, which a caller's write may change. */
export function ruledRows(view: Relation, stored: SymbolicSet<Tuple>, scope: Scope): SymbolicSet<Tuple> {
  const { context } = scope;
  const refresh = { ...insideView(view, scope), user: view.owner, isServer: true };
  const fresh = queryRows(must(codeOf(context, view).view), refresh);
  return (test, via) => context.terms.ite(areKeptFresh(context), fresh(test, via), stored(test, via));
}
