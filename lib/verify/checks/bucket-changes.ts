/** Every query starts from the buckets as the SQL leaves them, so a caller's write to them is a step of its own. */

import { findRelation } from "../../schema/catalog/lookup";
import type { EntryPoint } from "../routes/entry-points";
import { mayPublishBucket } from "../routes/entry-points";
import type { CellQuery, CellVerifier } from "./cell-verifier";
import type { Chain } from "./setup";
import { tablesConsulted } from "./setup";

export interface RouteAfterChange extends Omit<CellQuery<never>, "name" | "encode"> {
  /** The step that reaches the row, after `chain`. */
  readonly entry: EntryPoint;
  readonly chain: Chain;
}

/** Pairs each route that depends on `storage.buckets` with each step that may change a bucket. */
export async function routesAfterBucketChange(
  verifier: CellVerifier,
  reaching: readonly { entry: EntryPoint; role: string }[],
): Promise<RouteAfterChange[]> {
  const { schema, routes } = verifier.analysis;
  const buckets = findRelation(schema.catalog, "storage", "buckets");
  const dependent = reaching.filter(({ entry }) => tablesConsulted(verifier.analysis, entry).has(buckets?.oid ?? -1));
  if (!buckets || buckets === verifier.cell.table || dependent.length === 0) return [];
  verifier.touched.add(buckets.oid);
  const gainedIn = new Set([buckets.oid]);
  const found: RouteAfterChange[] = [];
  for (const first of verifier
    .untrusted(routes.writing(gainedIn))
    .filter(({ effects }) => mayPublishBucket(effects, buckets)))
    for (const { entry, role } of dependent) {
      if (!first.roles.includes(role) || (await verifier.isClosed(first, role))) continue;
      const chain = { steps: [first], blamed: 0, gainedIn };
      found.push({ entry, role, chain, steps: [first, entry], path: { kind: "escalation", first, second: entry } });
    }
  return found;
}
