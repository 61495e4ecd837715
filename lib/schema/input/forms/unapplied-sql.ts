/** Finds statements in the parts of a Markdown text that were not applied, such as inline code or a shell command. */

import { tokenize } from "../../../core/sql/tokens";
import { classify } from "../classify";
import type { Segment, SourceText } from "../source";
import type { InputNotes } from "./notes";

const PART = String.raw`(?:\\?"[^"\n]{1,200}"|\w+)`;
const NAME = String.raw`${PART}(?:\.${PART})?`;
const PRIVILEGE = "(?:all|select|insert|update|delete|execute|usage)";
/** A diff may show only the changed clause of a statement. */
const CLAUSE = String.raw`\s{0,80}(?:using\s*\(|with\scheck|security\sdefiner)`;

/** Enough of a statement that could widen access to tell it from a sentence. A space stands for any blanks. */
const MAY_WIDEN_ACCESS = new RegExp(
  String.raw`\b(?:${[
    `(?:create|alter) policy ${PART} on ${NAME}(?: (?:as|for|to|using|with)\\b|;)`,
    `drop policy (?:if exists )?${PART} on ${NAME}`,
    `create (?:or replace )?(?:function|procedure) ${NAME}\\s*\\(`,
    `create (?:or replace |materialized )?view ${NAME} (?:as|with)\\b`,
    `create (?:or replace |constraint )?(?:trigger|rule) ${PART} (?:before|after|instead|as on)\\b`,
    `create table (?:if not exists )?${NAME}(?:\\s*\\(| as select| partition of)`,
    `alter (?:table|view) (?:if exists |only )*${NAME} (?:disable|enable replica|no force|owner to|drop|add|reset|set|inherit|attach|rename)\\b`,
    `alter (?:function|role) ${NAME}(?:\\([^()]*\\))? (?:\\w+ ){0,5}(?:security definer|owner to|bypassrls|superuser|inherit|set)\\b`,
    `grant ${PART} to ${PART}(?=\\s*[;\`"'])`,
    `(?:update|insert into) storage\\.buckets\\b`,
    `create extension (?:if not exists )?${PART}(?: with| schema|;)`,
    `drop (?:trigger|function) (?:if exists )?${NAME}(?: on\\b|\\()`,
    `grant ${PRIVILEGE}\\b[^;\`\\n]{0,200}? on [^;\`\\n]{1,200}? to ${PART}`,
  ].join("|")})|^\+(?=${CLAUSE})`.replaceAll(" ", "\\s+"),
  "gim",
);

/** A comment, a diff's mark on an added line, or the seam between two joined strings of a program. */
const NOT_SQL =
  /^[ \t]*-- .*|^\+(?!\s{0,80}(?:using|with|security)\b)|(["'`])\s{0,80}\+\s{0,80}\1|(["'])[ \t]{0,8}\r?\n[ \t]{0,80}\2/gim;

const squeezed = (text: string): string => text.replace(/\s+/g, " ").toLowerCase();

/** Records an omission for each such statement outside `kept`, unless the text only quotes one that was applied. */
export function reportUnappliedSql(source: SourceText, kept: readonly Segment[], notes: InputNotes): boolean {
  const { text } = source;
  const applied = squeezed(kept.map(({ start, end }) => text.slice(start, end)).join(" "));
  const before = notes.omissions.length;
  let from = 0;
  for (const { start, end } of [...kept, { start: text.length, end: text.length }]) {
    const dropped = text.slice(from, start).replace(NOT_SQL, (found) => " ".repeat(found.length));
    for (const { 0: head, index } of dropped.matchAll(MAY_WIDEN_ACCESS)) {
      const rest = /^[^;`]*/.exec(dropped.slice(index + head.length, index + head.length + 2000))?.[0] ?? "";
      if (applied.includes(squeezed(head + rest).trim())) continue;
      const { object, table } = classify(tokenize(head));
      notes.reportOmission({
        message: "This statement is not in a SQL block, so it was not applied. Move it into one, or remove it.",
        location: source.locate(from + index, from + index + head.length),
        table: object === "policy" ? table : null,
      });
    }
    from = end;
  }
  return notes.omissions.length > before;
}
