import type { Failure } from "../../verify/checks/broken";
import type { Analysis, Breach, Cell } from "../../verify/checks/types";

/** What is to be fixed. */
export type Subject =
  | { readonly kind: "breach"; readonly breach: Breach }
  | { readonly kind: "broken"; readonly cell: Cell; readonly failure: Failure }
  | { readonly kind: "lockout"; readonly cell: Cell; readonly role: string };

/** Gives the SQL that would mend a finding, which nothing has verified. */
export type SuggestFix = (analysis: Analysis, subject: Subject) => string | null;
