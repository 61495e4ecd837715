/** Copies of a cell's rows that another user's step leaves where a stranger gets them. They are judged by their columns. */

import { must } from "../../core/unreachable";
import { relationOf } from "../../schema/catalog/lookup";
import type { Relation } from "../../schema/catalog/types";
import { addAttack, isDisputed } from "../checks/answers";
import type { CellVerifier } from "../checks/cell-verifier";
import { copyQueries } from "../checks/copies";
import { copyingSteps } from "../checks/copying-steps";
import { NO_SETUP } from "../checks/setup";
import { isBroadcastTable } from "../encode/realtime";
import { columnOf } from "../encode/rows";
import { familyOf } from "../encode/types";
import type { EntryPoint } from "../routes/entry-points";
import { isOpenToStrangers } from "./admission";
import { showing } from "./allowances";
import { harmOf } from "./harm";
import { assume } from "./pursue";
import { withExposure } from "./route-check";
import { sensitiveColumns, substantiveColumns } from "./sensitivity";
import { AS_STRANGER, NO_OWN_ROWS } from "./stranger";
import type { AssumedAccess } from "./types";

const COPIES: AssumedAccess = { kind: "copy", subject: "true" };

export async function checkCopies(verifier: CellVerifier): Promise<void> {
  const { analysis, cell } = verifier;
  const { catalog } = analysis.schema;
  const { table } = cell;
  if (cell.command !== "select" || verifier.fault || verifier.isGivenUp || cell.intent.rules.select.sql === "true")
    return;
  const sensitive = sensitiveColumns(catalog, table);
  // A sign-up trigger may copy an id, or a name from the metadata, into a public profile.
  const isAccounts = table.schema === "auth";
  const hidden = isAccounts
    ? sensitive.filter((index) => familyOf(catalog, columnOf(table, index).type) !== "json")
    : [...sensitive, ...substantiveColumns(catalog, table)];
  // Where strangers read the rows themselves, a copy of them is no further cause.
  if (hidden.length === 0 || (sensitive.length === 0 && isOpenToStrangers(analysis, table, "select", true))) return;
  const shown = [...table.columns.keys()].filter((index) => !hidden.includes(index));
  const guarded = showing(cell, shown);
  // Who reads the tables that are closed to strangers is judged in their own cells.
  const isPublic = (written: Relation): boolean =>
    isBroadcastTable(written) ||
    written.schema === "auth" ||
    (written !== table && isOpenToStrangers(analysis, written, "select"));
  const publishes = ({ effects }: EntryPoint): boolean =>
    [...effects.writes.keys()].some((oid) => isPublic(relationOf(catalog, oid)));
  const entries = copyingSteps(verifier);
  for (const entry of entries.filter((each) => !publishes(each))) {
    const [query] = await copyQueries(verifier, guarded, [entry]);
    if (!query || verifier.skipsOpaque(entry)) continue;
    await assume(verifier, COPIES, query);
    if (!isDisputed(analysis.intent, cell, COPIES)) break;
  }
  const found = new Set<EntryPoint>();
  for (const query of await copyQueries(verifier, guarded, entries.filter(publishes))) {
    const entry = must(query.steps[0]);
    if (verifier.fault || found.has(entry) || verifier.skipsOpaque(entry)) continue;
    const outcome = await verifier.attack(query, AS_STRANGER);
    verifier.record(query, outcome);
    if (outcome.kind === "ruled-out") await assume(verifier, COPIES, query);
    if (outcome.kind !== "violated") continue;
    found.add(entry);
    const approach = { chain: NO_SETUP, own: NO_OWN_ROWS, required: AS_STRANGER };
    const reached = withExposure(analysis, { counterexample: outcome.counterexample, approach });
    addAttack(verifier, { ...reached.counterexample, cell }, harmOf(analysis, reached));
  }
}
