import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { EncodingContext, RowBinder } from "./context";
import type { SymbolicSet } from "./value";

export interface Picked<T> {
  /** Whether the set has any member. */
  readonly found: Term;
  /** Meaningless unless `found`. */
  readonly member: T;
}

/**
 * Names one member of a set, and leaves the solver free to say which. This is SELECT INTO, LIMIT 1, and the row of a
 * write that a check looks at. Null if the set is plainly empty.
 */
export function pick<T>(
  context: EncodingContext,
  set: SymbolicSet<T>,
  merge: (condition: Term, whenTrue: T, whenFalse: T) => T,
  /** What else is known of the member that is picked, such as that it sorts first. */
  alsoHolds?: (member: T) => Term,
): Picked<T> | null {
  const { terms } = context;
  const branchSort = terms.sort("branch");
  const selector = terms.fresh("branch", branchSort);
  const named: Term[] = [];
  const byName: RowBinder = (table, body) => {
    const id = terms.fresh(`picked ${table.name}`, context.rowSort(table));
    named.push(id);
    return terms.and(context.present(table, id), body(table.at(id)));
  };

  // A union or a join may offer a member in several places. The selector says which of them it came from.
  const offers: { readonly when: Term; readonly member: T }[] = [];
  const isMember = set((member) => {
    const when = terms.eq(selector, terms.constant(branchSort, String(offers.length)));
    offers.push({ when, member });
    return when;
  }, byName);
  const last = offers.pop();
  if (!last || isMember === FALSE) return null;
  const member = offers.reduceRight((rest, offer) => merge(offer.when, offer.member, rest), last.member);
  if (isMember === last.when && offers.length === 0) return { found: TRUE, member };

  const found = terms.fresh("found", BOOL);
  const definition = (): Term =>
    terms.ite(found, terms.and(isMember, alsoHolds?.(member) ?? TRUE), terms.not(set(() => TRUE, context.exists)));
  context.fact(found, "picked", definition);
  context.derive(found, isMember);
  for (const term of [selector, ...named]) {
    // Whoever looks at the member relies on how it was found.
    context.fact(term, "picked", () => marker(context, found));
    context.derive(term, isMember);
  }
  return { found, member };
}

/** A formula that is always satisfiable and only brings `atom` into play. */
function marker(context: EncodingContext, atom: Term): Term {
  return context.terms.iff(
    context.cached(`marker ${atom.id}`, () => context.terms.fresh("marker", BOOL)),
    atom,
  );
}
