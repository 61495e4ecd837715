import { routineOf } from "../../schema/catalog/lookup";
import { FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { Execution, ProgramPoint } from "./execution";
import { hasEffects } from "./hoist";
import { havoc } from "./state";
import type { LiveTrigger, TriggerFiring } from "./triggers";
import { fire, passesWhen } from "./triggers";

const SET_CONSTRAINTS = /\bset\s+constraints\b/i;

/**
 * Fires a deferrable constraint trigger, or queues it for the commit, where it sees all that the step has written and
 * no handler can catch its error. Returns the condition under which it raises at once.
 */
export function fireConstraintTrigger(
  run: Execution,
  live: LiveTrigger,
  firing: TriggerFiring,
  point: ProgramPoint,
  hasOtherRows: Term,
): Term {
  const { context } = run;
  const { terms, catalog, schema } = context;
  const { trigger, body } = live;
  const opaque = {
    what: `the deferrable trigger ${trigger.name}`,
    location: trigger.location,
    routine: trigger.routine,
  };
  const retiming = context.cached("sets constraints", () =>
    [...catalog.routines.values()].filter(
      ({ origin, source }) => origin === "app" && SET_CONSTRAINTS.test(source?.text ?? ""),
    ),
  );
  for (const { oid } of retiming) context.touched.add(oid);
  // SET CONSTRAINTS may fire the trigger at any point up to the commit, so its errors can't be relied on.
  const isRetimed = retiming.length > 0 ? context.freeAtom("constraints are set", opaque) : FALSE;
  const effects = schema.effects.of(body.statements);
  if (hasEffects(effects))
    run.addOpaqueCall({
      guard: terms.and(point.guard, isRetimed),
      effects,
      opaque,
      scope: { ...point.scope, triggerDepth: point.scope.triggerDepth + 1 },
    });
  if (!trigger.initiallyDeferred) return terms.and(terms.not(isRetimed), fire(run, live, firing, point).raises);

  // WHEN is evaluated as the row is written, and only the function waits.
  const fires = terms.and(firing.fires, passesWhen(live, firing, point.scope));
  const fireAs = (user: string, guard: Term): Term => {
    const scope = { ...point.scope, user, role: user, snapshot: run.state, current: run.state };
    return fire(run, { ...live, when: null }, { ...firing, fires }, { ...point, scope, guard }).raises;
  };
  run.deferredWork.push({
    guard: point.guard,
    run(guard) {
      run.state = havoc(context, run.state, terms.and(guard, hasOtherRows), effects);
      const { user, isServer } = point.scope;
      const isSameRole = isServer || user === context.caller || routineOf(catalog, trigger.routine).securityDefiner;
      // Before PostgreSQL 18 the trigger runs as the role at commit, and from 18 as the role that queued it.
      const isOldServer = isSameRole
        ? FALSE
        : context.freeAtom("role at commit", {
            ...opaque,
            what: `${opaque.what}, which runs as the caller before PostgreSQL 18`,
          });
      const asQueued = fireAs(user, terms.and(guard, terms.not(isOldServer)));
      const asCaller = fireAs(context.caller, terms.and(guard, isOldServer));
      return terms.and(terms.not(isRetimed), terms.ite(isOldServer, asCaller, asQueued));
    },
  });
  return FALSE;
}
