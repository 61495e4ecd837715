/** Tightens, splits or drops the policies that admit more than a rule. */

import { anyOf } from "../../../core/sql/conditions";
import type { Command } from "../../../core/types";
import { code, listed } from "../../../core/words";
import { rowsNoun, VERBS } from "../../../diagnose/findings/words";
import { nameOf } from "../../../schema/catalog/display-names";
import { hasAny } from "../../../schema/catalog/privileges";
import type { Policy, Relation } from "../../../schema/catalog/types";
import type { Analysis, Cell, Counterexample } from "../../../verify/checks/types";
import type { ClauseKind } from "../../../verify/encode/policies";
import { isKeyedByOwner } from "../../../verify/inferred/allowances";
import { disjunctsOf } from "../../../verify/inferred/disjuncts";
import type { PolicyConditions } from "../definer-helpers";
import { type PolicySite, renderForPolicy } from "../definer-helpers";
import {
  type Conjunct,
  type Conjunction,
  commandsOf,
  conjunctSql,
  disjunctsOfClause,
  disjunctsOfRule,
  fitsPolicy,
  sidesOf,
} from "../disjuncts";
import { problemsOn } from "../judged";
import { callersOf, mayPass, strangerMayPass } from "../logic";
import { combinePatches, type Edit, EMPTY_PATCH, type Patch, type Remedy } from "../remedy";
import { createdPolicy } from "../sql/migration";
import { unusedName } from "../sql/names";
import { adminsInPolicy, adminTestOf, isForAdmins } from "./admins";
import { restsOnChosenValue } from "./claims";
import { enforcedOnPair, freezeColumns } from "./columns";
import { statementOn } from "./grants";
import { lacksRestrictive } from "./policy-slips";
import { showsPartOfRows, withholdColumns, withPublicProfiles } from "./sensitive-columns";
import { withDefinerTriggers } from "./triggers";
import { withVisibleColumns } from "./visible";
import { columnNamesAt, columnsInCode, serverStillCan } from "./wording";

export interface PolicyOptions {
  readonly forcesHelpers?: boolean;
  /** Don't narrow the SELECT part of a FOR ALL policy. */
  readonly keepsReads?: boolean;
  /** The attack to stop. It may be one that only showed after another was fixed. */
  readonly attack?: Counterexample;
}

export function permissivePolicies(analysis: Analysis, table: Relation, command: Command): Policy[] {
  return table.policies.filter(
    (policy) => policy.permissive && commandsOf(policy).includes(command) && callersOf(analysis, policy).length > 0,
  );
}

/**
 * Whether a disjunct of a policy admits too much. Under a declared rule, that is anything that the rule denies. An
 * inferred rule leaves out what is only in question, so there it takes an attack by the disjunct, or a stranger who
 * passes it in a policy that is at fault.
 */
function leaks(
  analysis: Analysis,
  cell: Cell,
  policy: Policy,
  side: ClauseKind,
  disjunct: Conjunction,
  attack?: Counterexample,
): boolean {
  const { table, command, intent } = cell;
  const rule = intent.rules[command];
  const roles = callersOf(analysis, policy);
  const others = disjunctsOfRule(analysis, table, rule, side);
  if (rule.source === "declared") {
    const shown = command === "select" && !intent.visible.every(({ columns }) => columns.length < table.columns.length);
    return !shown && mayPass(analysis, table, roles, disjunct, others);
  }
  // A guard that lacks `as restrictive` has a remedy of its own.
  if (policy !== attack?.policy && lacksRestrictive(cell, policy)) return false;
  const attacks = [...problemsOn(analysis, table), ...(attack ? [attack] : [])].filter(
    (one) => one.policy === policy && !one.escalation && one.violation.kind !== "protected",
  );
  const isAtFault =
    attacks.length > 0 ||
    !table.rlsEnabled ||
    disjunct.some((part) => restsOnChosenValue(analysis, part)) ||
    (intent.ownership?.plain === true && policy.command !== "select" && command !== "select");
  if (!isAtFault) return false;
  if (attacks.some((one) => isBy(analysis, one, disjunct))) return mayPass(analysis, table, roles, disjunct, others);
  return strangerMayPass(analysis, table, roles, disjunct, { others });
}

/** Whether an attack got through by this disjunct of its policy. */
function isBy(analysis: Analysis, { cell, role, policy, clause }: Counterexample, disjunct: Conjunction): boolean {
  const used = disjunctsOf(analysis, cell.table, cell.command, role).find(
    (one) => one.policy === policy && one.sql === clause,
  );
  return used?.conjuncts.every(({ expr }) => disjunct.some((part) => part.expr === expr)) === true;
}

