import { TRIGGERS_KEEP_ROLE_SINCE } from "../../core/postgres-version";
import { appRoutines, routineOf } from "../../schema/catalog/lookup";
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
    appRoutines(catalog).filter(({ source }) => SET_CONSTRAINTS.test(source?.text ?? "")),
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
  run.deferredWork.push({
    guard: point.guard,
    run(guard) {
      run.state = havoc(context, run.state, terms.and(guard, hasOtherRows), effects);
      const scope = { ...point.scope, role: point.scope.user, snapshot: run.state, current: run.state };
      const raises = fireQueued(
        run,
        { ...live, when: null },
        { ...firing, fires },
        { ...point, scope, guard },
        context.caller,
      );
      return terms.and(terms.not(isRetimed), raises);
    },
  });
  return FALSE;
}

/**
 * Fires a queued AFTER trigger, and returns the condition under which it raises. From PostgreSQL 18 on it runs as the
 * role that queued it. Before, it runs as `laterUser`, who is acting by the time that it fires.
 */
export function fireQueued(
  run: Execution,
  live: LiveTrigger,
  firing: TriggerFiring,
  point: ProgramPoint,
  laterUser: string,
): Term {
  const { context } = run;
  const { terms, catalog, schema } = context;
  const { name, location, routine } = live.trigger;
  const { scope, guard } = point;
  const isSameRole =
    scope.isServer ||
    scope.user === laterUser ||
    routineOf(catalog, routine).securityDefiner ||
    schema.server.majors.every((major) => major >= TRIGGERS_KEEP_ROLE_SINCE);
  if (isSameRole) return fire(run, live, firing, point).raises;
  const what = `the trigger ${name}, which runs as ${laterUser} before PostgreSQL ${TRIGGERS_KEEP_ROLE_SINCE}`;
  const isOldServer = context.freeAtom("role at firing", { what, location, routine });
  const asQueued = fire(run, live, firing, { ...point, guard: terms.and(guard, terms.not(isOldServer)) });
  const later = { ...scope, user: laterUser, role: laterUser };
  const asLater = fire(run, live, firing, { ...point, scope: later, guard: terms.and(guard, isOldServer) });
  return terms.ite(isOldServer, asLater.raises, asQueued.raises);
}
