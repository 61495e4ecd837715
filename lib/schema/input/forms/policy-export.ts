/** An export of `pg_policies`, or of the RLS flags in `pg_tables`, turned into the statements that it describes. */

import { qualifiedName, quoteIdent } from "../../../core/sql/quote";
import { COMMANDS, type Command } from "../../../core/types";
import type { Segment, SourceText } from "../source";
import { gridAt, type ResultGrid, type ResultGridRow } from "./grids";
import { CATALOG_QUERY_HINT, type InputNotes } from "./notes";
import { visitLineStarts } from "./scan";

/** The headings of each field, after lowercasing and removing all but letters. */
const HEADINGS = {
  schema: /^(schema(name)?|tableschema|nspname)$/,
  table: /^(table(name)?|tbl|relname|relation)$/,
  name: /^((rls)?policy(name)?|polname|name)$/,
  permissive: /^((is|pol)?permissive|permissiveness)$/,
  roles: /^((pol|policy|target|allowed)?roles?|appli(es|ed)to(roles)?)$/,
  command: /^((pol|policy)?(cmd|command)(type)?|operation)$/,
  using: /^((pol)?qual|(using|policy)?(definition|expression|condition)|using(expr|clause|qual)?)$/,
  check: /^(pol)?(with)?check(expr|expression|clause|condition)?$/,
  enabled: /^((rel)?rowsecurity|(is)?rls(enabled|on|status)?|rowlevelsecurity)$/,
  forced: /^((rel)?force(rowsecurity|rls)|rlsforced)$/,
} as const;

type Field = keyof typeof HEADINGS;
/** A field is missing if the export has no column for it, and empty if it is NULL. */
type Fields = Partial<Record<Field, string>>;

const MAY_HOLD_EXPORT = /policy[_ ]?name|polname|table[_ ]?name|relname|"table"|\|\s*table\s*\||^table[,;\t]/im;
const COMMAND_CODES: Readonly<Record<string, string>> = {
  r: "select",
  a: "insert",
  w: "update",
  d: "delete",
  "*": "all",
};
const YES = /^(t|true|yes|on|1|enabled|permissive)$/i;
const NO = /^(f|false|no|off|0|disabled|restrictive)$/i;
/** Supabase's SQL editor returns no more rows than this, unless told otherwise. */
const EDITOR_ROW_LIMIT = 100;

/** Returns `source` itself if it holds no export. */
export function withExportsAsSql(source: SourceText, notes: InputNotes): SourceText {
  const { text } = source;
  if (!MAY_HOLD_EXPORT.test(text)) return source;
  const edits: Segment[] = [];
  visitLineStarts(text, (opening) => {
    const grid = gridAt(text, opening, isExport);
    if (!grid) return undefined;
    for (const edit of gridAsSql(grid, source, notes)) edits.push(edit);
    return grid.end;
  });
  return source.edited(edits);
}

function fieldOf(heading: string): Field | undefined {
  const letters = heading.toLowerCase().replace(/[^a-z]/g, "");
  return (Object.keys(HEADINGS) as Field[]).find((field) => HEADINGS[field].test(letters));
}

function isExport(headings: readonly string[]): boolean {
  if (headings.length < 2) return false;
  const fields = new Set(headings.map(fieldOf));
  const count = (...some: Field[]): number => some.filter((field) => fields.has(field)).length;
  return count("table", "name") > 0 && count("table", "name", "command", "using", "check", "enabled") >= 2;
}

function fieldsOf(cells: NonNullable<ResultGridRow["cells"]>): Fields {
  const fields: Fields = {};
  for (const [heading, value] of cells) {
    // `permissive` and `command` are both often headed `type` or `action`, so the value decides the field.
    const byValue = /^(permissive|restrictive)$/i.test(value)
      ? "permissive"
      : commandOf(value) && value.length > 1
        ? "command"
        : undefined;
    const field = fieldOf(heading) ?? byValue;
    if (field) fields[field] ??= /^(null|\\N|\[null\]|\(null\))$/i.test(value) ? "" : value;
  }
  return fields;
}

function gridAsSql({ start, end, rows }: ResultGrid, source: SourceText, notes: InputNotes): Segment[] {
  const heading = source.locate(start, start + 1);
  if (rows.length === EDITOR_ROW_LIMIT) {
    const message = `This export has exactly ${EDITOR_ROW_LIMIT} rows, which is where Supabase's SQL editor stops, so some may be missing. ${CATALOG_QUERY_HINT}`;
    notes.reportOmission({ message, location: heading, table: null });
  }
  const reported = new Set<string>();
  const pieces = rows.map((row, index): Segment => {
    const location = source.locate(row.start, row.end);
    const reportMissing: ReportMissing = (what, table, commands) => {
      const message = `This export ${what}.`;
      notes.omissions.push({ message, location, table, ...(commands && { commands }) });
      if (!reported.has(what)) notes.report("error", `${message} ${CATALOG_QUERY_HINT}`, location);
      reported.add(what);
    };
    if (!row.cells) reportMissing("has a row that is cut off or does not fit its headings", null);
    const statements = row.cells ? rowAsSql(fieldsOf(row.cells), index, reportMissing, notes) : [];
    return { start: row.start, end: row.end, text: statements.map((sql) => `${sql};\n`).join(""), leeway: "types" };
  });
  return [{ start, end, text: "\n;\n" }, ...pieces];
}

