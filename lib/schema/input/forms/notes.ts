import type { Command, Diagnostic, Location } from "../../../core/types";
import type { WrittenName } from "../classify";

/** A fact that the input omits and that a proof may not guess. */
export interface Omission {
  readonly message: string;
  readonly location: Location;
  /** Null if it could concern any table. */
  readonly table: WrittenName | null;
  readonly commands?: readonly Command[];
}

/** The assumptions, diagnostics and omissions that are collected while the input is read. */
export class InputNotes {
  readonly assumptions = new Set<string>();
  readonly diagnostics: Diagnostic[] = [];
  readonly omissions: Omission[] = [];

  report(severity: Diagnostic["severity"], message: string, location: Location | null): void {
    this.diagnostics.push({ severity, source: "sql", message, location });
  }

  /** Records an omission, and reports it as an error. */
  reportOmission(omission: Omission): void {
    this.omissions.push(omission);
    this.report("error", omission.message, omission.location);
  }
}

export const CATALOG_QUERY_HINT =
  'To get the whole schema, run the catalog query ("Check my app" in the playground, or `hedgerow check --print-query`) and check its result.';
