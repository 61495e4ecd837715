import type { Command, Diagnostic, Location } from "../../../core/types";
import type { Name } from "../classify";

/** Something that the input leaves unsaid and that no proof may guess. */
export interface Omission {
  readonly message: string;
  readonly location: Location;
  /** Null if it could concern any table. */
  readonly table: Name | null;
  readonly commands?: readonly Command[];
}

/** What the readers of the pasted forms learn besides SQL. */
export class Notes {
  readonly assumptions = new Set<string>();
  readonly diagnostics: Diagnostic[] = [];
  readonly omissions: Omission[] = [];

  say(severity: Diagnostic["severity"], message: string, location: Location | null): void {
    this.diagnostics.push({ severity, source: "sql", message, location });
  }

  /** An omission that also gets an error of its own. */
  lacks(omission: Omission): void {
    this.omissions.push(omission);
    this.say("error", omission.message, omission.location);
  }
}

export const GET_THE_REST =
  'To get the whole schema, run the catalog query ("Get my schema" in the playground, or `hedgerow check --print-query`) and check its result.';
