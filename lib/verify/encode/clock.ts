/** The time of each step. The caller may wait between steps for as long as they like, but a replay can't wait. */

import type { Oid } from "../../schema/catalog/types";
import { TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext, OpaqueConstruct } from "./context";
import type { Scope } from "./scope";
import { perUser } from "./session";
import { constantTerm, sortOf, TYPE } from "./types";
import { plainValue, type Value } from "./value";

export const DAY = 86_400;

/** The stable functions that read the clock. */
export const CLOCKS: ReadonlySet<string> = new Set(["now", "transaction_timestamp", "statement_timestamp", "age"]);

const WAITING: OpaqueConstruct = {
  what: "time that passes between two requests",
  location: null,
  routine: null,
  explanation:
    "A write may give or prolong access that shows only after some time, such as a booking for tomorrow. A replay can't wait, so check who may make the write, and with which dates.",
};

/** `now()` and similar functions: any time, but the same throughout a step. */
export function currentTime({ context, snapshot: { moment } }: Scope, type: Oid, sql: string): Value {
  const { terms, attacker } = context;
  const clock = (name: string): Term =>
    context.apply(name, [], sortOf(context, type), {
      kind: "computed",
      render: () => sql,
      argTypes: [],
      type,
      immutable: false,
    });
  const present = (): Term => {
    const now = clock(`current ${type}`);
    if (type !== TYPE.time)
      context.prefer(now, "replayable", () => context.withoutWitness(isToday(context, now, type)));
    return now;
  };
  if (!attacker && moment === undefined) return plainValue(type, present());
  const then = clock(perUser(context, `current ${type} at step ${moment ?? 0}`));
  context.fact(then, "earlier", () => {
    const atOnce = terms.eq(then, present());
    context.phaseHints.add(atOnce);
    // A time of day starts again at midnight.
    const isEarlier = type === TYPE.time ? TRUE : terms.lt(then, present());
    return terms.or(atOnce, terms.and(isEarlier, context.undecidable(WAITING)));
  });
  return plainValue(type, then);
}

/** A replay runs today, so dates in the schema must fall on the side of the present that they really do. */
function isToday(context: EncodingContext, now: Term, type: Oid): Term {
  const { terms } = context;
  const day = (shift: number): Term => {
    const date = new Date(Date.now() + shift * DAY * 1000).toISOString().slice(0, 10);
    return constantTerm(
      context,
      type,
      type === TYPE.date ? date : `${date} 00:00:00${type === TYPE.timestamptz ? "+00" : ""}`,
    );
  };
  return terms.and(terms.lt(day(-1), now), terms.lt(now, day(2)));
}
