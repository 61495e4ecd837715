import type { CellVerifier } from "../../verify/checks/cell-verifier";
import type { CommandFailure } from "../../verify/checks/command-failure";
import type { Analysis, Cell, Counterexample } from "../../verify/checks/types";

/** What is to be fixed. */
export type FixSubject =
  | { readonly kind: "counterexample"; readonly counterexample: Counterexample }
  | { readonly kind: "broken"; readonly cell: Cell; readonly failure: CommandFailure }
  | { readonly kind: "lockout"; readonly cell: Cell; readonly role: string };

/** Gives the SQL that would mend a finding, which nothing has verified. */
export type SuggestFix = (analysis: Analysis, subject: FixSubject, verifiers: readonly CellVerifier[]) => string | null;
