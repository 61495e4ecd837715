/** Answers as data, so that those of many cells can be written as one piece of intent. */

import { groupsOf } from "../../core/collections";
import { COMMANDS } from "../../core/types";

export interface IntentLine {
  readonly section: string;
  readonly key: string;
  readonly value: string;
  /** A comment for the line above it. */
  readonly remark?: string;
}

/** The start of a consequence that the title of its question leaves out. */
export const ALSO_ACCEPTED = "A yes also accepts ";

const LISTS = ["functions", "views", "writes"];

export function comment(text: string): string {
  return `# ${text.replace(/[\p{Cc}\u2028\u2029]+/gu, " ")}`;
}

export function intentTextOf(lines: readonly IntentLine[]): string {
  const sections = groupsOf(lines, ({ section }) => section).sort(
    ([a], [b]) => Number(b.section.startsWith("@")) - Number(a.section.startsWith("@")),
  );
  const rank = ({ key }: IntentLine): number => (COMMANDS as readonly string[]).indexOf(key);
  const blocks = sections.map((ofSection) => {
    const entries = groupsOf(
      ofSection.toSorted((a, b) => rank(a) - rank(b)),
      ({ key }) => key,
    ).flatMap((same) => {
      const [{ key, value, remark }] = same;
      const text = LISTS.includes(key) ? [...new Set(same.map((line) => line.value))].join(", ") : value;
      return [...(remark ? [comment(remark)] : []), `${key} = ${text}`];
    });
    return [`[${ofSection[0].section}]`, ...entries].join("\n");
  });
  return blocks.join("\n\n");
}
