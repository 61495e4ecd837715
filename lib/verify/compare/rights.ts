/** Rights that the encoding doesn't model: those that code looks up in the catalog, and privileges on sequences. */

import { appRoutines } from "../../schema/catalog/lookup";
import type { Oid, Relation } from "../../schema/catalog/types";
import { memoized } from "../checks/memo";
import type { Analysis } from "../checks/types";
import type { ComparisonCause } from "./decision";
import type { ComparedRoute } from "./excess";
import type { Side } from "./side";

const ASKS_OF_ROLES = /\b(pg_has_role|pg_auth_members|pg_roles|pg_user|pg_group|(applicable|enabled)_roles)\b/i;
const ASKS_OF_GRANTS = /\b(has_\w+_privilege|\w+_(privileges|grants)|row_security_active|(rel|pro|nsp)acl)\b/i;

/** A difference in such rights that the route may depend on, and that a proof would miss. */
export function unseenChange(subject: Side, other: Side, route: ComparedRoute): ComparisonCause | null {
  const { entry, role } = route;
  const { analysis, rights } = subject;
  const asks = (pattern: RegExp): boolean => mayRun(analysis, route, pattern);
  if (rights.roles !== other.rights.roles && (asks(ASKS_OF_ROLES) || asks(ASKS_OF_GRANTS)))
    return { kind: "changed-roles" };
  if (rights.grants !== other.rights.grants && asks(ASKS_OF_GRANTS)) return { kind: "changed-privileges" };

  const { catalog } = analysis.schema;
  const texts = [
    ...[...entry.effects.writes].flatMap(([oid, { insert }]) => (insert ? defaultsOf(catalog.relations.get(oid)) : [])),
    ...[...entry.effects.calls].map((oid) => catalog.routines.get(oid)?.source?.text ?? ""),
  ];
  for (const [sequence, users] of rights.sequences) {
    const isGained = users.includes(role) && other.rights.sequences.get(sequence)?.includes(role) === false;
    if (isGained && texts.some((text) => text.includes(sequence))) return { kind: "changed-sequence-grant", sequence };
  }
  return null;
}

/** Whether a route may read claims other than the caller's id and role. */
export function readsClaims(analysis: Analysis, route: ComparedRoute): boolean {
  return mayRun(analysis, route, /\bauth"?\."?(jwt|email)\b|\brequest\.jwt/i);
}

/** Whether a route may run code that matches the pattern. */
function mayRun(analysis: Analysis, { cell, entry }: ComparedRoute, pattern: RegExp): boolean {
  const { reads, writes, calls } = entry.effects;
  return [cell.table.oid, ...reads, ...writes.keys(), ...calls].some((oid) =>
    objectsMatching(analysis, pattern).has(oid),
  );
}

function defaultsOf(relation: Relation | undefined): string[] {
  return relation?.columns.flatMap((column) => column.default?.sql ?? []) ?? [];
}

/** The relations and routines whose code matches, or that lead to one whose code does. */
function objectsMatching(analysis: Analysis, pattern: RegExp): ReadonlySet<Oid> {
  const { catalog, program, effects } = analysis.schema;
  return memoized(analysis, `asking ${pattern.source}`, () => {
    const found = new Set<Oid>();
    for (const { oid, source } of appRoutines(catalog)) if (pattern.test(source?.definition ?? "")) found.add(oid);
    for (const relation of catalog.relations.values()) {
      const clauses = relation.policies.flatMap(({ using, withCheck }) => [using?.sql, withCheck?.sql]);
      const texts = [...clauses, relation.view?.sql, ...defaultsOf(relation), ...relation.checks.map(({ sql }) => sql)];
      if (texts.some((text) => pattern.test(text ?? ""))) found.add(relation.oid);
    }
    // Effect summaries omit what policies read, so add the tables whose policies lead to a match.
    for (let size = 0; size < found.size; ) {
      size = found.size;
      for (const [oid, { policies }] of program.relations) {
        const reached = policies.flatMap(({ using, withCheck }) =>
          [using, withCheck].flatMap((expr) => (expr ? effects.of(expr) : [])),
        );
        if (reached.some(({ reads, calls }) => [...reads, ...calls].some((other) => found.has(other)))) found.add(oid);
      }
    }
    return found;
  });
}
