import { must } from "../../../core/unreachable";
import type { Analysis } from "../../../verify/checks/types";
import type { Concession } from "../remedy";

/**
 * The old schema with `user_metadata` renamed to `app_metadata` where a concession says so, as if each claim had been
 * copied.
 */
export function withCopiedClaims(before: Analysis, concessions: readonly Concession[]): Analysis {
  const { catalog, program } = before.schema;
  const moved = new Map(
    concessions.flatMap((given) => (given.kind === "claim" ? [[given.routine, given.source] as const] : [])),
  );
  const policies = concessions.flatMap((given) => (given.kind === "policy-claim" ? [given] : []));
  if (moved.size + policies.length === 0) return before;
  const relations = new Map(program.relations);
  for (const { relation, policy } of policies) {
    const code = must(relations.get(relation.oid));
    const index = relation.policies.indexOf(policy);
    relations.set(relation.oid, {
      ...code,
      policies: code.policies.with(index, renamed(must(code.policies[index]), new Map())),
    });
  }
  const [routines, bodies] = [new Map(catalog.routines), new Map(program.bodies)];
  for (const [routine, text] of moved) {
    const [{ oid, source }, body] = [routine, bodies.get(routine.oid)];
    if (!source || !body) continue;
    routines.set(oid, {
      ...routine,
      source: { ...source, text, definition: source.definition.replace(source.text, () => text) },
    });
    bodies.set(oid, renamed(body, new Map()));
  }
  return {
    ...before,
    schema: { ...before.schema, catalog: { ...catalog, routines }, program: { ...program, bodies, relations } },
  };
}

/** A copy of a piece of the IR, whose parts may be shared, with the claim's name changed in its constants. */
function renamed<T>(node: T, copies: Map<unknown, unknown>): T {
  if (typeof node !== "object" || node === null || node instanceof Set || node instanceof Map) return node;
  if (!copies.has(node)) {
    const isConstant = "kind" in node && node.kind === "constant";
    const fields = Object.entries(node).map(([name, value]) => [
      name,
      isConstant && typeof value === "string"
        ? value.replace(/\buser_metadata\b/g, "app_metadata")
        : renamed(value, copies),
    ]);
    copies.set(node, Array.isArray(node) ? fields.map(([, value]) => value) : Object.fromEntries(fields));
  }
  return copies.get(node) as T;
}
