import { routineOf, tableName } from "../../schema/catalog/lookup";
import { SandboxCrash } from "../../schema/connection";
import { FALSE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { Search } from "../encode/search";
import { asksSessionUser, hasToken } from "../encode/session";
import { BudgetSpent, type Doubt } from "../encode/world";
import { Attempts } from "../replay/attempts";
import { doubtIn } from "../replay/blame";
import type { Values } from "../replay/values";
import type { Joint } from "./joint";
import type { Excess } from "./question";

export interface Open {
  readonly kind: "open";
  readonly reason: "unsupported" | "budget" | "unconfirmed";
  readonly detail: string;
}

export type Decision<T> = { readonly kind: "covered" } | { readonly kind: "exceeds"; readonly example: T } | Open;

export const COVERED = { kind: "covered" } as const;
export const BUDGET: Open = {
  kind: "open",
  reason: "budget",
  detail: "The search ran out of steps before it found a proof or an example.",
};

/** True only if it is proved. */
export function isImpossible(joint: Joint, build: (joint: Joint) => Term): boolean {
  try {
    const formula = build(joint);
    return (formula === FALSE || new Search(joint, formula).decide().kind === "none") && !misorders(joint);
  } catch (error) {
    if (error instanceof BudgetSpent) return false;
    throw error;
  }
}

/** UNSAT is a proof. SAT is only a candidate, until `replay` has run it on both schemas. It gives a text if that fails. */
export async function decide<T extends object>(
  build: () => Excess,
  replay: ((excess: Excess, values: Values) => Promise<T | string>) | null,
): Promise<Decision<T>> {
  try {
    const excess = build();
    const decision = excess.formula === FALSE ? COVERED : await search(excess, replay);
    return decision.kind === "covered" && misorders(excess.world)
      ? { kind: "open", reason: "unsupported", detail: "The answer depends on an enum whose labels changed order." }
      : decision;
  } catch (error) {
    if (error instanceof BudgetSpent) return BUDGET;
    throw error;
  }
}

async function search<T extends object>(
  excess: Excess,
  replay: ((excess: Excess, values: Values) => Promise<T | string>) | null,
): Promise<Decision<T>> {
  const { world, formula } = excess;
  const { db } = world.pair.subject;
  const searching = new Search(world, formula);
  const first = searching.decide();
  if (first.kind !== "candidate") return first.kind === "none" ? COVERED : BUDGET;

  let failure: string | null = null;
  // A replay is logged in as the owner, so code that asks who logged in may act otherwise than for a caller.
  const mayReplay = replay !== null && (!asksSessionUser(world) || hasToken(world));
  let doubt = doubtIn(first.justification);
  const attempts = new Attempts(searching, formula, db);
  for await (const { values, doubt: guess } of mayReplay ? attempts.candidates({}) : []) {
    if (!replay || (guess && asksSessionUser(world))) break;
    const example = await replay(excess, values).catch((error: unknown) => {
      if (error instanceof SandboxCrash) throw error;
      return error instanceof Error ? error.message : String(error);
    });
    if (typeof example !== "string") return { kind: "exceeds", example };
    failure ??= example;
    doubt ??= guess;
  }
  if (attempts.hasLearnt && searching.decide().kind === "none") return COVERED;
  if (doubt) return unsupported(world, doubt);
  const detail = `The solver found a possible difference that Postgres did not confirm (${failure ?? "no values that Postgres would accept for it were found"}).`;
  return { kind: "open", reason: "unconfirmed", detail };
}

/** Whether the question used an enum that the other schema orders otherwise than its encoding does. */
function misorders(joint: Joint): boolean {
  const types = [...joint.catalog.types.values()];
  return types.some(
    ({ oid, sql, shape }) =>
      shape.kind === "enum" && joint.pair.isReordered(oid) && joint.peek(`type of ${sql}`) !== undefined,
  );
}

function unsupported({ pair }: Joint, { what, routine, location }: Doubt): Open {
  const { catalog } =
    [pair.subject, pair.other].find(({ schema }) => schema.catalog.routines.has(routine ?? -1))?.schema ?? {};
  const inside = catalog && routine !== null ? ` in ${tableName(routineOf(catalog, routine))}()` : "";
  const at = location ? ` at ${location.file}:${location.line}` : "";
  return {
    kind: "open",
    reason: "unsupported",
    detail: `The answer depends on ${what}${inside}${at}, which Hedgerow does not model.`,
  };
}