/** The disjuncts of the cell's policies that don't leak and apply to all these roles. */
export function soundDisjuncts(
  analysis: Analysis,
  cell: Cell,
  side: ClauseKind,
  roles: readonly string[],
  among = permissivePolicies(analysis, cell.table, cell.command),
  attack?: Counterexample,
): Conjunction[] {
  return among
    .filter((policy) => roles.every((role) => hasAny(analysis.schema.catalog, role, policy.roles)))
    .flatMap((policy) =>
      disjunctsOfClause(analysis, cell.table, policy, side).filter(
        (disjunct) => !leaks(analysis, cell, policy, side, disjunct, attack),
      ),
    );
}

/** The conjunction of a policy's disjunct and a rule's, without redundant or caller-controlled conjuncts. */
function within(analysis: Analysis, site: PolicySite, disjunct: Conjunction, wanted: Conjunction): Conjunction {
  const adds = (part: Conjunct, given: Conjunction): boolean =>
    mayPass(analysis, site.table, site.roles, given, [[part]]);
  const kept = disjunct.filter((part) => !restsOnChosenValue(analysis, part) && adds(part, wanted));
  return [...kept, ...wanted.filter((part) => adds(part, kept) || kept.length === 0)];
}

/** What is left to admins of a disjunct that was written for them. Null if it wasn't, or if they have other policies. */
function adminsLeft(
  analysis: Analysis,
  cell: Cell,
  site: PolicySite,
  policy: Policy,
  disjunct: Conjunction,
  sound: readonly Conjunction[],
): (PolicyConditions & Patch) | null {
  const admin = adminTestOf(analysis);
  const isWanted =
    cell.intent.rules[cell.command].source === "inferred" &&
    isForAdmins(analysis, cell, policy) &&
    !disjunct.some((part) => restsOnChosenValue(analysis, part)) &&
    mayPass(
      analysis,
      site.table,
      site.roles.filter((role) => role !== "anon"),
      [...disjunct, ...(admin ? [{ ...admin, seesAll: false }] : [])],
      sound,
    );
  const admins = isWanted ? adminsInPolicy(analysis, site) : null;
  return admins && { ...admins, sql: [...conjunctSql(disjunct), ...admins.sql] };
}

function narrowedPolicy(analysis: Analysis, cell: Cell, policy: Policy, options: PolicyOptions): Patch {
  const { table, intent } = cell;
  const roles = callersOf(analysis, policy);
  const site = { table, roles, forcesHelpers: options.forcesHelpers };
  const edits: Edit[] = [];
  const remaining: Conjunction[] = [];
  const guessed = new Set<Command>();
  const forAdmins: Patch[] = [];
  for (const command of commandsOf(policy)) {
    const own = { ...cell, command };
    const isSpared = command === "select" ? options.keepsReads : command !== cell.command && mayAddFreely(own);
    // A FOR ALL policy may rely only on other FOR ALL policies, or it would have to be split by command.
    const peers = permissivePolicies(analysis, table, command).filter(
      (other) => policy.command !== "all" || other.command === "all",
    );
    for (const side of sidesOf(command)) {
      for (const [index, disjunct] of disjunctsOfClause(analysis, table, policy, side).entries()) {
        if (isSpared || !leaks(analysis, own, policy, side, disjunct, options.attack)) {
          remaining.push(disjunct);
          continue;
        }
        const sound = soundDisjuncts(analysis, own, side, roles, peers, options.attack);
        const disjuncts = disjunctsOfRule(analysis, table, intent.rules[command], side)
          .filter((wanted) => mayPass(analysis, table, roles, [...disjunct, ...wanted], sound))
          .map((wanted) => within(analysis, site, disjunct, wanted));
        const phrases = disjuncts.map((each) => renderForPolicy(analysis, site, each));
        remaining.push(...disjuncts);
        const admins = adminsLeft(analysis, own, site, policy, disjunct, sound);
        if (admins) {
          phrases.push(admins);
          forAdmins.push({ edits: [], givesUp: admins.givesUp });
        }
        edits.push(...phrases.flatMap((phrase) => phrase.edits));
        edits.push({
          kind: "clause",
          relation: table,
          policy,
          command,
          side,
          disjunct: index,
          becomes: phrases.map(({ sql }) => sql),
        });
        if (intent.rules[command].source === "inferred") guessed.add(command);
      }
    }
  }
  if (edits.length === 0) return EMPTY_PATCH;
  const bystanders = otherRolesOf(analysis, policy);
  const isForSignedIn =
    analysis.schema.platform === "supabase" &&
    bystanders.length === 0 &&
    roles.includes("anon") &&
    roles.includes("authenticated") &&
    !remaining.some((disjunct) => mayPass(analysis, table, ["anon"], disjunct));
  // The remedies for a FOR ALL policy may differ only in its inserts, which get a sentence apart so that none is said twice.
  const isApart = (command: Command): boolean => policy.command === "all" && mayAddFreely({ ...cell, command });
  const verbs = [[...guessed].filter((command) => !isApart(command)), [...guessed].filter(isApart)]
    .filter(({ length }) => length > 0)
    .map((commands) => listed(commands.map((command) => VERBS[command])));
  return {
    edits: [...edits, ...(isForSignedIn ? [{ kind: "signed-in", relation: table, policy } as const] : [])],
    givesUp: [
      ...verbs.map(
        (verb) =>
          `The policy "${policy.name}" no longer lets callers${forAdmins.length > 0 ? " other than admins" : ""} ${verb} ${rowsNoun(table)}${intent.ownership ? " that aren't theirs" : ""}. ${serverStillCan(analysis)}`,
      ),
      ...(combinePatches(...forAdmins).givesUp ?? []),
      ...(bystanders.length > 0
        ? [`The policy "${policy.name}" is narrowed for ${listed(bystanders.map(code))} too.`]
        : []),
    ],
  };
}

