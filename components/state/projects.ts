/** Tells a newer copy of a project from another project, and decides what the user's work keeps in each case. */

import type { ExampleApp } from "../../content/examples";
import type { SourceFile } from "../../lib/core/request";
import type { Workspace } from "../../lib/features/share/workspace";
import { withAnswer } from "../../lib/program/intent/edit";
import { hasFixes, hasOwnIntent, isBlank, sameSchema, sourcesOf } from "./workspace";

const CREATED_TABLE = /\bcreate\s+(?:\w+\s+)?table\s+(?:if\s+not\s+exists\s+)?(?:[\w"\\]+\.)?["\\]*([\p{L}\d_]+)/giu;

/** The tables that a text creates. It is read without the engine, so that it is known at once and despite errors. */
export function tablesIn(files: readonly Pick<SourceFile, "text">[]): string[] {
  const names = files.flatMap(({ text }) =>
    [...text.matchAll(CREATED_TABLE)].map(([, name = ""]) => name.toLowerCase()),
  );
  return [...new Set(names)];
}

/** A project gains tables as it grows, and keeps most of those that it had. */
export function isSameProject(older: readonly string[], newer: readonly string[]): boolean {
  const shared = older.filter((table) => newer.includes(table)).length;
  return shared * 3 >= older.length * 2 && shared * 3 >= newer.length && shared > 0;
}

/**
 * The newer files with the user's answers, options and console. The older files become the baseline, unless one is
 * pinned. Applied fixes are left behind: the newer copy has them if they reached the project.
 */
export function withNewerCopy(older: Workspace, newer: Workspace): Workspace {
  const { platform, defaultGrants, postgresVersion, useIntent, console, intent = "" } = older;
  const isUnchanged = sameSchema({ files: older.files }, { files: newer.files });
  return {
    platform,
    defaultGrants,
    postgresVersion,
    useIntent,
    console,
    baseline: older.baseline ?? (isUnchanged ? undefined : { files: older.files }),
    ...newer,
    intent: isBlank(newer.intent) ? intent : withAnswersOf(intent, newer.intent ?? ""),
    intentName: newer.intentName ?? older.intentName,
  };
}

/** The project's own intent file decides the rules. The answers that were given in the page are added to it. */
function withAnswersOf(answered: string, intent: string): string {
  const answers = answered.split(/^(?=\[)/m).find((section) => /^\[@answers\]/i.test(section));
  return answers && /[=:]/.test(answers) ? withAnswer(intent, answers) : intent;
}

/**
 * What else must change when another project's schema is pasted over a file: the fixes and an example's intent were
 * about other tables. Null for an ordinary edit. `workspace` is from before the edit.
 */
export function afterPasteOver(
  workspace: Workspace,
  { name, text }: SourceFile,
  examples: readonly ExampleApp[],
): Partial<Workspace> | null {
  const [only, ...others] = workspace.files;
  const old = sourcesOf(workspace).find((file) => file.name === name)?.text ?? "";
  if (!only || others.length > 0) return null;
  const isOnFixes = name !== only.name;
  const isExampleIntent = !isBlank(workspace.intent) && !hasOwnIntent(workspace, examples);
  if (isOnFixes ? !examples.some(({ schema }) => schema === only.text) : !isExampleIntent && !hasFixes(workspace))
    return null;

  const tables = tablesIn([{ text }]);
  if (tables.length === 0) return null;
  if (isOnFixes && (text.includes(old.trim()) || isSmallEdit(old, text))) return null;
  // The file may have been emptied first, so the intent and the fixes say which tables they are about.
  const about = [workspace.intent ?? "", ...(workspace.appended ?? []).map((file) => file.text)].join("\n");
  const named = [...about.matchAll(/^\[(?:\w+\.)?(\w+)\]|\b(?:on|table) \w+\.(\w+)/gm)].map(([, a, b]) => a ?? b ?? "");
  const found = named.filter((table) => new RegExp(`\\b${table}\\b`, "i").test(text));
  if (named.length === 0 ? isSmallEdit(old, text) : found.length * 2 > named.length) return null;
  return {
    ...(isOnFixes && { files: [{ name: only.name, text }] }),
    ...(workspace.appended && { appended: undefined }),
    ...(isExampleIntent && { intent: "" }),
  };
}

function isSmallEdit(old: string, text: string): boolean {
  const part = Math.ceil(old.length / 3);
  return old !== "" && (text.startsWith(old.slice(0, part)) || text.endsWith(old.slice(-part)));
}
