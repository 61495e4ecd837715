import { tokenize } from "../../../core/sql/tokens";
import type { Diagnostic, Location } from "../../../core/types";
import { listed } from "../../../core/words";
import { appRoutines, tableName } from "../../catalog/lookup";
import type { Catalog, Oid, Routine } from "../../catalog/types";
import { mentionedNames } from "../../input/blocks";
import { CATALOG_QUERY_HINT } from "../../input/forms/notes";
import { omissionFailures } from "../failures/omissions";
import type { FailedStatement } from "../failures/types";

/** An object that may differ in the real database, so that no proof may rest on it. */
export interface UnsureObject {
  /** A whole sentence, which says why. */
  readonly reason: string;
  readonly location: Location;
  /** By id, so that it follows a rename. */
  readonly relation?: Oid;
  /** Every routine of this name. */
  readonly routine?: string;
  /** SQL that gives the object its only other plausible definition. A proof that holds after it too is sound. */
  readonly alternative?: string;
  /** Set if the table, or one of its columns, was guessed. */
  readonly isGuess?: boolean;
}

const MAX_NAMES = 12;

/** What the loader changed or made up to get the SQL to load, and what that costs the proofs. */
export class RepairLog {
  readonly diagnostics: Diagnostic[] = [];
  readonly assumptions = new Set<string>();
  readonly unsure: UnsureObject[] = [];
  /** The tables that no SQL creates. */
  readonly guessedTables = new Set<Oid>();
  /** For each table with a guessed part, the sentence that a finding on it must carry. */
  readonly caveats = new Map<Oid, string>();
  /** The files that need a later one, and those that they need. When each of them really ran is not known. */
  readonly misdatedFiles = new Set<string>();

  get isEmpty(): boolean {
    return this.diagnostics.length + this.unsure.length + this.caveats.size === 0;
  }

  report(severity: Diagnostic["severity"], message: string, location: Location | null): void {
    this.diagnostics.push({ severity, source: "sql", message, location });
  }

  guessedTableNames(catalog: Catalog): string[] {
    return [...this.guessedTables].flatMap((oid) => catalog.relations.get(oid) ?? []).map(tableName);
  }

  tableCaveats(catalog: Catalog): Map<string, string> {
    const entries = [...catalog.relations.values()].map(
      (table) => [tableName(table), this.caveats.get(table.oid)] as const,
    );
    return new Map(entries.flatMap(([name, caveat]) => (caveat ? [[name, caveat]] : [])));
  }

  /** The guessed tables on which the SQL opens no route: no policy, no view and no definer function. */
  placeholders(catalog: Catalog): Set<Oid> {
    if (this.guessedTables.size === 0) return new Set();
    const isRoute = ({ origin, securityDefiner, returnType }: Routine): boolean =>
      origin === "app" && securityDefiner && catalog.types.get(returnType)?.name !== "trigger";
    const routes = [
      ...[...catalog.relations.values()].flatMap(({ view }) => view?.sql ?? []),
      ...[...catalog.routines.values()].filter(isRoute).flatMap(({ source }) => source?.definition ?? []),
    ];
    const named = new Set(routes.flatMap((sql) => mentionedNames(tokenize(sql)).map(({ name }) => name)));
    const tables = [...this.guessedTables].flatMap((oid) => catalog.relations.get(oid) ?? []);
    const closed = tables.filter(
      ({ name, rlsEnabled, policies }) => rlsEnabled && policies.length === 0 && !named.has(name),
    );
    return new Set(closed.map(({ oid }) => oid));
  }

  /** Says how to do without the guesses. */
  summary(catalog: Catalog): Diagnostic[] {
    if (this.caveats.size === 0) return [];
    const names = [...this.caveats.keys()].flatMap((oid) => catalog.relations.get(oid)?.name ?? []);
    const message = `The migrations don't fully define ${listed(names, MAX_NAMES)}. Attacks were sought on what could be pieced together, but no proof rests on a guess. ${CATALOG_QUERY_HINT}`;
    return names.length > 0 ? [{ severity: "warning", source: "sql", message, location: null }] : [];
  }
}

/** An unsure object withholds proofs just as a failed statement about it would. Null if it no longer exists. */
export function unsureFailure({ reason, location, ...object }: UnsureObject, catalog: Catalog): FailedStatement | null {
  const relation = object.relation === undefined ? undefined : catalog.relations.get(object.relation);
  const routines = appRoutines(catalog).filter(({ name }) => name === object.routine);
  if (!relation && routines.length === 0) return null;
  const table = relation ?? { schema: "pg_catalog", name: "" };
  const [failure] = omissionFailures([{ message: reason, location, table }], catalog);
  if (!failure || typeof failure.affects === "string") return failure ?? null;
  return { ...failure, affects: { ...failure.affects, changed: new Set(routines.map(({ oid }) => oid)) } };
}
