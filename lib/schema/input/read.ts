/** Turns a request's texts, in any supported form, into statements. Locations point into the original texts. */

import { LIMITS, megabytes, thousands } from "../../core/limits";
import { isWord } from "../../core/sql/tokens";
import type { CheckRequest, Platform, SourceFile } from "../../core/types";
import { classify, hasWords, type WrittenName } from "./classify";
import { inFlywayOrder, isFlywayFile } from "./file-order";
import { readCatalogResult } from "./forms/catalog-result";
import { withoutProse } from "./forms/chat";
import { dumpedVersion, hasGrants, isDump } from "./forms/dump";
import { withToolDirectives } from "./forms/migration-tools";
import { InputNotes } from "./forms/notes";
import { withExportsAsSql } from "./forms/policy-export";
import { withPsqlVariables } from "./forms/psql-variables";
import { assumeRowSecurity } from "./forms/row-security";
import { withSketchesAsSql } from "./forms/table-sketch";
import { withPlainTypography } from "./forms/typography";
import { SourceText } from "./source";
import { type SourceStatement, splitStatements } from "./statements";

export interface InputFile {
  readonly statements: readonly SourceStatement[];
  /** A `dump` or a `catalog` describes a whole database. A `pasted` export describes only part of one. */
  readonly form: "sql" | "dump" | "catalog" | "pasted";
}

export interface SchemaInput {
  readonly files: readonly InputFile[];
  readonly appended: readonly InputFile[];
  /** The platform, if the input's form identifies it. */
  readonly platform: Platform | null;
  /** The version of the server that a dump or a catalog came from. */
  readonly version: string | null;
  /** Whether the files give every grant that there is, so that the platform adds none. */
  readonly hasAllGrants: boolean;
  readonly notes: InputNotes;
}

const MIGRATION = /(^|\/)(migrations\/.*|\d+_[^/]*\.sql)$/i;

export function readSchema({ files, appended = [] }: Pick<CheckRequest, "files" | "appended">): SchemaInput {
  const tooLarge = excessOfText([...files, ...appended]);
  if (tooLarge) return refusal(tooLarge);
  const notes = new InputNotes();
  const read = files.map((file) => readFile(file, notes));
  const later = appended.map((file): InputFile => ({ statements: splitStatements(file), form: "sql" }));
  const tooMany = excessOfStatements([...read, ...later].flatMap(({ statements }) => statements));
  if (tooMany) return refusal(tooMany);

  warnOfFlywayOrder(files, notes);
  reportDatabaseOwner(
    read.flatMap(({ statements }) => statements),
    notes,
  );
  const catalog = wholeCatalogIn(read, files);
  if (catalog)
    notes.assumptions.add(
      `${catalog.name} is a database's own catalog, so its grants and roles are complete as written.`,
    );
  const sketched = read.flatMap((file) => file.sketched);
  const assumed = read.some(({ form }) => form === "pasted")
    ? assumeRowSecurity(
        read.flatMap(({ statements }) => statements),
        sketched,
        notes,
      )
    : [];
  // A sketched table may be deferred until its types exist, so the statements after it must be reorderable too.
  const reorderable = (file: InputFile): InputFile => ({
    ...file,
    statements: file.statements.map((statement) => ({ ...statement, leeway: statement.leeway ?? "order" })),
  });
  const own = assumed.length > 0 ? [...read, { statements: assumed, form: "pasted" as const }] : read;
  return {
    files: sketched.length > 0 ? own.map(reorderable) : own,
    appended: later,
    platform: read.find(({ platform }) => platform)?.platform ?? null,
    // A dump among the migrations says only where they started, and the server may have been upgraded since.
    version: read.find(({ version }, index) => version && !MIGRATION.test(files[index]?.name ?? ""))?.version ?? null,
    hasAllGrants: catalog !== undefined || isLoneDumpWithGrants(read),
    notes,
  };
}

