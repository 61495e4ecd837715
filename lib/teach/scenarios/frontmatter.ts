import * as v from "valibot";
import { isMap, isScalar, parseDocument } from "yaml";
import { PRODUCTS, STAGES, SUITES, TOPICS } from "./results";
import { BadScenario } from "./types";

const Several = v.pipe(
  v.unknown(),
  v.transform((value): unknown[] => (Array.isArray(value) ? value : [value])),
  v.nonEmpty("Expected at least one"),
);

const FrontmatterSchema = v.strictObject({
  stage: v.picklist(STAGES),
  suite: v.picklist(SUITES),
  product: v.pipe(Several, v.array(v.picklist(PRODUCTS))),
  topic: v.pipe(Several, v.array(v.picklist(TOPICS))),
  motivation: v.pipe(v.string(), v.trim(), v.nonEmpty("Expected some text")),
  hard: v.optional(v.boolean(), false),
  platform: v.optional(v.picklist(["supabase", "postgres"]), "supabase"),
  changes: v.optional(v.array(v.string()), []),
});

export type Frontmatter = v.InferOutput<typeof FrontmatterSchema>;

const KEYS = Object.keys(FrontmatterSchema.entries);

/** Splits a PROMPT.md into its frontmatter and its task. `place` names the file in errors. */
export function readPrompt(text: string, place: string): { facts: Frontmatter; task: string } {
  const [, head, task] = /^\ufeff?(---\r?\n.*?)^---[ \t]*$(.*)/ms.exec(text) ?? [];
  if (head === undefined || task === undefined || !/^\ufeff?---/.test(text))
    throw new BadScenario(`${place}:1`, "it must start with frontmatter between two lines of ---");
  const lineAt = (offset: number): string => `${place}:${head.slice(0, offset).split("\n").length}`;
  const yaml = parseDocument(head, { prettyErrors: false, logLevel: "silent" });
  const [flaw] = yaml.errors;
  if (flaw) throw new BadScenario(lineAt(flaw.pos[0]), flaw.message);
  if (!isMap(yaml.contents)) throw new BadScenario(`${place}:2`, "the frontmatter must be lines of `key: value`");

  const { success, output, issues } = v.safeParse(FrontmatterSchema, yaml.toJS());
  if (!success) {
    const keyOf = (issue: v.BaseIssue<unknown>): string => String(issue.path?.[0].key);
    // A misspelt key causes two issues, an unknown key and a missing one. Report the unknown key.
    const issue = issues.find((each) => !KEYS.includes(keyOf(each))) ?? issues[0];
    const name = keyOf(issue);
    const entry = yaml.contents.items.find(({ key }) => isScalar(key) && String(key.value) === name);
    if (!entry) throw new BadScenario(`${place}:1`, `the frontmatter has no "${name}"`);
    const problem = KEYS.includes(name)
      ? `"${name}" can't be read. ${issue.message}`
      : `unknown key "${name}". The keys are ${KEYS.join(", ")}`;
    throw new BadScenario(lineAt(entry.key.range[0]), problem);
  }
  if (task.trim() === "") throw new BadScenario(place, "no task follows the frontmatter");
  return { facts: output, task: task.trim() };
}
