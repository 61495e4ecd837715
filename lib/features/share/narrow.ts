import type { CheckRequest, Finding, Platform } from "../../core/types";
import { examine } from "../../diagnose/check";
import type { EngineContext } from "../../schema/engine-context";
import { readSchema } from "../../schema/input/read";
import { sliceSchema } from "./excerpt";
import type { Workspace } from "./workspace";

export interface NarrowRequest {
  readonly request: CheckRequest;
  /** One of the request's findings, and the platform of its report. */
  readonly finding: Finding;
  readonly platform: Platform;
}

/** A workspace with only the SQL that a finding needs, checked to give that finding again. Null if none does. */
export async function narrow(
  engineContext: EngineContext,
  { request, finding, platform }: NarrowRequest,
): Promise<Workspace | null> {
  const { intent = "", exposedSchemas, extraSearchPath, signup, accessTokenHook, postgresVersion } = request;
  const { files, appended, hasAllGrants } = readSchema(request);
  const statements = [...files, ...appended].flatMap((file) => file.statements);
  const defaultGrants = hasAllGrants ? false : request.defaultGrants;
  const steps = finding.witness?.steps.map(({ query }) => query) ?? [];
  const core = [finding.table ?? finding.title, ...steps, ...(finding.witness?.seed.map(({ table }) => table) ?? [])];
  let tried = "";
  for (const isTight of [true, false]) {
    const cut = sliceSchema(statements, intent, core, isTight);
    if (cut.sql === tried) continue;
    tried = cut.sql;
    const smaller = {
      files: [{ name: "schema.sql", text: cut.sql }],
      intent: cut.intent === "" ? undefined : cut.intent,
      platform,
      defaultGrants,
      exposedSchemas,
      extraSearchPath,
      signup,
      accessTokenHook,
      postgresVersion,
    };
    const { findings } = (await examine(await engineContext.load(smaller), smaller, engineContext.supervision)).report;
    const again = findings.find((other) => isSame(other, finding));
    if (again) return { ...smaller, finding: again.id };
  }
  return null;
}

function isSame(a: Finding, b: Finding): boolean {
  const facts = ["rule", "verdict", "table", "command", "role", "policy", "policy_expr", "title"] as const;
  return facts.every((fact) => a[fact] === b[fact]);
}
