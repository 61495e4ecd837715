/** The checks that Postgres makes before any row: privileges, and whether row-level security applies. */

import { quoteLiteral } from "../../core/sql/quote";
import { code, listed } from "../../core/words";
import { callOf, nameOf } from "../../schema/catalog/display-names";
import {
  canExecute,
  canUseSchema,
  hasAny,
  hasPrivilege,
  permittedColumns,
  rlsApplies,
} from "../../schema/catalog/privileges";
import type { Catalog, Column, Routine } from "../../schema/catalog/types";
import type { RelationAccess } from "./accesses";
import { type ExplainContext, tryAsSuperuser } from "./context";
import type { PolicyExpansion } from "./expansion";
import type { Precheck } from "./types";
import { quotedPolicyName } from "./wording";

export interface Demands extends Pick<PolicyExpansion, "reads" | "calls"> {
  readonly caller: string;
  readonly accesses: readonly RelationAccess[];
  readonly routines: readonly Routine[];
}

/** The privilege checks, in Postgres's order. Privileges that policies need are listed only if missing. */
export async function grantSteps(context: ExplainContext, demands: Demands): Promise<Precheck[]> {
  const { catalog } = context;
  const { caller, accesses, routines } = demands;
  const named = accesses.filter(({ through }) => through.length === 0).map(({ relation }) => relation);
  const forPolicy = (step: Precheck, need: string): Precheck[] =>
    step.state === "fail" ? [{ state: "fail", sentence: `The policy ${need}, and ${step.sentence}` }] : [];
  const steps = [
    ...[...named, ...routines].map(({ schema }) =>
      held(canUseSchema(catalog, caller, schema), caller, `USAGE on the schema ${code(schema)}`),
    ),
    ...accesses.flatMap((access) => tableSteps(catalog, access)),
    ...demands.reads.flatMap(({ policy, access }) =>
      tableSteps(catalog, access).flatMap((step) =>
        forPolicy(step, `${quotedPolicyName(policy)} reads ${code(nameOf(access.relation))}`),
      ),
    ),
    ...routines.map((routine) => executeStep(catalog, caller, routine)),
    ...demands.calls.flatMap(({ policy, routine }) =>
      forPolicy(executeStep(catalog, caller, routine), `${quotedPolicyName(policy)} calls ${code(callOf(routine))}`),
    ),
  ];
  for (const access of accesses) steps.push(...(await sequenceSteps(context, caller, access)));
  return [...new Map(steps.map((step) => [step.sentence, step])).values()];
}

/** The last step says whether policies apply. */
export function securitySteps(catalog: Catalog, { relation, actor, through }: RelationAccess): Precheck[] {
  const [table, role] = [code(nameOf(relation)), code(actor)];
  const views = through.map(({ view, owner, ...name }): Precheck => {
    const rights = view?.securityInvoker
      ? "is `security_invoker`, so it uses the caller's rights"
      : `uses the rights of its owner, ${code(owner)}, not the caller's`;
    return { state: "note", sentence: `The view ${code(nameOf(name))} ${rights}.` };
  });
  if (rlsApplies(catalog, actor, relation)) {
    const forced = hasAny(catalog, actor, [relation.owner]) ? ", its owner, because it is forced" : "";
    return [...views, { state: "pass", sentence: `Row-level security is on for ${table} and binds ${role}${forced}.` }];
  }
  const attributes = catalog.roles.get(actor);
  const sentence =
    relation.kind === "materialized"
      ? `${table} is a materialized view, which can't have row-level security.`
      : !relation.rlsEnabled
        ? `Row-level security is off for ${table}, so no policy applies.`
        : attributes?.superuser || attributes?.bypassRls
          ? `${role} bypasses row-level security, so no policy on ${table} applies.`
          : `${role} owns ${table} and row-level security is not forced, so no policy applies.`;
  return [...views, { state: "note", sentence }];
}

export function routineSentences(routines: readonly Routine[]): string[] {
  return routines
    .filter(({ origin }) => origin === "app")
    .map((routine) =>
      routine.securityDefiner
        ? `${code(callOf(routine))} is SECURITY DEFINER, so it runs with the rights of ${code(routine.owner)} and the caller's policies don't apply inside it.`
        : `${code(callOf(routine))} runs with the caller's rights, so policies apply inside it too.`,
    );
}

function held(isHeld: boolean, role: string, privilege: string): Precheck {
  return { state: isHeld ? "pass" : "fail", sentence: `${code(role)} has ${isHeld ? "" : "no "}${privilege}.` };
}

function executeStep(catalog: Catalog, role: string, routine: Routine): Precheck {
  return held(canExecute(catalog, role, routine), role, `EXECUTE on ${code(callOf(routine))}`);
}

function tableSteps(catalog: Catalog, { relation, actor, needs, form }: RelationAccess): Precheck[] {
  const table = code(nameOf(relation));
  const named = (columns: readonly Column[]): string =>
    `the column${columns.length === 1 ? "" : "s"} ${listed(
      columns.map(({ name }) => code(name)),
      4,
    )} of ${table}`;
  return [...needs].map(([command, columns]) => {
    const privilege = command.toUpperCase();
    const isForReading = command === "select" && form !== "select" && form !== "lock";
    const why = isForReading ? ", which a write needs if it reads a column" : "";
    if (!hasPrivilege(catalog, actor, relation, command)) return held(false, actor, `${privilege} on ${table}${why}`);
    const permitted =
      command === "delete" ? relation.columns.keys() : permittedColumns(catalog, actor, relation, command);
    const granted = [...permitted].flatMap((index) => relation.columns[index] ?? []);
    const missing = columns.filter((column) => !granted.includes(column));
    if (missing.length > 0) return held(false, actor, `${privilege} on ${named(missing)}${why}`);
    return held(true, actor, `${privilege} on ${granted.length < relation.columns.length ? named(granted) : table}`);
  });
}

async function sequenceSteps(
  context: ExplainContext,
  caller: string,
  { relation, needs }: RelationAccess,
): Promise<Precheck[]> {
  const sent = needs.get("insert");
  const steps: Precheck[] = [];
  for (const column of sent ? relation.columns.filter((other) => !sent.includes(other)) : []) {
    const sequence = /^nextval\('(.*)'::regclass\)$/.exec(column.default?.sql ?? "")?.[1]?.replaceAll("''", "'");
    if (sequence === undefined) continue;
    const answer = await tryAsSuperuser(
      context,
      `select has_sequence_privilege(${quoteLiteral(caller)}, ${quoteLiteral(sequence)}, 'usage, update') as held`,
    );
    if (answer?.rows[0]?.held === "f")
      steps.push(held(false, caller, `USAGE on the sequence ${code(sequence)}, which fills ${code(column.name)}`));
  }
  return steps;
}
