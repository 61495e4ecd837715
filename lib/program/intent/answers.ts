/** The `[@answers]` section: one line for each question that the app's owner has answered. */

import { groupsOf } from "../../core/collections";
import { shortHash } from "../../core/sql/rewrite";
import type { Answers, Command } from "../../core/types";
import type { Relation } from "../../schema/catalog/types";
import type { IntentError } from "./errors";
import type { IniEntry } from "./ini";

/** One answer, with what was asked as a comment above it. */
export interface AnswerLine {
  readonly key: string;
  readonly remark: string;
}

/** The key of a question about a cell. `subject` says what is asked, so that the key changes if the access does. */
export function answerKey(
  { schema, name }: Pick<Relation, "schema" | "name">,
  command: Command,
  subject: string,
): string {
  const slug = name
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "_")
    .slice(0, 40);
  return `${slug}_${command}_${shortHash(JSON.stringify([schema, name, subject]))}`.replace(/^[^a-z]/, "t$&");
}

/** Of two answers to one question, the later stands. */
export function readAnswers(entries: readonly IniEntry[], problems: IntentError[]): Map<string, boolean> {
  const answers = new Map<string, boolean>();
  for (const { key, value } of entries) {
    const word = value?.text.toLowerCase();
    if (word === "yes" || word === "no") answers.set(key.text.toLowerCase(), word === "yes");
    else if (value) problems.push({ at: value, message: "An answer is `yes` or `no`." });
  }
  return answers;
}

export function answersOf(lines: readonly AnswerLine[]): Answers {
  const distinct = groupsOf(lines, ({ key }) => key).map(([first]) => first);
  const section = (word: string): string =>
    ["[@answers]", ...distinct.flatMap(({ key, remark }) => [intentComment(remark), `${key} = ${word}`])].join("\n");
  return { yes: section("yes"), no: section("no") };
}

export function intentComment(text: string): string {
  return `# ${text.replace(/[\p{Cc}\u2028\u2029]+/gu, " ")}`;
}
