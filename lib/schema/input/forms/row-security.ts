/** Neither "Copy as SQL" nor an export of policies says whether row-level security is on. */
import { qualifiedName } from "../../../core/sql/quote";
import { classify, hasWords, type WrittenName } from "../classify";
import { type SourceStatement, splitStatements } from "../statements";
import { CATALOG_QUERY_HINT, type InputNotes } from "./notes";

const keyOf = ({ schema, name }: WrittenName): string => qualifiedName({ schema: schema ?? "public", name });

/**
 * Statements that enable RLS on the tables for which the input doesn't say, so that an omission is never reported as
 * "RLS is off". A table with policies is assumed to have RLS on. A table with none may be closed or wide open, so it
 * gets no proof.
 */
export function assumeRowSecurity(
  statements: readonly SourceStatement[],
  sketched: readonly WrittenName[],
  notes: InputNotes,
): SourceStatement[] {
  const all = statements.map((statement) => ({ statement, ...classify(statement.tokens) }));
  const switches = all.filter(
    ({ verb, statement: { tokens } }) =>
      verb === "alter" && ["enable", "disable"].some((word) => hasWords(tokens, word, "row", "level", "security")),
  );
  const explicit = new Set(switches.flatMap(({ name }) => (name ? keyOf(name) : [])));
  // If handwritten SQL enables RLS on some tables, then RLS really is off on its other tables.
  const sqlSetsRls = statements.some(({ text, leeway }) => leeway === null && /\brow\s+level\s+security\b/i.test(text));
  const isSketched = new Set(sketched.map(keyOf));
  const hasPolicy = new Set(
    all.flatMap(({ verb, object, table }) => (verb === "create" && object === "policy" && table ? keyOf(table) : [])),
  );

  const silent = all.flatMap(({ statement, verb, object, name }) => {
    const isSilent = verb === "create" && object === "table" && name && !explicit.has(keyOf(name));
    return isSilent && (isSketched.has(keyOf(name)) || !sqlSetsRls) ? [{ statement, name }] : [];
  });
  const unknown = silent.filter(({ name }) => !hasPolicy.has(keyOf(name)));
  if (unknown.length < silent.length) {
    notes.assumptions.add(
      "The input does not say whether row-level security is on. It is taken to be on for each table that has a policy.",
    );
  }
  for (const { statement, name } of unknown) {
    const message = "The input gives this table no policy, and does not say whether its row-level security is on.";
    notes.omissions.push({ message, location: statement.location, table: name });
  }
  if (unknown[0]) {
    const names = unknown.map(({ name }) => name.name).join(", ");
    const message = `The input has no policies for ${names}, and does not say whether row-level security is on there. ${CATALOG_QUERY_HINT}`;
    notes.report("error", message, unknown[0].statement.location);
  }
  return silent.flatMap(({ statement: { source, start, text }, name }) => {
    const sql = `alter table if exists ${keyOf(name)} enable row level security`;
    return splitStatements(source.rewritten([{ start, end: start + text.length, text: sql }]));
  });
}