type Table = { readonly schema: string; readonly name: string };
type ReportMissing = (what: string, table: Table | null, commands?: readonly Command[]) => void;

function rowAsSql(fields: Fields, index: number, reportMissing: ReportMissing, notes: InputNotes): string[] {
  if (!fields.table) {
    reportMissing("does not say which table each policy is on (the column `tablename`)", null);
    return [];
  }
  const table = tableOf(fields, fields.table);
  const alter = (action: string): string =>
    `alter table if exists ${qualifiedName(table)} ${action} row level security`;
  const flags = [
    ...(YES.test(fields.enabled ?? "") ? [alter("enable")] : NO.test(fields.enabled ?? "") ? [alter("disable")] : []),
    ...(YES.test(fields.forced ?? "") ? [alter("force")] : []),
  ];
  const isPolicy = [fields.name, fields.command, fields.using, fields.check].some(Boolean);
  return isPolicy
    ? [...flags, ...policyAsSql(fields, table, fields.name || `policy ${index + 1}`, reportMissing, notes)]
    : flags;
}

function tableOf({ schema, using, check }: Fields, written: string): Table {
  if (schema) return { schema, name: written };
  const [, qualifier, name = written] = /^(?:"?(\w+)"?\.)?"?(.*?)"?$/s.exec(written) ?? [];
  const isStorage = name === "objects" && /\bbucket_id\b/.test(`${using} ${check}`);
  return { schema: qualifier ?? (isStorage ? "storage" : "public"), name };
}

function policyAsSql(
  fields: Fields,
  table: Table,
  name: string,
  reportMissing: ReportMissing,
  notes: InputNotes,
): string[] {
  const command = commandOf(fields.command ?? "");
  const roles = fields.roles === undefined ? ["public"] : rolesOf(fields.roles);
  const isPermissive = fields.permissive === undefined || YES.test(fields.permissive);
  if (!command) reportMissing("does not say which command each policy is for (the column `cmd`)", table);
  else if (!roles) reportMissing("does not give the names of each policy's roles (the column `roles`)", table);
  else if (!isPermissive && !NO.test(fields.permissive ?? ""))
    reportMissing("has a policy that is neither permissive nor restrictive", table);
  if (!command || !roles) return [];
  if (fields.roles === undefined)
    notes.assumptions.add("The export of policies has no `roles` column, so each is taken to apply to every role.");
  if (fields.permissive === undefined)
    notes.assumptions.add("The export of policies has no `permissive` column, so none is taken to be restrictive.");

  const clause = (
    keywords: string,
    field: "using" | "check",
    column: string,
    commands?: readonly Command[],
  ): string => {
    if (fields[field] === undefined)
      reportMissing(`leaves out the policies' conditions (the column \`${column}\`)`, table, commands);
    // A missing condition becomes `false`, so no attack relies on it. The omission blocks proofs on the table.
    const condition = fields[field] ?? "false";
    return condition ? `\n${keywords} (${condition}\n)` : "";
  };
  const only = command === "all" || command === "select" ? undefined : [command];
  const target = `${quoteIdent(name)} on ${qualifiedName(table)}`;
  const using = command === "insert" ? "" : clause("using", "using", "qual", only);
  const check =
    command === "select" || command === "delete"
      ? ""
      : clause("with check", "check", "with_check", only ?? ["insert", "update"]);
  const kind = isPermissive ? "permissive" : "restrictive";
  return [
    `drop policy if exists ${target}`,
    `create policy ${target} as ${kind} for ${command} to ${roles.join(", ")}${using}${check}`,
  ];
}

function commandOf(value: string): Command | "all" | undefined {
  const word = Object.hasOwn(COMMAND_CODES, value) ? COMMAND_CODES[value] : value.toLowerCase();
  return word === "all" ? "all" : COMMANDS.find((command) => command === word);
}

/** Parses `{a,"b c"}`, `["a"]` or `a, b`. Null if the roles are oids, other than PUBLIC's 0. */
function rolesOf(value: string): string[] | null {
  const names = Array.from(
    value.matchAll(/"((?:[^"\\]|\\.)*)"|[^\s,{}[\]"']+/g),
    ([bare, quoted]) => quoted?.replace(/\\(.)/g, "$1") ?? bare,
  );
  const roles = names.map((name) => (/^(0|-|public)$/i.test(name) ? "public" : name));
  if (roles.some((role) => /^\d+$/.test(role))) return null;
  return roles.length === 0 ? ["public"] : roles.map(quoteIdent);
}
