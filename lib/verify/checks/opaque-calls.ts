import { isUnbounded } from "../../program/ir/effect-summary";
import type { Relation } from "../../schema/catalog/types";
import { TOO_LARGE } from "../encode/coarse-writes";
import type { OpaqueConstruct } from "../encode/context";
import { EncodingContext } from "../encode/context";
import type { OpaqueCall } from "../encode/execution";
import { isTrusted } from "../encode/read";
import { INITIAL } from "../encode/state";
import type { EntryPoint } from "../routes/entry-points";
import { encodeStep } from "../routes/step";
import { checkSat, type VerificationCondition, workOf } from "../solve";
import { FactMeter } from "./budget";
import { keepAlive } from "./heartbeat";
import { memoized } from "./memo";
import type { Analysis } from "./types";
/**
 * An opaque call that passes the test, and that some caller may reach by a step that succeeds. Null if none can be
 * reached. The code that writes to the `watched` tables is followed.
 */
export function reachableOpaqueCall(
  analysis: Analysis,
  entry: EntryPoint,
  watched: readonly Relation[],
  test: (code: OpaqueCall) => boolean,
  meter?: FactMeter,
): OpaqueConstruct | null {
  for (const role of entry.roles) {
    let calls: OpaqueCall[] = [];
    keepAlive(analysis);
    const encode = (): VerificationCondition => {
      const context = new EncodingContext(analysis.schema, role);
      for (const table of watched) context.watched.add(table);
      const { run, succeeds } = encodeStep(context, entry, INITIAL);
      calls = run.opaqueCalls.filter((code) => test(code) && !isTrusted(code.scope));
      return { context, formula: context.terms.and(succeeds, context.terms.or(...calls.map(({ guard }) => guard))) };
    };
    const answer = meter?.isSpent ? null : checkSat(encode);
    if (answer) meter?.spend(workOf(answer));
    if (answer?.kind === "proved") continue;
    const routine = entry.kind === "call" ? entry.routine.oid : null;
    return calls[0]?.opaque ?? { what: TOO_LARGE, location: null, routine };
  }
  return null;
}

/** The construct by which a step may do anything. Null if its guards keep every caller from it. */
export function unboundedCallIn(analysis: Analysis, entry: EntryPoint): OpaqueConstruct | null {
  // The answer only names an obstacle, so all steps share one allowance.
  const meter = memoized(analysis, "meter of unbounded calls", () => new FactMeter());
  return memoized(analysis, `unbounded ${analysis.routes.positionOf(entry)}`, () =>
    reachableOpaqueCall(analysis, entry, [], ({ effects }) => isUnbounded(effects), meter),
  );
}
