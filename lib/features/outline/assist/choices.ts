/** What may be written at a place in an intent or a schema. Completion lists it, and hover help picks from it. */

import { normalise, parseIni, type Section } from "../../../program/intent/ini";
import type { SchemaOutline, TableOutline } from "../types";
import { CONNECTIVES, type Glossary, IDENTITIES, RULE_WORDS, SECTION_HELP, SECTION_KEYS, TABLE_KEYS } from "./glossary";
import {
  type Choices,
  type Completion,
  columnTerms,
  findTable,
  functionTerms,
  nameAround,
  roleTerms,
  sqlTerms,
  tableTerms,
} from "./names";

/** How far from the cursor a statement's other tables are looked for. */
const STATEMENT_REACH = 4_000;

export function schemaChoices(text: string, offset: number, outline: SchemaOutline): Choices {
  const { start, end, qualifier } = nameAround(text, offset);
  const before = text.slice(Math.max(0, start - STATEMENT_REACH), start);
  if (/--[^\n]*$/.test(before)) return { start, end, terms: [] };
  const statement = `${before.split(";").at(-1)}${text.slice(start, end + STATEMENT_REACH).split(";")[0]}`;
  const roles = qualifier === null ? roleTerms(outline) : [];
  return { start, end, terms: [...sqlTerms(statement, qualifier, outline), ...roles] };
}

/** The text has no byte order mark, and its lines end in line feeds. */
export function intentChoices(text: string, offset: number, outline: SchemaOutline): Choices {
  const lineStart = text.slice(0, offset).lastIndexOf("\n") + 1;
  const line = text.slice(lineStart, offset);
  const { start, end, qualifier } = nameAround(text, offset);
  if (/(?:^|\s)[#;](?![>-])/.test(line)) return { start, end, terms: [] };
  if (/^\s*\[[^\]]*$/.test(line))
    return {
      ...nameAround(text, offset, true),
      terms: [...tableTerms(outline, "table"), ...words(SECTION_HELP, "section")],
    };

  const sections = parseIni(normalise(text), []);
  const heading = sections.findLast(({ name }) => name && name.start < offset)?.name?.text;
  if (heading === undefined) return { start, end, terms: [] };
  const special = SECTION_KEYS.get(heading.toLowerCase());
  const entry = entryAround(text, lineStart, offset);
  if (!entry) {
    const suffix = /^ *=/.test(text.slice(end)) ? "" : " = ";
    const terms = heading.toLowerCase() === "@roles" ? [] : words(special ?? TABLE_KEYS, "key");
    return { start, end, terms: terms.map((term) => ({ ...term, suffix })) };
  }

  const table = special ? undefined : findTable(heading, outline);
  const rule = (): Completion[] => [
    ...(qualifier === null ? [...words(RULE_WORDS, "rule"), ...namedRoles(sections)] : []),
    ...sqlTerms(entry.value, qualifier, outline, table),
    ...(qualifier === null && entry.key === "update" ? words(CONNECTIVES, "row", ["old", "new"]) : []),
  ];
  const dotted = (terms: Completion[]): Choices => ({ ...nameAround(text, offset, true), terms });
  const before = text.slice(entry.start, start);
  if (heading.toLowerCase() === "@roles") return { start, end, terms: rule() };
  switch (entry.key) {
    case "tenant":
      return { start, end, terms: columnTerms(table) };
    case "identity":
      return dotted(identityTerms(before, outline));
    case "locked":
    case "fixed":
      return { start, end, terms: /\bunless\s/i.test(before) ? rule() : columnsThen("unless", table) };
    case "visible":
      return { start, end, terms: /\bto\s/i.test(before) ? rule() : columnsThen("to", table) };
    case "functions":
      return dotted(functionTerms(outline, false));
    case "views":
      return dotted(tableTerms(outline, "view"));
    case "writes":
      return dotted(tableTerms(outline, "table"));
    case "roles":
      return { start, end, terms: roleTerms(outline) };
    default:
      return { start, end, terms: entry.key === "version" ? [] : rule() };
  }
}

/** The entry in whose value the cursor is. It is read by hand, as one that is half typed doesn't parse. */
function entryAround(
  text: string,
  lineStart: number,
  offset: number,
): { key: string; start: number; value: string } | null {
  const depthAt = (at: number): number => /^[ \t]*/.exec(text.slice(at, at + 200))?.[0].length ?? 0;
  const lines = [...text.slice(0, lineStart).matchAll(/^[ \t]*[^\s#;].*/gm)];
  let keyLine = lineStart;
  for (const { 0: line, index } of lines.reverse()) {
    if (line.trimStart().startsWith("[")) break;
    if (depthAt(index) < depthAt(keyLine)) keyLine = index;
  }
  const [head, key] = /^\s*([^=\n]+?)\s*=/.exec(text.slice(keyLine, offset)) ?? [];
  if (head === undefined || key === undefined) return null;
  const start = keyLine + head.length;
  const rest = text.slice(offset).split(new RegExp(`\\n[ \\t]{0,${depthAt(keyLine)}}\\S`), 1)[0];
  return { key: key.toLowerCase(), start, value: text.slice(start, offset) + rest };
}

function identityTerms(before: string, outline: SchemaOutline): Completion[] {
  const [, kind, table] = /^\s*(\w+):([^(]+\()?/.exec(before) ?? [];
  if (kind === undefined)
    return words(IDENTITIES, "identity").map((term) => ({ ...term, suffix: term.text === "uid" ? "" : ":" }));
  if (!/^(?:member|parent)$/i.test(kind)) return [];
  return table === undefined ? tableTerms(outline, "table") : columnTerms(findTable(table, outline));
}

function columnsThen(connective: string, table: TableOutline | undefined): Completion[] {
  return [...columnTerms(table), ...words(CONNECTIVES, "keyword", [connective])];
}

function namedRoles(sections: readonly Section[]): Completion[] {
  const entries = sections.flatMap(({ name, entries }) => (name?.text.toLowerCase() === "@roles" ? entries : []));
  return entries.map(({ key, value }) => ({
    kind: "role",
    text: key.text.replace(/\s*\(.*/s, ""),
    suffix: key.text.includes("(") ? "(" : "",
    detail: "role",
    help: `\`${`${key.text} = ${value?.text ?? ""}`.replace(/[\s`]+/g, " ")}\``,
  }));
}

function words(glossary: Glossary, detail: string, only?: readonly string[]): Completion[] {
  return [...glossary]
    .filter(([text]) => only?.includes(text) ?? true)
    .map(([text, help]) => ({ kind: "word", text, detail, help }));
}