function readFile(
  file: SourceFile,
  notes: InputNotes,
): InputFile & { platform: Platform | null; version: string | null; sketched: readonly WrittenName[] } {
  const given = new SourceText(file);
  const catalog = readCatalogResult(given, notes);
  if (catalog)
    return {
      statements: splitStatements(catalog.source),
      form: "catalog",
      platform: catalog.platform,
      version: catalog.version,
      sketched: [],
    };

  const exported = withExportsAsSql(given, notes);
  if (exported !== given)
    notes.assumptions.add(
      "An export of policies has no views, functions or triggers. There are taken to be none, beyond any that were given as well.",
    );
  const sql = withPlainTypography(withToolDirectives(withoutProse(exported, notes), notes), notes);
  const { source, tables } = withSketchesAsSql(sql, notes);
  const statements = splitStatements(withPsqlVariables(source));
  const form = exported !== given || tables.length > 0 ? "pasted" : isDump(statements) ? "dump" : "sql";
  return {
    statements,
    form,
    platform: tables.length > 0 ? "supabase" : null,
    version: dumpedVersion(file.text),
    sketched: tables,
  };
}

/**
 * The catalog result that starts the input, if any. One that runs as a migration, or after other SQL, gets default
 * grants.
 */
function wholeCatalogIn(read: readonly InputFile[], files: readonly SourceFile[]): SourceFile | undefined {
  const first = read.findIndex(({ statements }) => statements.length > 0);
  const file = files[first];
  return read[first]?.form === "catalog" && file && !MIGRATION.test(file.name) ? file : undefined;
}

/** Files are applied in the order given, and a shell's `*.sql` doesn't give Flyway's. */
function warnOfFlywayOrder(files: readonly SourceFile[], notes: InputNotes): void {
  const given = files.map(({ name }) => name).filter(isFlywayFile);
  const expected = inFlywayOrder(given);
  const at = given.findIndex((name, index) => name !== expected[index]);
  if (at < 0) return;
  const message = `${given[at]} was applied before ${expected[at]}, but Flyway applies it later. Name their folder to get Flyway's order.`;
  notes.report("warning", message, null);
}

/** The sandbox's database keeps its owner, so it can't show what the real one gets as `pg_database_owner`. */
function reportDatabaseOwner(statements: readonly SourceStatement[], notes: InputNotes): void {
  const gives = statements.some(
    ({ tokens }) => isWord(tokens[1], "database") && hasWords(tokens, "owner") && !isWord(tokens.at(-1), "postgres"),
  );
  for (const { tokens, location, text } of gives ? statements : []) {
    const { verb, object, table } = classify(tokens);
    if (
      !/pg_database_owner/i.test(text) ||
      !(object === "policy" || verb === "grant") ||
      hasWords(tokens, "on", "schema")
    )
      continue;
    const message =
      "This applies to the database's owner, whom the SQL changes. Name that role in place of pg_database_owner.";
    notes.reportOmission({ message, location, table });
  }
}

function isLoneDumpWithGrants(files: readonly InputFile[]): boolean {
  const [only, ...others] = files.filter(({ statements }) => statements.length > 0);
  return only?.form === "dump" && others.length === 0 && hasGrants(only.statements);
}

function excessOfText(files: readonly SourceFile[]): string | null {
  const size = files.reduce((sum, { text }) => sum + text.length, 0);
  if (size > LIMITS.inputSize) return `The SQL is ${megabytes(size)}, and the limit is ${megabytes(LIMITS.inputSize)}.`;
  return excess(files.length, LIMITS.files, "files");
}

function excessOfStatements(statements: readonly SourceStatement[]): string | null {
  const tables = new Set<string>();
  for (const { tokens } of statements.length > LIMITS.tables ? statements : []) {
    const { verb, object, name } = classify(tokens);
    if (verb === "create" && object === "table") tables.add(JSON.stringify(name));
  }
  return excess(statements.length, LIMITS.statements, "statements") ?? excess(tables.size, LIMITS.tables, "tables");
}

function excess(count: number, limit: number, things: string): string | null {
  return count > limit ? `The SQL has ${thousands(count)} ${things}, and the limit is ${thousands(limit)}.` : null;
}

function refusal(message: string): SchemaInput {
  const notes = new InputNotes();
  notes.report("error", `${message} None of it was loaded. Leave out any data, or check one schema at a time.`, null);
  return { files: [], appended: [], platform: null, version: null, hasAllGrants: false, notes };
}
