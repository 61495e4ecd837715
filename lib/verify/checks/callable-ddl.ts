/** Functions by which a caller changes who may reach a table. Their arguments are guessed, and Postgres judges each guess. */

import { qualifiedName, quoteIdent, quoteLiteral } from "../../core/sql/quote";
import type { WitnessAction, WitnessArgument } from "../../core/types";
import type { EffectSummary } from "../../program/ir/types";
import { typeSql } from "../../schema/catalog/keys";
import { relationOf } from "../../schema/catalog/lookup";
import type { Relation, Routine } from "../../schema/catalog/types";
import { ATTACKER_ID } from "../encode/session";
import { familyOf } from "../encode/types";
import type { ScriptBlock } from "../replay/script";
import { scriptBody, verdict, wholeScript } from "../replay/script";
import type { ReplaySession } from "../replay/session";
import { actionSql } from "../replay/step-sql";
import type { EntryPoint } from "../routes/entry-points";
import { entryKey } from "../routes/entry-points";
import { inputParameters } from "../routes/step";
import type { Analysis } from "./types";

/** A replayed call that changed a table's row-level security, policies or grants. */
export interface DdlAttack {
  readonly routine: Routine;
  readonly table: Relation;
  readonly caller: ReplaySession;
  readonly action: WitnessAction;
  /** Whether the caller sent the statement itself, and not just a name. */
  readonly isInjected: boolean;
  readonly reproduction: string;
}

/** Text around a statement that ends the SQL that it is pasted into: at a value, in a string, or in a subquery. */
const INJECTIONS: readonly (readonly [before: string, after: string])[] = [
  ["", ""],
  ["", "; select null"],
  ["null; ", "; select null --"],
  ["'; ", "; select null --"],
  ["select null) hedgerow; ", "; select null from (select null"],
];
/** Parameters after these are not tried, which bounds the replays for one function. */
const MAX_PARAMETERS = 4;

export async function findDdlAttacks(analysis: Analysis): Promise<DdlAttack[]> {
  const { routes, schema, supervision, labelOf } = analysis;
  const attacks: DdlAttack[] = [];
  for (const entry of routes.entries) {
    if (entry.kind !== "call" || schema.trusted.has(entry.routine.oid)) continue;
    const key = `ddl:${entryKey(entry)}`;
    const table = targetOf(analysis, entry.effects);
    if (!table || entry.routine.volatility !== "volatile" || supervision.abandoned.has(key)) continue;
    supervision.onActivity({
      key,
      stage: "replaying",
      label: labelOf({ kind: "replay", path: { kind: "step", entry } }),
    });
    const attack = await attackBy(analysis, entry, table);
    if (attack) attacks.push(attack);
  }
  return attacks;
}

/** The table to aim at: one that the code may alter, with policies to lose if there is one. */
function targetOf({ schema, intent }: Analysis, { anything, alters }: EffectSummary): Relation | undefined {
  const tables = [...intent.tables.keys()]
    .filter((oid) => anything || alters.has(oid))
    .map((oid) => relationOf(schema.catalog, oid));
  const guarded = tables.filter(({ rlsEnabled, origin }) => rlsEnabled && origin === "app");
  return guarded.find(({ policies }) => policies.length > 0) ?? guarded[0] ?? tables[0];
}

async function attackBy(
  analysis: Analysis,
  { routine, roles, effects }: EntryPoint & { readonly kind: "call" },
  table: Relation,
): Promise<DdlAttack | null> {
  const ddl = `alter table ${qualifiedName(table)} ${table.rlsEnabled ? "disable" : "enable"} row level security`;
  const injections = effects.anything
    ? [...INJECTIONS.map(([before, after]) => before + ddl + after), `${qualifiedName(table)}; ${ddl}; select null --`]
    : [];
  const guesses = [
    { args: argumentsFor(analysis, routine, table, null), isInjected: false },
    ...textPositions(analysis, routine).flatMap((position) =>
      injections.map((text) => ({
        args: argumentsFor(analysis, routine, table, { position, text }),
        isInjected: true,
      })),
    ),
  ];
  // An attack that needs no account says more.
  for (const role of roles.toSorted((a, b) => Number(b === "anon") - Number(a === "anon"))) {
    const caller = strangerSession(analysis, role);
    for (const { args, isInjected } of guesses) {
      const form = routine.kind === "procedure" ? "procedure" : "scalar";
      const action: WitnessAction = { kind: "call", schema: routine.schema, name: routine.name, form, args };
      const body = scriptBody([], caller, changesAccess(table, action, role));
      if ((await analysis.db.trial(body)).ok)
        return { routine, table, caller, action, isInjected, reproduction: wholeScript(body) };
    }
  }
  return null;
}

function textPositions({ schema }: Analysis, routine: Routine): number[] {
  return inputParameters(routine)
    .flatMap(({ type }, position) => (familyOf(schema.catalog, type) === "text" ? [position] : []))
    .slice(0, MAX_PARAMETERS);
}

/** Every other text is the table's name, or its schema's, which is what such a function most often expects. */
function argumentsFor(
  { schema: { catalog } }: Analysis,
  routine: Routine,
  table: Relation,
  injected: { readonly position: number; readonly text: string } | null,
): WitnessArgument[] {
  return inputParameters(routine).map(({ name, type, mode }, position) => {
    const cast = typeSql(catalog, type);
    const isName = familyOf(catalog, type) === "text" || /\bregclass$/.test(cast);
    const plain = isName ? (name?.includes("schema") ? table.schema : table.name) : null;
    const text = position === injected?.position ? injected.text : plain;
    return { kind: text === null ? "null" : "string", text: text ?? "null", cast, variadic: mode === "variadic" };
  });
}

function strangerSession({ schema }: Analysis, role: string): ReplaySession {
  if (schema.platform !== "supabase") return { session: { role }, settings: new Map() };
  const claims = { role, ...(role !== "anon" && { sub: ATTACKER_ID }) };
  return { session: { role, claims }, settings: new Map([["request.jwt.claims", JSON.stringify(claims)]]) };
}

/** Raises an error unless the call leaves the table with other row-level security, policies or grants. */
function changesAccess(table: Relation, action: WitnessAction, role: string): ScriptBlock {
  const access = `(select row(relrowsecurity, relforcerowsecurity, relowner, array(select unnest(relacl)::text order by 1),
    array(select row(permissive, roles, cmd, qual, with_check)::text from pg_policies
      where (schemaname, tablename) = (${quoteLiteral(table.schema)}, ${quoteLiteral(table.name)}) order by 1))::text
    from pg_class where oid = to_regclass(${quoteLiteral(qualifiedName(table))}))`;
  return {
    variables: [`hedgerow_before text := ${access};`],
    statements: [
      `set local role ${quoteIdent(role)};`,
      `execute ${quoteLiteral(actionSql(action))};`,
      "reset role;",
      ...verdict(
        `(hedgerow_before is distinct from ${access})`,
        "access to the table is as it was",
        "'access has changed'",
      ),
    ],
  };
}
