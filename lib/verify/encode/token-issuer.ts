/** How the schema decides the claims of a caller's next token: by an access token hook, or by writing their account. */

import { must } from "../../core/unreachable";
import { fieldsChangedBy } from "../../program/ir/effect-analysis";
import { directEffectsOf } from "../../program/ir/effect-summary";
import type { EffectSummary, Expr } from "../../program/ir/types";
import { reachableCode } from "../../schema/catalog/auth-functions";
import { appRoutines, findRelation, tableName } from "../../schema/catalog/lookup";
import { canExecute, hasPrivilege } from "../../schema/catalog/privileges";
import type { Oid, Relation, Routine } from "../../schema/catalog/types";
import type { AnalyzedSchema } from "./context";
import { columnIndex } from "./rows";
import { TYPE } from "./types";

export interface TokenIssuer {
  /** The functions that may be the access token hook, with all the code that each may run. */
  readonly hooks: readonly { readonly routine: Routine; readonly code: string }[];
  readonly users: Relation;
  /** The claims that come from a column of `auth.users` which the schema writes or its hook reads. */
  readonly copied: ReadonlyMap<string, number>;
  /** The tables whose rows decide a claim. */
  readonly sources: ReadonlySet<Oid>;
}

const COLUMN_OF_CLAIM: Readonly<Record<string, string>> = {
  app_metadata: "raw_app_meta_data",
  user_metadata: "raw_user_meta_data",
  email: "email",
  phone: "phone",
  role: "role",
  is_anonymous: "is_anonymous",
};