/** Under an inferred rule, inserting under another's parent row or founding a tenant is a question, not a fault. */
function mayAddFreely({ table, command, intent: { rules, ownership } }: Cell): boolean {
  if (command !== "insert" || rules.insert.source === "declared" || !ownership || ownership.identity === "uid")
    return false;
  return ownership.identity === "parent" || isKeyedByOwner(table, ownership);
}

/** The app's own roles that a policy binds, and that are not callers. */
export function otherRolesOf({ schema: { catalog }, intent }: Analysis, policy: Policy): string[] {
  return [...catalog.roles.values()]
    .filter(
      ({ name, origin, bypassRls, superuser }) =>
        origin === "app" && !bypassRls && !superuser && !intent.callers.roles.includes(name),
    )
    .map(({ name }) => name)
    .filter((name) => hasAny(catalog, name, policy.roles));
}

/** Narrows every policy that admits too much for the cell's command, and keeps their sound disjuncts. */
export function narrowPolicies(analysis: Analysis, cell: Cell, options: PolicyOptions = {}): Patch {
  const { table, command, intent } = cell;
  const atFault = permissivePolicies(analysis, table, command).filter((policy) =>
    sidesOf(command).some((side) =>
      disjunctsOfClause(analysis, table, policy, side).some((disjunct) =>
        leaks(analysis, cell, policy, side, disjunct, options.attack),
      ),
    ),
  );
  return combinePatches(
    ...atFault.map((policy) => narrowedPolicy(analysis, cell, policy, options)),
    command === "update" && !fitsPolicy(analysis, table, intent.rules.update)
      ? enforcedOnPair(analysis, cell)
      : EMPTY_PATCH,
  );
}

/** Creates a policy from a rule's disjuncts, with the helpers that it calls. */
export function policyFrom(
  analysis: Analysis,
  site: PolicySite,
  head: Pick<Policy, "name" | "command" | "permissive">,
  disjuncts: (side: ClauseKind) => readonly Conjunction[],
): Patch {
  const sides = sidesOf(head.command === "all" ? "update" : head.command);
  const isNeeded = (part: Conjunct): boolean => mayPass(analysis, site.table, site.roles, [], [[part]]);
  const phrases = sides.map((side) =>
    disjuncts(side).map((disjunct) => renderForPolicy(analysis, site, disjunct.filter(isNeeded))),
  );
  const clauses = Object.fromEntries(sides.map((side, at) => [side, anyOf((phrases[at] ?? []).map(({ sql }) => sql))]));
  const sql = createdPolicy(site.table, { ...head, roles: site.roles }, clauses);
  return { edits: [...phrases.flat().flatMap(({ edits }) => edits), statementOn(analysis, site.table, sql)] };
}

