/** A user can decode their own token, so they read whatever an access token hook puts in it. */

import { must } from "../../core/unreachable";
import { SIGNED_IN } from "../../program/intent/callers";
import { columnKind } from "../../program/vocabulary/columns";
import { parseName } from "../../program/vocabulary/name";
import { Execution } from "../encode/execution";
import { columnIndex, someStoredRow } from "../encode/rows";
import { namesCaller } from "../encode/session";
import { INITIAL } from "../encode/state";
import { hookReading, tokenIssuerOf } from "../encode/token-issuer";
import { hookReveals } from "../encode/token-refresh";
import { valuesOf } from "../encode/value";
import type { VerificationCondition } from "../solve";
import type { CellVerifier } from "./cell-verifier";
import { newContext } from "./condition";
import { refute } from "./query";
import { taintRow } from "./reading";
import type { Cell } from "./types";

export function checkTokenContents(verifier: CellVerifier, cell: Cell): void {
  const { analysis } = verifier;
  const { schema, intent } = analysis;
  const { table } = cell;
  const issuer = tokenIssuerOf(schema);
  if (!issuer || cell.command !== "select" || verifier.isPastProof || !intent.callers.roles.includes(SIGNED_IN)) return;
  const hook = hookReading(schema, issuer, table);
  if (!hook) return;

  const encode = (): VerificationCondition => {
    const context = newContext(analysis, SIGNED_IN, []);
    const { terms } = context;
    const { row, present } = someStoredRow(context, table, "target");
    const isDenied = taintRow(context, cell, row);
    // A user's own role and tenant only decide their access.
    const isOwn = terms.or(...valuesOf(row).map((value) => namesCaller(context, value)));
    const decidesAccess = (index: number, name: string): boolean =>
      parseName(name).isKey ||
      parseName(name).mayHaveHead("role") ||
      [...table.foreignKeys, ...table.uniqueKeys.filter(({ primary }) => primary)].some(({ columns }) =>
        columns.includes(index),
      ) ||
      ["privilege", "entitlement"].includes(columnKind(schema.catalog, table, index) ?? "");
    const source = must(context.taintSource);
    context.taintSource = {
      ...source,
      hidden: (name) =>
        decidesAccess(columnIndex(table, name), name)
          ? terms.and(source.hidden(name), terms.not(isOwn))
          : source.hidden(name),
    };
    const run = new Execution(context, INITIAL, true);
    const reveals = terms.and(isDenied, hookReveals(run, issuer));
    // The hook's writes are no steps, so nothing follows a copy that it makes, even of the user's own row.
    return { context, formula: terms.and(present, terms.or(reveals, ...run.copies.map(({ guard }) => guard))) };
  };
  const outcome = refute(analysis, encode, { touched: verifier.touched });
  if (outcome?.kind === "proved") return;
  const explanation = `The access token hook ${hook.name}() may put a value that this rule hides in a user's token, in an error or in another table. If that is meant, name the function under [@trusted].`;
  const opaque = { what: "a value in a token", location: hook.location, routine: null, explanation };
  verifier.undecided.push({ path: null, cause: { kind: "opaque", opaque } });
}
