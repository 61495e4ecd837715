/** Reads a scenario from the files of its folder. */
import { readPrompt } from "./frontmatter";
import { FINDINGS_FILE, INTENT_FILE, SUITE_FILE, withSql } from "./layout";
import { BadScenario, type Evaluation, type Files, type Scenario } from "./types";

const SOLUTION = /^(reference|(?:right|wrong)\/[^/.]+)(?:\.(sql|json)|\/(.+))$/;

/** `folder` names the scenario's folder in errors. */
export function readScenario(id: string, folder: string, files: Files, evaluation: Evaluation): Scenario {
  const required = (name: string): string => {
    const text = files[name];
    if (text === undefined) throw new BadScenario(folder, `it has no ${name}`);
    return text;
  };
  const { facts, task } = readPrompt(required("PROMPT.md"), `${folder}/PROMPT.md`);
  const intent = required(INTENT_FILE);
  const project = under("project/", files);
  const given = Object.keys(project).find((path) => path.endsWith(".intent"));
  if (given) throw new BadScenario(`${folder}/project/${given}`, "the intent must stay out of the agent's project");

  const start = { project, platform: facts.platform };
  const solutions: Record<string, Files> = {};
  for (const [path, text] of Object.entries(files)) {
    const [, name, extension, inner] = SOLUTION.exec(path) ?? [];
    if (name === undefined) continue;
    const base = solutions[name] ?? project;
    const target = inner ?? (facts.stage === "investigate" ? FINDINGS_FILE : SUITE_FILE);
    solutions[name] = extension === "sql" ? withSql(start, base, "answer", text) : { ...base, [target]: text };
  }
  if (!solutions.reference) throw new BadScenario(folder, "it has no reference.sql, reference.json or reference/");

  const title = /^# +(.+)/.exec(task)?.[1]?.trim() ?? id;
  const [laterRows, mutants] = [files["rows.sql"] ?? null, under("mutants/", files)];
  return { id, title, ...facts, task, project, intent, laterRows, mutants, solutions, evaluation };
}

function under(folder: string, files: Files): Files {
  return Object.fromEntries(
    Object.entries(files).flatMap(([path, text]) =>
      path.startsWith(folder) ? [[path.slice(folder.length), text]] : [],
    ),
  );
}
