/** Why a comparison has no answer, as a diff reports it. */
import { unreachable } from "../../core/unreachable";
import type { ComparisonCause } from "../../verify/compare/decision";
import type { EntryPoint } from "../../verify/routes/entry-points";
import { describeEntry } from "../findings/paths";
import { describeReplayFailure } from "../findings/unknown";

export interface Undecided {
  readonly reason: "unsupported" | "budget" | "unconfirmed";
  readonly detail: string;
}

export function undecidedOn(entry: EntryPoint, cause: ComparisonCause): Undecided {
  const { kind } = cause;
  const reason = kind === "budget" || kind === "timeout" ? "budget" : kind === "unconfirmed" ? kind : "unsupported";
  return { reason, detail: `${describeComparisonCause(cause)} The route was ${describeEntry(entry)}.` };
}

export function describeComparisonCause(cause: ComparisonCause): string {
  switch (cause.kind) {
    case "budget":
      return "The search ran out of steps before it found a proof or an example.";
    case "timeout":
      return "The comparison did not finish in time.";
    case "unconfirmed": {
      const why = cause.failure
        ? describeReplayFailure(cause.failure)
        : "no values that Postgres would accept for it were found";
      return `The solver found a possible difference that Postgres did not confirm (${why}).`;
    }
    case "opaque": {
      const { what, routine, location } = cause;
      const inside = routine === null ? "" : ` in ${routine}()`;
      const at = location ? ` at ${location.file}:${location.line}` : "";
      return `The answer depends on ${what}${inside}${at}, which Hedgerow does not model.`;
    }
    case "reordered-enum":
      return "The answer depends on an enum whose labels changed order.";
    case "changed-roles":
      return "The answer depends on code that asks about roles, which have changed.";
    case "changed-privileges":
      return "The answer depends on code that asks about privileges, which have changed.";
    case "changed-sequence-grant":
      return `The answer depends on a changed grant on the sequence ${cause.sequence}.`;
    case "internal-error":
      return `Hedgerow failed on ${describeEntry(cause.entry)}: ${cause.message}`;
    default:
      return unreachable(cause);
  }
}
