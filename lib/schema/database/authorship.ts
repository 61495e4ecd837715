import type { Authorship } from "../catalog/query";
import { lastAtOrBefore } from "../input/source";
import type { AppliedStep } from "./applied-step";

/** Each statement runs in a savepoint of its own, so the `xmin` of a catalog row tells which statement wrote it. */
export function authorshipOf(applied: readonly AppliedStep[]): Authorship {
  const starts = applied.map(({ transactionId }) => transactionId);
  return (transactionId) => {
    if (transactionId === null || transactionId < (starts[0] ?? 0)) return null;
    const statement = applied[lastAtOrBefore(starts, transactionId)]?.step.statement;
    if (!statement) return null;
    return {
      location: statement.location,
      lineOf(body): number | null {
        const { source, tokens, text, start } = statement;
        const literal = tokens.find((token) => token.kind === "string" && token.value === body);
        const offset = literal ? literal.start - start : text.indexOf(body);
        if (offset < 0) return null;
        const { line } = source.position(start + offset);
        // An export may hold the whole body on one line.
        const isOnOneLine = body.trim().includes("\n") && source.position(start + offset + body.length).line === line;
        return isOnOneLine ? null : line;
      },
    };
  };
}
