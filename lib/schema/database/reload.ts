/** Decides whether the schema that is already loaded can serve a request, with the same result as a new load. */
import type { CheckRequest, SourceFile } from "../../core/types";
import type { LoadPlan } from "./load-plan";
import { type LoadStep, runsCode } from "./plan";
import { SETS_DEFAULT_PATH } from "./search-path";

/** A load ends by resetting the session and disabling event triggers, so SQL that uses either can't be extended. */
const CHANGES_SESSION = /\bset_config\b|\bset\s+(local|session|role|search_path|schema)\b/i;
const EVENT_TRIGGER = /\bevent\s+trigger\b/i;

export function isSameSchema(a: CheckRequest, b: CheckRequest): boolean {
  const isSame = (ours: readonly SourceFile[] = [], theirs: readonly SourceFile[] = []): boolean =>
    ours.length === theirs.length &&
    ours.every(({ name, text }, index) => name === theirs[index]?.name && text === theirs[index].text);
  return (
    a.platform === b.platform &&
    (a.exposedSchemas === undefined) === (b.exposedSchemas === undefined) &&
    a.postgresVersion === b.postgresVersion &&
    a.defaultGrants === b.defaultGrants &&
    isSame(a.files, b.files) &&
    isSame(a.appended, b.appended) &&
    isSame(a.looseFiles, b.looseFiles) &&
    isSame(a.generatedTypes && [a.generatedTypes], b.generatedTypes && [b.generatedTypes])
  );
}

/** The CREATE POLICY statements that follow all of `before`. Null if the plans differ in anything else. */
export function addedPolicies(before: LoadPlan, after: LoadPlan): LoadStep[] | null {
  const [oldFiles, newFiles] = [
    [...before.files, ...before.appended],
    [...after.files, ...after.appended],
  ];
  const [was, now] = [oldFiles.flat(), newFiles.flat()];
  const added = now.slice(was.length);
  const [first] = added;
  const isAlike =
    before.loose.length + after.loose.length === 0 &&
    before.generatedTypes?.text === after.generatedTypes?.text &&
    JSON.stringify(before.options) === JSON.stringify(after.options) &&
    JSON.stringify(before.server) === JSON.stringify(after.server) &&
    was.every((step, index) => isSameStep(step, now[index]));
  if (!first || !isAlike || !added.every(createsPolicy)) return null;

  const text = was.map(({ statement }) => statement.text).join(";\n");
  // Adopting PostgreSQL 15's role inheritance changes the catalog, so the difference would not be found again.
  if (/\balter\s+(role|user)\b[^;]*inherit\b/i.test(text)) return null;
  if (EVENT_TRIGGER.test(text) || SETS_DEFAULT_PATH.test(text)) return null;
  if (now.some(({ statement }) => statement.leeway !== null)) return null;
  const sameFile = newFiles.find((steps) => steps.includes(first)) ?? [];
  const maySet = CHANGES_SESSION.test(text);
  const leavesSessionAlone = (step: LoadStep): boolean =>
    step.action.kind === "run" && !["set", "reset"].includes(step.head.verb) && !(maySet && runsCode(step));
  return sameFile.every(leavesSessionAlone) ? added : null;
}

function isSameStep(a: LoadStep, b: LoadStep | undefined): boolean {
  const facts = ({ key, statement, action }: LoadStep): string =>
    JSON.stringify([key, statement.location, statement.copyData, action.kind, "sql" in action && action.sql]);
  return b !== undefined && a.statement.text === b.statement.text && facts(a) === facts(b);
}

function createsPolicy({ head, action }: LoadStep): boolean {
  return action.kind === "run" && head.verb === "create" && head.object === "policy";
}
