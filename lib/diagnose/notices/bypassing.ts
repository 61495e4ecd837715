import type { EffectSummary } from "../../program/ir/types";
import { callOf, nameOf } from "../../schema/catalog/display-names";
import type { Routine } from "../../schema/catalog/types";
import type { Analysis } from "../../verify/checks/types";
import { type EntryPoint, trustableOf } from "../../verify/routes/entry-points";
import type { Item } from "./notice";

/** The app's own functions among those that some code calls. */
export function appRoutines({ schema }: Analysis, { calls }: EffectSummary): Routine[] {
  return [...calls].flatMap((oid) => schema.catalog.routines.get(oid) ?? []).filter(({ origin }) => origin === "app");
}

/** The untrusted functions and views through which a caller reads with someone else's rights. */
export function bypassingReads(analysis: Analysis): (Item & { readonly entry: EntryPoint })[] {
  return analysis.routes.entries.flatMap((entry) => {
    const object = trustableOf(entry);
    const isWrite = entry.kind === "statement" && entry.command !== "select";
    if (object?.origin !== "app" || isWrite || analysis.schema.trusted.has(object.oid)) return [];
    const isFunction = "language" in object;
    const bypasses =
      (!isFunction && !object.view?.securityInvoker) ||
      appRoutines(analysis, entry.effects).some(({ securityDefiner }) => securityDefiner);
    return bypasses ? [{ entry, name: isFunction ? callOf(object) : nameOf(object), location: object.location }] : [];
  });
}
