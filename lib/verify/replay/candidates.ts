import { baseOid } from "../../schema/catalog/lookup";
import type { Column } from "../../schema/catalog/types";
import type { Term } from "../../smt/types";
import { arithmeticValue } from "../encode/linear-arithmetic";
import { familyOf, isInteger, TYPE } from "../encode/types";
import type { Concrete, PartialAssignment } from "./assignment";
import { samplesOf, userId } from "./samples";
import { structuredCandidates } from "./structures";
import { suggestedBy } from "./suggestions";

const INTEGER_BITS: Readonly<Record<number, number>> = { [TYPE.int2]: 16, [TYPE.int4]: 32, [TYPE.int8]: 64 };

/**
 * Candidate values for a free class, the likeliest first. `related` are the classes that share a constraint with it.
 */
export async function candidatesFor(
  values: PartialAssignment,
  value: Term,
  member: Term,
  related: readonly Term[],
): Promise<Concrete[]> {
  const { classes, context } = values;
  const { catalog } = context;
  const [column] = classes.columnsOf(value, member);
  const meanings = [member, ...classes.membersOf(value)].map((term) => context.meaningOf(term));
  const sent = meanings.find((meaning) => meaning?.kind === "input");
  const type = column?.type ?? sent?.type ?? classes.typeOf(value);
  const family = familyOf(catalog, type);

  const built = await structuredCandidates(values, value, type);
  if (family === "time") await assignLimits(values, value);
  const bounded = family === "number" || family === "time" ? await withinBounds(values, value, type) : [];
  const n = values.chosenCount(value) + 1;
  const isId = values.idOffset > 0 && isInteger(catalog, type) && classes.columnsOf(value, member).some(holdsIds);
  const id = family === "uuid" ? userId(values.users.indexOf(value)) : isId ? String(values.idOffset + n) : undefined;
  const samples = samplesOf(catalog, type, column?.name ?? sent?.name ?? "", column, n);
  const borrowed: string[] = [];
  for (const other of related.filter((term) => values.isAssigned(term) && !values.isClockRelative(term)))
    borrowed.push(
      ...suggestedBy(catalog, { type, n }, { type: classes.typeOf(other), text: await values.textOf(other) }),
    );
  const texts = [...new Set([...built, ...(id ? [id] : []), ...samples.slice(0, 1), ...borrowed, ...samples.slice(1)])];
  const bits = INTEGER_BITS[baseOid(catalog, type)];
  const isStorable = ({ text }: Concrete): boolean =>
    text === undefined ||
    (!text.includes("\u0000") &&
      (!bits || (/^-?\d+$/.test(text) && BigInt.asIntN(bits, BigInt(text)) === BigInt(text))));
  // A test such as `created_at::date = current_date` is met only by a time that moves with the clock.
  const clockRelative = related
    .filter((other) => family === "time" && values.isAssigned(other) && values.isClockRelative(other))
    .filter((other) => familyOf(catalog, classes.typeOf(other)) === "time")
    .map((other) => ({ sql: values.sqlOf(other, type) }));
  const solved = family === "number" ? arithmeticValue(values.justification, value) : null;
  const candidates = [
    ...(solved === null ? [] : [{ text: solved }]),
    ...bounded,
    ...texts.map((text) => ({ text })),
    ...clockRelative,
  ].filter(isStorable);
  return candidates.length > 0 ? candidates : [{ text: "" }];
}

function holdsIds({ name, identity, default: fallback }: Column): boolean {
  return identity !== null || /(^|_)id$|Id$/.test(name) || fallback?.sql.startsWith("nextval(") === true;
}

/** Assigns computed bounds such as `now() - days` first, since a time can be fitted to a bound but not the reverse. */
async function assignLimits(values: PartialAssignment, value: Term): Promise<void> {
  const { classes } = values;
  for (const { args } of classes.orders) {
    const sides = args.map((arg) => classes.of(arg));
    for (const limit of sides.includes(value) ? sides : [])
      if (classes.definitionOf(limit) && !values.isInProgress(limit)) await values.of(limit);
  }
}

/** The nearest assigned classes on one side of `value` in the model's order, with their distances from it. */
function boundsOf(values: PartialAssignment, value: Term, side: 1 | -1): { bound: Term; distance: number }[] {
  const { classes } = values;
  const { model } = values.justification;
  const distances = new Map([[value, 0]]);
  const bounds: { bound: Term; distance: number }[] = [];
  for (const [from, distance] of distances) {
    for (const { args } of classes.orders) {
      const [a, b] = args.map((arg) => classes.of(arg));
      const next = a === from ? b : b === from ? a : undefined;
      if (!next || distances.has(next) || Math.sign(model.position(next) - model.position(from)) !== side) continue;
      if (values.isAssigned(next)) bounds.push({ bound: next, distance: distance + 1 });
      else distances.set(next, distance + 1);
    }
  }
  return bounds.sort((a, b) => side * (model.position(a.bound) - model.position(b.bound)));
}

async function withinBounds(values: PartialAssignment, value: Term, type: number): Promise<Concrete[]> {
  const { catalog } = values.context;
  const [low] = boundsOf(values, value, -1);
  const [high] = boundsOf(values, value, 1);
  const base = baseOid(catalog, type);
  const sql = (bound: Term): string =>
    values.sqlOf(bound, base === TYPE.numeric || isInteger(catalog, base) ? TYPE.numeric : base);
  const units =
    familyOf(catalog, base) === "number"
      ? ["1"]
      : base === TYPE.date
        ? ["1"]
        : base === TYPE.time
          ? ["interval '1 minute'"]
          : ["interval '1 day'", "interval '1 second'"];
  const stepped = (
    end: { bound: Term; distance: number } | undefined,
    sign: string,
  ): { sql: string; from: Term[] }[] =>
    end
      ? units.flatMap((unit) =>
          [0, 1, 2].map((extra) => ({
            sql: `${sql(end.bound)} ${sign} ${end.distance + extra === 1 ? unit : `${end.distance + extra} * ${unit}`}`,
            from: [end.bound],
          })),
        )
      : [];
  const between =
    low && high
      ? [
          {
            sql: `${sql(low.bound)} + (${sql(high.bound)} - ${sql(low.bound)}) * ${low.distance} / ${low.distance + high.distance}`,
            from: [low.bound, high.bound],
          },
        ]
      : [];
  const options = [
    ...stepped(low, "+").slice(0, 1),
    ...stepped(high, "-").slice(0, 1),
    ...between,
    ...stepped(low, "+").slice(1),
    ...stepped(high, "-").slice(1),
  ];

  const result: Concrete[] = [];
  for (const option of options) {
    if (option.from.some((bound) => values.isClockRelative(bound))) result.push({ sql: option.sql });
    else {
      const exact =
        familyOf(catalog, base) === "number"
          ? `trim_scale(${isInteger(catalog, base) ? `round(${option.sql})` : option.sql})`
          : option.sql;
      const { text } = await values.evaluate(exact);
      if (text) result.push({ text });
    }
  }
  return result;
}