/** The claims' settings by name, or a setting whose name is computed. */
const MAY_READ_CLAIMS = /request\.jwt|current_setting\s*\((?!\s*'[^']*'(::text)?\s*[,)])/i;

const issuers = new WeakMap<AnalyzedSchema, TokenIssuer | null>();

/** Null if nothing that the schema stores can change a claim. */
export function tokenIssuerOf(schema: AnalyzedSchema): TokenIssuer | null {
  if (!issuers.has(schema)) issuers.set(schema, findIssuer(schema));
  return issuers.get(schema) ?? null;
}

function findIssuer(schema: AnalyzedSchema): TokenIssuer | null {
  const { catalog, effects, platform } = schema;
  const users = findRelation(catalog, "auth", "users");
  if (platform !== "supabase" || !users) return null;
  const hooks = hooksOf(schema);
  const written = writtenColumns(schema, users);
  const copied = new Map(
    Object.entries(COLUMN_OF_CLAIM).flatMap(([claim, name]) => {
      const column = columnIndex(users, name);
      // Users write their own user_metadata, so it matters only where a rule or a hook reads it.
      const matters =
        claim === "user_metadata"
          ? schema.rulesTrustMetadata || hooks.some(({ code }) => code.includes(claim))
          : written.has(column);
      return matters && column >= 0 ? [[claim, column] as const] : [];
    }),
  );
  const read = hooks.flatMap(({ routine }) => {
    const { reads, anything } = effects.ofRoutine(routine.oid);
    return [...(anything ? catalog.relations.keys() : reads)];
  });
  const sources = new Set([...read, ...(copied.size > 0 ? [users.oid] : [])]);
  return sources.size > 0 ? { hooks, users, copied, sources } : null;
}

/** With no config, a hook is a function from an event to its claims that Supabase Auth may run, or that is named as one. */
export function hooksOf({ catalog, accessTokenHook }: AnalyzedSchema): TokenIssuer["hooks"] {
  if (accessTokenHook === null) return [];
  const isJson = (type: Oid): boolean => type === TYPE.jsonb || type === TYPE.json;
  return appRoutines(catalog).flatMap((routine) => {
    const { kind, parameters, returnType, returnsSet, name } = routine;
    const [event, ...others] = parameters.filter(({ mode }) => mode !== "out");
    const hasShape = event && others.length === 0 && isJson(event.type) && isJson(returnType) && !returnsSet;
    if (kind !== "function" || !hasShape) return [];
    const code = reachableCode(catalog, routine);
    const isHook = accessTokenHook
      ? tableName(routine) === accessTokenHook
      : /['{"]claims\b/.test(code) && (canExecute(catalog, "supabase_auth_admin", routine) || /hook|token/i.test(name));
    return isHook ? [{ routine, code }] : [];
  });
}

/** A hook that reads a table, and that the intent doesn't trust. */
export function hookReading(
  { effects, trusted }: AnalyzedSchema,
  { hooks }: TokenIssuer,
  table: Relation,
): Routine | undefined {
  const mayRead = ({ reads, anything }: EffectSummary): boolean => anything || reads.has(table.oid);
  return hooks.find(({ routine: { oid } }) => mayRead(effects.ofRoutine(oid)) && !trusted.has(oid))?.routine;
}

/** A hook that only one of two schemas has, or whose code differs between them. */
export function changedHook(a: AnalyzedSchema, b: AnalyzedSchema): Routine | undefined {
  const [ours, theirs] = [a, b].map((schema) => (schema.platform === "supabase" ? hooksOf(schema) : []));
  const all = [...must(ours), ...must(theirs)];
  const isIn = (hooks: TokenIssuer["hooks"] = [], code: string): boolean => hooks.some((hook) => hook.code === code);
  return all.find(({ code }) => !isIn(ours, code) || !isIn(theirs, code))?.routine;
}

/** The columns of an existing or a new account that the app's own code, views or policies let anyone set. */
function writtenColumns({ catalog, program, effects }: AnalyzedSchema, users: Relation): Set<number> {
  const isGranted = ["anon", "authenticated"].some((role) => hasPrivilege(catalog, role, users, "update"));
  if (users.policies.length > 0 || isGranted) return new Set(users.columns.keys());
  const code = [...program.relations.values()];
  const bodies = [...program.bodies.values(), ...code.flatMap(({ triggers }) => triggers.map(({ body }) => body))];
  const summaries: EffectSummary[] = [
    ...bodies.map(({ statements }) => directEffectsOf(catalog, statements)),
    ...code.flatMap(({ rules }) => rules.map(({ summary }) => summary)),
    ...[...catalog.relations.values()]
      .filter(
        ({ origin, view }) => origin === "app" && view?.writable.includes("update") && view.sql.includes("auth.users"),
      )
      .map(({ oid }) => effects.ofWrite(oid, "update")),
  ];
  const rewritten = users.triggers.flatMap(({ timing, perRow }, index) =>
    timing === "before" && perRow
      ? [...fieldsChangedBy(must(program.relations.get(users.oid)?.triggers[index]).body, users)]
      : [],
  );
  return new Set([...rewritten, ...summaries.flatMap(({ writes }) => [...(writes.get(users.oid)?.update ?? [])])]);
}

/** The code that may set the `role` claim: a hook that names it, and what names both `auth.users` and that column. */
export function roleSetters({ catalog }: AnalyzedSchema, { hooks, users, copied }: TokenIssuer): string[] {
  const isOnUsers = (routine: Oid): boolean => users.triggers.some((trigger) => trigger.routine === routine);
  const writers = appRoutines(catalog).filter(
    ({ oid, source }) =>
      copied.has("role") && (isOnUsers(oid) || /\bupdate\b[^;]*\busers\b/i.test(source?.definition ?? "")),
  );
  return [
    ...hooks.flatMap(({ code }) => (/['{,"]\s*role\b/.test(code) ? code : [])),
    ...writers.map((routine) => reachableCode(catalog, routine)),
  ];
}

/** The tables whose rows decide the claims that a condition may read. */
export function claimSourcesOf(schema: AnalyzedSchema, { sql, expr }: { sql: string; expr: Expr }): Oid[] {
  const issuer = tokenIssuerOf(schema);
  if (!issuer) return [];
  const { calls, reads } = schema.effects.of(expr);
  const texts = [sql, ...[...reads].map((oid) => schema.catalog.relations.get(oid)?.view?.sql)];
  const called = [...calls].flatMap((oid) => schema.catalog.routines.get(oid) ?? []);
  const readsClaims = (routine: Routine): boolean =>
    routine.origin === "app"
      ? !routine.source || MAY_READ_CLAIMS.test(routine.source.definition)
      : /^auth\.(jwt|email)$/.test(tableName(routine));
  return texts.some((text) => text?.includes("request.jwt")) || called.some(readsClaims) ? [...issuer.sources] : [];
}

export function changesClaims(schema: AnalyzedSchema, { writes }: EffectSummary): boolean {
  return [...(tokenIssuerOf(schema)?.sources ?? [])].some((oid) => writes.has(oid));
}