/** Adds a restrictive policy that holds callers, and no other role, to the rule. */
function restricted(analysis: Analysis, { table, command, intent }: Cell): Remedy {
  const name = unusedName(`${table.name}_${command}_limit`, (taken) =>
    table.policies.some((other) => other.name === taken),
  );
  const site = { table, roles: analysis.intent.callers.roles, forcesHelpers: true };
  const rule = intent.rules[command];
  const isGuess = rule.source === "inferred";
  return {
    isLastResort: true,
    title: `Add a restrictive policy on who may ${VERBS[command]} ${rowsNoun(table)}`,
    ...policyFrom(analysis, site, { name, command, permissive: false }, (side) =>
      disjunctsOfRule(analysis, table, rule, side),
    ),
    givesUp: isGuess
      ? [
          `No caller, not even an admin, can ${VERBS[command]} ${rowsNoun(table)} that aren't theirs. ${serverStillCan(analysis)}`,
        ]
      : [],
  };
}

function titleOf({ edits }: Patch, { table }: Cell, analysis: Analysis): string {
  const clauses = edits.flatMap((edit) => (edit.kind === "clause" ? [edit] : []));
  const policies = [...new Set(clauses.map(({ policy }) => policy))];
  const [only, more] = policies;
  if (!only) return `Check each change to ${nameOf(table)} with a trigger`;
  const names = `${more ? "policies" : "policy"} ${listed(policies.map(({ name }) => `"${name}"`))} on ${nameOf(table)}`;
  const size = policies.flatMap((policy) =>
    commandsOf(policy)
      .flatMap(sidesOf)
      .flatMap((side) => disjunctsOfClause(analysis, table, policy, side)),
  ).length;
  if (clauses.length === size && clauses.every(({ becomes }) => becomes.length === 0)) return `Drop the ${names}`;
  return clauses.every(({ side }) => side === "check") ? `Check new rows in the ${names}` : `Tighten the ${names}`;
}

/** Remedies for a direct statement that the table's policies admit. */
export function* tightenPolicies(analysis: Analysis, cell: Cell, attack: Counterexample): Generator<Remedy> {
  const { table, command, intent } = cell;
  const isGuess = intent.rules[command].source === "inferred";
  const titled = (change: Patch): Remedy => ({ title: titleOf(change, cell, analysis), ...change });
  const isHandover = command === "update" && attack.violation.kind === "stored";
  const plain = narrowPolicies(analysis, cell, { attack });
  const harmsOthers = plain.edits.some(
    (edit) => edit.kind === "clause" && otherRolesOf(analysis, edit.policy).length > 0,
  );
  if (harmsOthers && !isGuess) yield restricted(analysis, cell);
  const isPartlyShown = isGuess && command === "select" && showsPartOfRows(analysis, cell);
  if (isPartlyShown) yield* withholdColumns(analysis, cell);
  if (isGuess && command === "select" && attack.policy && plain.edits.length > 0)
    yield* withPublicProfiles(analysis, cell, attack.policy, titled(plain));
  const restoring = command === "select" ? withVisibleColumns : withDefinerTriggers;
  for (const forcesHelpers of [false, true]) {
    const remedy = titled(forcesHelpers ? narrowPolicies(analysis, cell, { forcesHelpers, attack }) : plain);
    yield remedy;
    yield* restoring(analysis, cell, remedy);
  }
  if (isGuess && command === "select") yield* withholdColumns(analysis, cell);
  const owners = intent.ownership?.columns ?? [];
  if (isHandover && isGuess) {
    yield {
      title: `Stop callers from changing ${listed(columnNamesAt(table, owners))} of ${nameOf(table)}`,
      ...combinePatches(plain, freezeColumns(analysis, table, owners), {
        edits: [],
        givesUp: [
          `No caller, not even an admin, can change ${columnsInCode(table, owners)} of ${code(nameOf(table))}. ${serverStillCan(analysis)}`,
        ],
      }),
    };
  }
  yield restricted(analysis, cell);
  if (isGuess && command !== "select") {
    const writesOnly = narrowPolicies(analysis, cell, { keepsReads: true, attack });
    yield { ...writesOnly, title: `${titleOf(writesOnly, cell, analysis)}, and leave reading open` };
  }
}

/** The disjuncts of a command's policies that no stranger can satisfy, such as an admin's or a member's. */
export function privilegedDisjuncts(analysis: Analysis, table: Relation, command: Command): Conjunction[] {
  const [side = "using"] = sidesOf(command);
  const disjuncts = permissivePolicies(analysis, table, command).flatMap((policy) => {
    const roles = callersOf(analysis, policy);
    return disjunctsOfClause(analysis, table, policy, side).filter(
      (disjunct) =>
        mayPass(analysis, table, roles, disjunct) &&
        !strangerMayPass(analysis, table, roles, disjunct, { isOwn: true }),
    );
  });
  return [...new Map(disjuncts.map((disjunct) => [conjunctSql(disjunct).join(), disjunct])).values()];
}
