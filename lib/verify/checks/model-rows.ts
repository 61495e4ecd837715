/** The stored rows that a model relies on, and the values by which they are related. */

import { getOrCreate } from "../../core/collections";
import { must } from "../../core/unreachable";
import type { Relation } from "../../schema/catalog/types";
import { BOOL } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { isAttackerAddress } from "../encode/addresses";
import type { EncodingContext } from "../encode/context";
import type { Justification } from "../encode/justification";
import { hasOnlyOrigin } from "../encode/origins";
import { ATTACKER_ID } from "../encode/session";

export interface ReliedRow {
  readonly relation: Relation;
  /** The class of the row's id. */
  readonly id: Term;
  /** By column: the terms that the model relies on, and the values computed from them. */
  readonly values: readonly { readonly column: number; readonly term: Term }[];
}

export function reliedRows({ context, model, terms }: Justification): ReliedRow[] {
  const rows = new Map<Term, ReliedRow & { values: { column: number; term: Term }[] }>();
  for (const term of terms) {
    const source = hasOnlyOrigin(context, term, "stored") ? columnBehind(context, term) : null;
    const meaning = source && context.meaningOf(source);
    if (!source || meaning?.kind !== "column" || meaning.isNull || (term !== source && term.sort === BOOL)) continue;
    const id = model.representative(must(source.args[0]));
    getOrCreate(rows, id, () => ({ relation: meaning.relation, id, values: [] })).values.push({
      column: meaning.index,
      term,
    });
  }
  return [...rows.values()];
}

/** The stored column that a value is computed from. */
export function columnBehind(context: EncodingContext, term: Term): Term | null {
  if (context.meaningOf(term)?.kind === "column") return term;
  if (term.kind !== "apply") return null;
  return term.args.map((arg) => columnBehind(context, arg)).find((column) => column !== null) ?? null;
}

/** The classes of the values that say who the caller is: their id, their email address, a claim or a setting. */
export function callerClasses({ context, model, terms }: Justification): Set<Term> {
  const isIdentity = (term: Term): boolean =>
    term.sort !== BOOL && term.kind === "apply" && hasOnlyOrigin(context, term, "session");
  // Code may look the caller's address up in their account, and never read it from the token.
  const isOfAccount = (term: Term): boolean => {
    const meaning = context.meaningOf(term);
    return (
      meaning?.kind === "column" && meaning.relation.schema === "auth" && isAttackersName(model.representative(term))
    );
  };
  const classes = [...terms]
    .filter((term) => isIdentity(term) || isOfAccount(term))
    .map((term) => model.representative(term));
  return new Set(classes.filter((value) => value.kind !== "constant" || isAttackersName(value)));
}

export function isAttackersName(value: Term): boolean {
  return value.kind === "constant" && (value.text === ATTACKER_ID || isAttackerAddress(value.text));
}

/** The app's rows that hold the caller's id, email address, claim or setting. */
export function rowsNamingCaller(justification: Justification, rows = reliedRows(justification)): ReliedRow[] {
  const classes = callerClasses(justification);
  const names = ({ term }: ReliedRow["values"][number]): boolean =>
    term.sort !== BOOL && classes.has(justification.model.representative(term));
  return rows.filter(({ relation, values }) => relation.schema !== "auth" && values.some(names));
}
