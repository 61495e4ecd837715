/** Reads and changes a workspace, which holds all the user's input. The rest of the page is derived from it. */

import type { ExampleApp } from "../../content/examples";
import type { CheckRequest, SourceFile } from "../../lib/core/types";
import type { Workspace } from "../../lib/features/share/workspace";
import { hasOwnSession } from "../console/sessions";

export const SCHEMA_FILE = "schema.sql";
const INTENT_FILE = "hedgerow.intent";
const FIXES_FILE = "hedgerow-fixes.sql";

export function fromText(schema: string, intent = ""): Workspace {
  return { files: [{ name: SCHEMA_FILE, text: schema }], intent };
}

export function fromExample({ schema, intent }: ExampleApp): Workspace {
  return fromText(schema, intent);
}

export function isBlank(text = ""): boolean {
  return !/\S/.test(text);
}

/** Every file of SQL, in the order in which they apply. */
export function sourcesOf({ files, appended = [] }: Pick<Workspace, "files" | "appended">): SourceFile[] {
  return [...files, ...appended];
}

export function hasSql(workspace: Pick<Workspace, "files" | "appended">): boolean {
  return sourcesOf(workspace).some(({ text }) => !isBlank(text));
}

/** Whether fixes were applied here. The user's database doesn't have them. */
export function hasFixes({ appended = [] }: Pick<Workspace, "appended">): boolean {
  return appended.some(({ text }) => !isBlank(text));
}

export function intentFileOf({ intentName = INTENT_FILE }: Workspace): string {
  return intentName;
}

export function toRequest(workspace: Workspace): CheckRequest {
  const { useIntent = true, intent, finding, console, baseline, sharesSources, ...request } = workspace;
  return {
    ...request,
    intent: useIntent && !isBlank(intent) ? intent : undefined,
    intentName: intentFileOf(workspace),
  };
}

export function sameRequest(a: CheckRequest, b: CheckRequest): boolean {
  return a.intent === b.intent && a.intentName === b.intentName && a.sources === b.sources && sameSchema(a, b);
}

/** Whether two requests load the same database, whatever their intents. */
export function sameSchema(a: CheckRequest, b: CheckRequest): boolean {
  const options = ({ files, appended, intent, intentName, sources, ...rest }: CheckRequest): string =>
    JSON.stringify(
      Object.entries(rest)
        .filter(([, value]) => value !== undefined)
        .sort(),
    );
  const [ours, theirs] = [sourcesOf(a), sourcesOf(b)];
  return (
    options(a) === options(b) &&
    ours.length === theirs.length &&
    ours.every(({ name, text }, index) => name === theirs[index]?.name && text === theirs[index].text)
  );
}

export function hasOwnIntent({ intent }: Workspace, examples: readonly ExampleApp[]): boolean {
  return !isBlank(intent) && examples.every((example) => example.intent !== intent);
}

/** Whether replacing the workspace would lose something that no example can bring back. */
export function hasOwnText(workspace: Workspace, examples: readonly ExampleApp[]): boolean {
  const isOwn = ({ text }: SourceFile): boolean => !isBlank(text) && examples.every(({ schema }) => schema !== text);
  return sourcesOf(workspace).some(isOwn) || hasOwnIntent(workspace, examples) || hasOwnSession(workspace.console);
}

export function withText(workspace: Workspace, name: string, text: string): Partial<Workspace> {
  const part = workspace.appended?.some((file) => file.name === name) ? "appended" : "files";
  const files = workspace[part] ?? [];
  const isThere = files.some((file) => file.name === name);
  return {
    [part]: isThere ? files.map((file) => (file.name === name ? { name, text } : file)) : [...files, { name, text }],
  };
}

export function withoutFile({ files, appended }: Workspace, name: string): Partial<Workspace> {
  const isOther = (file: SourceFile): boolean => file.name !== name;
  return { files: files.filter(isOther), appended: appended?.filter(isOther) };
}

export function freeName(workspace: Workspace, wanted: string): string {
  const taken = new Set(sourcesOf(workspace).map(({ name }) => name));
  let name = wanted;
  for (let copy = 2; taken.has(name); copy++) name = wanted.replace(/\.sql$/, `-${copy}.sql`);
  return name;
}

/** Appends SQL in a separate last file, because the user's files may be applied migrations, or not SQL at all. */
export function appendSql(workspace: Workspace, sql: string): Partial<Workspace> {
  const { appended = [] } = workspace;
  const { name, text } = appended.at(-1) ?? { name: freeName(workspace, FIXES_FILE), text: "" };
  const before = isBlank(text) ? "" : `${text.trimEnd()}\n\n`;
  return { appended: [...appended.slice(0, -1), { name, text: `${before}${sql.trim()}\n` }] };
}
