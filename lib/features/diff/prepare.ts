import type { Supervision } from "../../core/progress";
import type { CheckRequest, Diagnostic } from "../../core/types";
import { prepareAnalysis } from "../../diagnose/prepare";
import { readCallers } from "../../program/intent/callers";
import { type IntentError, locator, reportErrors } from "../../program/intent/errors";
import { normalise, parseIni } from "../../program/intent/ini";
import { groupSections } from "../../program/intent/outline";
import type { Catalog } from "../../schema/catalog/types";
import type { LoadedSchema } from "../../schema/database/load";
import type { EngineContext } from "../../schema/engine-context";
import type { Analysis } from "../../verify/checks/types";
import type { DiffRequest } from "../../verify/compare/types";
import { Routes } from "../../verify/routes/routes";

export interface Version {
  readonly loaded: LoadedSchema;
  /** Null if no table loaded. */
  readonly analysis: Analysis | null;
  readonly diagnostics: readonly Diagnostic[];
}

export type Versions = Readonly<Record<keyof DiffRequest, Version>>;

/** Loads both schemas on one platform, with the union of their caller roles. */
export async function prepareVersions(engineContext: EngineContext, request: DiffRequest): Promise<Versions> {
  const { supervision } = engineContext;
  const platform = request.new.platform ?? request.old.platform;
  let before = await engineContext.loadBeside({ ...request.old, platform });
  let after = await engineContext.load({ ...request.new, platform });
  // A schema that mentions nothing of Supabase can still be an early version of one that does.
  if (before.platform !== after.platform) {
    if (before.platform === "postgres")
      before = await engineContext.loadBeside({ ...request.old, platform: "supabase" });
    else after = await engineContext.load({ ...request.new, platform: "supabase" });
  }
  const [old, current] = [
    await versionOf(before, request.old, after.catalog, supervision),
    await versionOf(after, request.new, before.catalog, supervision),
  ];
  const callers = new Set([...old.callers, ...current.callers]);
  return { old: withCallers(old, callers), new: withCallers(current, callers) };
}

async function versionOf(
  loaded: LoadedSchema,
  request: CheckRequest,
  opposite: Catalog,
  supervision: Supervision,
): Promise<Version & { readonly callers: readonly string[] }> {
  const { analysis, diagnostics } = await prepareAnalysis(loaded, { ...request, intent: undefined }, supervision);
  // Only `[@callers]` is read. The rest of the intent may be written for either version, so its errors are ignored.
  const text = normalise(request.intent ?? "");
  const declared = groupSections(parseIni(text, []), loaded.catalog, [])?.callers.roles?.value ?? null;
  const problems: IntentError[] = [];
  const roles = new Map([...opposite.roles, ...loaded.catalog.roles]);
  const callers = readCallers(
    declared,
    declared ? { ...loaded.catalog, roles } : loaded.catalog,
    loaded.platform,
    problems,
  );
  const mistakes = reportErrors(problems, locator(request.intentName ?? "hedgerow.intent", text)).diagnostics;
  return {
    loaded,
    analysis: problems.length > 0 ? null : analysis,
    diagnostics: [...diagnostics, ...mistakes],
    callers: callers.roles,
  };
}

function withCallers({ loaded, analysis, diagnostics }: Version, callers: ReadonlySet<string>): Version {
  if (!analysis) return { loaded, analysis, diagnostics };
  const { intent, schema } = analysis;
  const roles = [...callers].filter((role) => schema.catalog.roles.has(role));
  const routes = roles.join() === intent.callers.roles.join() ? analysis.routes : new Routes(schema, roles);
  return {
    loaded,
    diagnostics,
    analysis: { ...analysis, intent: { ...intent, callers: { ...intent.callers, roles } }, routes },
  };
}
