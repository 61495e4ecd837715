/** What a fix is made of, before it is SQL. Edits are data, so that several fixes to one object merge into one statement. */

import type { Disjuncts } from "../../core/sql/conditions";
import type { Command } from "../../core/types";
import type { FixSubject } from "../../diagnose/findings/subject";
import type { Policy, Relation, Routine } from "../../schema/catalog/types";
import type { Cell } from "../../verify/checks/types";
import type { ClauseKind } from "../../verify/encode/policies";
import type { EntryPoint } from "../../verify/routes/entry-points";

/** Replaces one way through a clause of a policy, as it bears on one command. */
export interface ClauseEdit {
  readonly kind: "clause";
  readonly relation: Relation;
  readonly policy: Policy;
  readonly command: Command;
  readonly side: ClauseKind;
  /** Its position among the clause's ways. */
  readonly way: number;
  readonly becomes: Disjuncts;
}

export type Edit =
  | ClauseEdit
  /** Says `to authenticated` of a policy that no visitor can pass any more. */
  | { readonly kind: "signed-in"; readonly relation: Relation; readonly policy: Policy }
  /** Replaces a stretch of a function's body. */
  | {
      readonly kind: "splice";
      readonly routine: Routine;
      readonly start: number;
      readonly end: number;
      readonly text: string;
    }
  /** A new function in the private schema. These come first in a migration. */
  | { readonly kind: "helper"; readonly name: string; readonly sql: string }
  /** `target` is the key of the object that it changes. */
  | { readonly kind: "statement"; readonly target: string; readonly sql: string };

/** Access that the intent allows and a fix takes away on purpose. The proof of kept access covers all the rest. */
export type Concession =
  | { readonly kind: "route"; readonly covers: (entry: EntryPoint, role: string) => boolean }
  /** Access is kept for users whose claim has been copied: the old function counts as if it had read the new claim. */
  | { readonly kind: "claim"; readonly routine: Routine; readonly source: string }
  /** The same for a policy that reads the claim itself. */
  | { readonly kind: "policy-claim"; readonly relation: Relation; readonly policy: Policy }
  /** Only the writes that meet `keeps` are kept. For an update it names the rows `old` and `new`. */
  | { readonly kind: "rows"; readonly table: Relation; readonly command: Command; readonly keeps: string };

export interface Change {
  readonly edits: readonly Edit[];
  /** What stops working, in words. Every concession has its sentence here. */
  readonly givesUp?: readonly string[];
  readonly concessions?: readonly Concession[];
}

export interface Remedy extends Change {
  /** An instruction in plain words, with no markup. */
  readonly title: string;
  /** The function or view that it takes from all callers. */
  readonly revokes?: Routine | Relation;
  /** It only gives back what the remedy before it took away, so it is skipped where that failed in another way. */
  readonly answersLoss?: boolean;
  /** The same edits with more given up. If they close the route and lose some access, that still beats a revoke. */
  readonly compromise?: Remedy;
}

export const NO_CHANGE: Change = { edits: [] };

export function together(...changes: readonly Change[]): Change {
  return {
    edits: changes.flatMap(({ edits }) => edits),
    givesUp: [...new Set(changes.flatMap(({ givesUp = [] }) => givesUp))],
    concessions: changes.flatMap(({ concessions = [] }) => concessions),
  };
}

export function withCompromise(remedy: Remedy, lost: string, covers: (entry: EntryPoint) => boolean): Remedy {
  const more: Change = { edits: [], givesUp: [lost], concessions: [{ kind: "route", covers }] };
  return { ...remedy, compromise: { title: remedy.title, ...together(remedy, more) } };
}

export function cellOf(subject: FixSubject): Cell {
  return subject.kind === "counterexample" ? subject.counterexample.cell : subject.cell;
}
