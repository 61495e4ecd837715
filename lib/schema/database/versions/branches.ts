/** Migrations that ask for the server's version. The sandbox's own answer would take a branch that the user's doesn't. */
import type { ServerVersions } from "../../../core/postgres-version";
import { tokenize } from "../../../core/sql/tokens";
import { hasWords } from "../../input/classify";
import { type LoadStep, runsCode } from "../plan";

const ASKS_VERSION =
  /\bserver_version|\bsql_implementation_info\b|(?<![\w."]|function\s+)(pg_catalog\.)?version\s*\(\s*\)/i;
const setting = (name: string): string =>
  String.raw`(?:pg_catalog\.)?current_setting\s*\(\s*'+${name}'+(?:::text)?\s*(?:,\s*\w+\s*)?\)`;
const NUMBER = setting("server_version_num");
/** A whole condition, so that no arithmetic applies to either side. */
const COMPARISON = new RegExp(
  String.raw`(?<=\b(?:if|elsif|when|and|or|not)[\s(]+)${NUMBER}\)?::\w+\)?\s*(>=|<=|>|<)\s*(\d+)(?=[\s)]*(?:then|and|or)\b)`,
  "gi",
);

/** The statements that ask for the version as the migrations run, with the definitions of what asks for them. */
export function versionProbes(steps: readonly LoadStep[]): LoadStep[] {
  const asking = steps.filter(
    (step) => ASKS_VERSION.test(step.statement.text) && ASKS_VERSION.test(codeOf(withoutStoredText(step))),
  );
  if (asking.length === 0) return [];
  const definitions = steps.filter(holdsQuery);
  // A plain SELECT of the version decides nothing.
  const run = new Set(steps.filter((step) => runsCode(step) && !/^select\s+version\(\)$/i.test(step.statement.text)));
  for (const { statement } of run) {
    const words = new Set(statement.text.toLowerCase().match(/[\w$]+/g));
    for (const step of definitions) if (words.has(step.head.name?.name.toLowerCase() ?? "")) run.add(step);
  }
  return asking.filter((step) => run.has(step));
}

/** Whether a step creates a function, a view, or a table from a query. */
function holdsQuery({ head: { verb, object }, statement: { tokens } }: LoadStep): boolean {
  if (verb !== "create") return false;
  return object === "table"
    ? hasWords(tokens, "select") || hasWords(tokens, "as", "values")
    : /function|view/.test(object ?? "");
}

/** An INSERT may store SQL as text, as a package registry does. The name of a setting has no spaces, and stays. */
function withoutStoredText({ head, statement: { text } }: LoadStep): string {
  if (head.verb !== "insert") return text;
  const kept = tokenize(text).filter(({ kind, value }) => kind !== "string" || !/\s/.test(value));
  return kept.map(({ start, end }) => text.slice(start, end)).join(" ");
}

/** A statement's text without its comments, also those in a body. */
function codeOf(text: string): string {
  return tokenize(text)
    .map(({ start, end }) => text.slice(start, end).replace(/^[ \t]*--.*/gm, ""))
    .join(" ")
    .replace(/ ?\. ?/g, ".");
}

/** Equal for two servers on which a probe takes the same branches. */
export function branchesOn({ statement }: LoadStep, major: number, minor: number): string {
  const number = major * 10_000 + minor;
  const outcomes: boolean[] = [];
  const rest = statement.text.replace(COMPARISON, (_, operator: string, bound: string) => {
    outcomes.push(operator === ">=" || operator === "<" ? number < Number(bound) : number <= Number(bound));
    return "";
  });
  return ASKS_VERSION.test(codeOf(rest)) ? `version ${major}` : outcomes.join();
}

/** The probe as the oldest of the servers would run it. */
export function withVersionOf({ majors: [major = 0], minor }: ServerVersions, step: LoadStep): LoadStep {
  if (step.action.kind !== "run") return step;
  // These expressions have no quotes, so they fit inside any kind of string.
  const text = (value: string): string => `(${[...value].map((char) => `chr(${char.charCodeAt(0)})`).join(" || ")})`;
  const version = `${major}.${minor ?? 0}`;
  const sql = step.action.sql
    .replace(new RegExp(NUMBER, "gi"), (call) => `(${major * 10_000 + (minor ?? 0)}::text)`.padEnd(call.length))
    .replace(new RegExp(setting("server_version"), "gi"), text(version))
    .replace(/(?<![\w."]|function\s+)(pg_catalog\.)?version\s*\(\s*\)/gi, text(`PostgreSQL ${version} on linux`));
  return { ...step, action: { kind: "run", sql } };
}

/** Whether a probe still asks the sandbox, as one that reads `pg_settings` does. */
export function asksSandbox({ action }: LoadStep): boolean {
  return action.kind === "run" && ASKS_VERSION.test(codeOf(action.sql));
}
