import { baseOid } from "../../schema/catalog/lookup";
import { TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { DAY } from "./clock";
import type { EncodingContext } from "./context";
import { isInteger, TYPE } from "./types";
import { knownText, type Value } from "./value";

const DAYS_IN_YEAR = [365, 366] as const;
const DAYS_IN_MONTH = [28, 31] as const;
/** How far daylight saving can stretch a span of days. */
const CLOCK_SHIFT = 2 * 3600;

interface Offset {
  readonly term: Term;
  readonly least: number;
  readonly most: number;
}

function rangeOf(context: EncodingContext, amount: Value): readonly [number, number] | null {
  const text = knownText(amount);
  if (text === null) return null;
  if (isInteger(context.catalog, amount.type)) return [Number(text), Number(text)];
  const match = /^(?:(\d+) years? ?)?(?:(\d+) mons? ?)?(?:(\d+) days? ?)?(?:(\d+):(\d\d):(\d\d))?$/.exec(text);
  if (baseOid(context.catalog, amount.type) !== TYPE.interval || !match) return null;
  const [years = 0, months = 0, days = 0, hours = 0, minutes = 0, seconds = 0] = match
    .slice(1)
    .map((part) => Number(part ?? 0));
  const bound = (side: 0 | 1): number => {
    const calendar = (years * DAYS_IN_YEAR[side] + months * DAYS_IN_MONTH[side] + days) * DAY;
    const slack = calendar > 0 ? (side === 0 ? -CLOCK_SHIFT : CLOCK_SHIFT) : 0;
    return calendar + slack + hours * 3600 + minutes * 60 + seconds;
  };
  return [bound(0), bound(1)];
}

/** Orders `time ± constant` against the base and against other such sums. */
export function noteOffset(
  context: EncodingContext,
  operator: "+" | "-",
  base: Value,
  amount: Value,
  sum: Value,
): void {
  const { terms, catalog } = context;
  const range = rangeOf(context, amount);
  const type = baseOid(catalog, base.type);
  const isOrdered = type === TYPE.date || type === TYPE.timestamp || type === TYPE.timestamptz;
  if (!range || !isOrdered || sum.term.sort !== base.term.sort || sum.term.kind !== "apply") return;
  const offset: Offset =
    operator === "+"
      ? { term: sum.term, least: range[0], most: range[1] }
      : { term: sum.term, least: -range[1], most: -range[0] };
  // An infinite time stays where it is, so only the present is sure to move.
  const moves = base.term.kind === "apply" && base.term.symbol.name.startsWith("current ");
  const before = (a: Term, b: Term): Term => (moves ? terms.lt(a, b) : terms.not(terms.lt(b, a)));
  context.fact(sum.term, "offset", () => {
    const others = context.cached(`offsets of ${base.term.id}`, (): Offset[] => [
      { term: base.term, least: 0, most: 0 },
    ]);
    const facts = others.map((other) =>
      other.most < offset.least
        ? before(other.term, offset.term)
        : offset.most < other.least
          ? before(offset.term, other.term)
          : TRUE,
    );
    others.push(offset);
    return terms.and(...facts);
  });
}
