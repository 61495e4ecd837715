/** Reads cases: small apps with known answers. See test/cases/README.md. */

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import * as v from "valibot";
import { checkRequestOf, readInputs } from "../../cli/inputs";
import { schemaArguments } from "../../cli/schema-arguments";
import type { CheckRequest, Platform } from "../../lib/core/types";

export const CASES_FOLDER = fileURLToPath(new URL("../cases", import.meta.url));

/** The functions that a `truth.sql` is written in. */
export const TRUTH_HELPERS = readFileSync(join(CASES_FOLDER, "truth-helpers.sql"), "utf8");

const Cells = v.optional(v.array(v.pipe(v.string(), v.regex(/^[^.]+\..+ (select|insert|update|delete)$/))), []);
const Count = v.optional(v.pipe(v.number(), v.integer(), v.minValue(0)));
const Phrase = v.pipe(v.string(), v.nonEmpty());

const CELL_LISTS = {
  vulnerable: Cells,
  isolated: Cells,
  broken: Cells,
  raised: Cells,
  notIsolated: Cells,
  notVulnerable: Cells,
  decided: Cells,
};
const CaseFile = v.strictObject({
  about: v.string(),
  source: v.optional(v.string()),
  needs: v.optional(v.array(v.string())),
  ...CELL_LISTS,
  problems: Count,
  questions: Count,
  mentions: v.optional(v.array(Phrase), []),
  title: v.optional(Phrase),
  platform: v.optional(v.picklist(["supabase", "postgres"])),
});

export type CaseLabel = keyof typeof CELL_LISTS;

export interface Case {
  readonly name: string;
  /** The name of the folder that holds the case, such as `basics`. */
  readonly group: string;
  readonly folder: string;
  /** Absent where the input is the folder `project`. */
  readonly schema: string | undefined;
  readonly intent: string | undefined;
  readonly truth: string | undefined;
  /** By cell, named as `cellName` names it. */
  readonly labels: ReadonlyMap<string, CaseLabel>;
  readonly maxProblems: number | undefined;
  readonly maxQuestions: number | undefined;
  readonly mentions: readonly string[];
  readonly title: string | undefined;
  /** The platform that Hedgerow must detect. */
  readonly platform: Platform | undefined;
}

/** The cases of these groups in test/cases or, with no group, of all. */
export function readCases(...groups: string[]): Case[] {
  return (groups.length > 0 ? groups : ["."]).flatMap((group) => casesIn(join(CASES_FOLDER, group)));
}

/** Every case at or below a folder, in the order of their paths. */
export function casesIn(folder: string): Case[] {
  if (existsSync(join(folder, "case.json"))) return [readCase(folder)];
  if (existsSync(join(folder, "schema.sql"))) throw new Error(`${folder} has no case.json.`);
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => name)
    .sort()
    .flatMap((name) => casesIn(join(folder, name)));
}

/** The corrected version of a case, which is named `NAME-fixed`. */
export function twinOf({ folder }: Case): Case | undefined {
  return existsSync(`${folder}-fixed`) ? readCase(`${folder}-fixed`) : undefined;
}

/** What to ask the engine. A project is read by the code behind `hedgerow check project`. */
export async function requestForCase({ folder, schema, intent }: Case): Promise<CheckRequest> {
  if (schema !== undefined) return { files: [{ name: "schema.sql", text: schema }], intent };
  const args = schemaArguments("check", {}, ["project"]);
  return checkRequestOf(await readInputs(args, { cwd: folder, stdin: () => Readable.from([]) }), args);
}

function readCase(folder: string): Case {
  const read = (name: string): string | undefined =>
    existsSync(join(folder, name)) ? readFileSync(join(folder, name), "utf8") : undefined;
  const path = join(folder, "case.json");
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), CaseFile), read("case.json"));
  if (!parsed.success) throw new Error(`${path}: ${v.summarize(parsed.issues)}`);
  const file = parsed.output;
  const labels = (Object.keys(CELL_LISTS) as CaseLabel[]).flatMap((label) =>
    file[label].map((cell) => [cell.replace(/^public\./, ""), label] as const),
  );
  if (labels.length === 0) throw new Error(`${path} labels no cell.`);
  if (new Map(labels).size < labels.length) throw new Error(`${path} labels a cell twice.`);
  const schema = read("schema.sql");
  if ((schema !== undefined) === existsSync(join(folder, "project"))) {
    throw new Error(`${folder} needs either schema.sql or the folder project.`);
  }
  if (schema === undefined && read("truth.sql") !== undefined)
    throw new Error(`${folder}/truth.sql needs a schema.sql.`);
  return {
    name: basename(folder),
    group: basename(dirname(folder)),
    folder,
    schema,
    intent: read("app.intent"),
    truth: read("truth.sql"),
    labels: new Map(labels),
    maxProblems: file.problems,
    maxQuestions: file.questions,
    mentions: file.mentions,
    title: file.title,
    platform: file.platform,
  };
}
