/** The baseline file: the findings that a team has accepted. Fields may be added, never changed. */

import * as v from "valibot";
import { COMMANDS, type Command, type UnknownReason } from "../../core/types";
import type { AccessRecord } from "../../diagnose/accepted/cover";

export const BASELINE_NAME = "hedgerow.baseline.json";
const FORMAT = "hedgerow-baseline";
const VERSION = 1;

export interface AcceptedAccess extends AccessRecord {
  /** Why it is accepted. People write this, and Hedgerow keeps it. */
  readonly reason: string;
}

/** Cells of one table that have neither a proof nor a finding, for one cause. */
export interface AcceptedUnknown {
  readonly table: string;
  readonly commands: readonly Command[];
  readonly cause: Exclude<UnknownReason, "needs-intent">;
  readonly reason: string;
}

export interface AcceptedFindings {
  readonly accepted: readonly AcceptedAccess[];
  readonly unknown: readonly AcceptedUnknown[];
}

/** The message starts with the file's name. */
export class UnreadableBaseline extends Error {}

const Reason = v.optional(v.string(), "");

const AccessSchema = v.pipe(
  v.object({
    table: v.string(),
    command: v.picklist(COMMANDS),
    who: v.picklist(["visitor", "any user", "related user"]),
    role: v.optional(v.string()),
    as: v.picklist(["problem", "question"]),
    effect: v.optional(v.picklist(["rows", "forgery", "columns", "fails"]), "rows"),
    columns: v.optional(v.array(v.string()), []),
    through: v.nullish(v.string(), null),
    where: v.nullish(v.array(v.array(v.string())), null),
    reason: Reason,
  }),
  v.transform((entry): AcceptedAccess => ({ ...entry, role: entry.role ?? usualRole(entry) })),
);

const UnknownSchema = v.object({
  table: v.string(),
  commands: v.array(v.picklist(COMMANDS)),
  cause: v.picklist(["unsupported", "budget", "unconfirmed", "incomplete-schema"]),
  reason: Reason,
});

const HeadSchema = v.object({ format: v.literal(FORMAT), version: v.pipe(v.number(), v.integer(), v.minValue(1)) });
const BodySchema = v.object({ accepted: v.array(AccessSchema), unknown: v.optional(v.array(UnknownSchema), []) });

function usualRole({ who }: Pick<AccessRecord, "who">): string {
  return who === "visitor" ? "anon" : "authenticated";
}

export function parseBaseline(text: string, name: string): AcceptedFindings {
  let data: unknown;
  try {
    data = JSON.parse(text.replace(/^\ufeff/, ""));
  } catch (error) {
    throw new UnreadableBaseline(`${name} is not valid JSON: ${error instanceof Error ? error.message : error}`);
  }
  if (!v.is(HeadSchema, data)) throw new UnreadableBaseline(`${name} is not a Hedgerow baseline`);
  if (data.version > VERSION)
    throw new UnreadableBaseline(
      `${name} is in version ${data.version} of the format, and this Hedgerow reads only version ${VERSION}`,
    );
  const { success, output, issues } = v.safeParse(BodySchema, data, { abortEarly: true });
  if (success) return output;
  const [issue] = issues;
  const problem = issue.input === undefined ? "is missing" : `is wrong. ${issue.message}`;
  throw new UnreadableBaseline(`${name}: ${v.getDotPath(issue)} ${problem}`);
}

/** Each entry has one line, and the lines are sorted, so that a change to the file is easy to review. */
export function printBaseline({ accepted, unknown }: AcceptedFindings): string {
  const list = (entries: readonly object[]): string => {
    const lines = entries.map((entry) => `    ${oneLine(entry)}`).sort();
    return lines.length === 0 ? "[]" : `[\n${lines.join(",\n")}\n  ]`;
  };
  return `{
  "format": "${FORMAT}",
  "version": ${VERSION},
  "accepted": ${list(accepted.map(withoutDefaults))},
  "unknown": ${list(unknown.map(({ table, commands, cause, reason }) => ({ table, commands, cause, reason })))}
}
`;
}

function withoutDefaults(entry: AcceptedAccess): object {
  const { table, command, who, role, as, effect, columns, through, where, reason } = entry;
  return {
    table,
    command,
    who,
    ...(role !== usualRole(entry) && { role }),
    as,
    ...(effect !== "rows" && { effect }),
    ...(columns.length > 0 && { columns }),
    ...(through !== null && { through }),
    ...(where !== null && { where }),
    reason,
  };
}

function oneLine(entry: object): string {
  return JSON.stringify(entry, null, 1)
    .replace(/\[\n */g, "[")
    .replace(/\n *\]/g, "]")
    .replace(/\n */g, " ");
}
