/** Tightens, splits or drops the policies that admit more than a rule. */

import { anyOf } from "../../../core/sql/conditions";
import type { Command } from "../../../core/types";
import { code, listed } from "../../../core/words";
import { rowsNoun, VERBS } from "../../../diagnose/findings/words";
import { nameOf } from "../../../schema/catalog/display-names";
import { hasAny } from "../../../schema/catalog/privileges";
import type { Policy, Relation } from "../../../schema/catalog/types";
import type { Analysis, Cell } from "../../../verify/checks/types";
import type { ClauseKind } from "../../../verify/encode/policies";
import { phrased, type Site } from "../helpers";
import { callersOf, mayPass, strangerMayPass } from "../logic";
import { commandsOf, fitsPolicy, type Part, sidesOf, sqlOfWay, type Way, waysOfRule, waysThrough } from "../parts";
import { type Change, type Edit, NO_CHANGE, type Remedy, together } from "../remedy";
import { createdPolicy } from "../sql/migration";
import { unusedName } from "../sql/names";
import { restsOnChosenValue } from "./claims";
import { enforcedOnPair, frozen } from "./columns";
import { statementOn } from "./grants";
import { withDefinerTriggers } from "./triggers";
import { withVisibleColumns } from "./visible";
import { columnNames, columnsInCode, serverStillCan } from "./wording";

export interface Manner {
  readonly insistsOnHelpers?: boolean;
  /** Leave what a policy for all commands says of reads as it is. */
  readonly keepsReads?: boolean;
}

export function permissivePolicies(analysis: Analysis, table: Relation, command: Command): Policy[] {
  return table.policies.filter(
    (policy) => policy.permissive && commandsOf(policy).includes(command) && callersOf(analysis, policy).length > 0,
  );
}

/**
 * Whether a way through a policy admits too much. A declared rule is the measure. An inferred one knows nothing of
 * admins or public pages, so there only what lets a stranger in counts, and never a policy that is for reading alone.
 */
export function leaks(analysis: Analysis, cell: Cell, policy: Policy, side: ClauseKind, way: Way): boolean {
  const { table, command, intent } = cell;
  const rule = intent.rules[command];
  const roles = callersOf(analysis, policy);
  const others = waysOfRule(analysis, table, rule, side);
  if (rule.source === "declared") {
    const shown = command === "select" && !intent.visible.every(({ columns }) => columns.length < table.columns.length);
    return !shown && mayPass(analysis, table, roles, way, others);
  }
  const isChosen = way.some((part) => restsOnChosenValue(analysis, part));
  if (!isChosen && (!intent.ownership?.plain || policy.command === "select")) return false;
  return strangerMayPass(analysis, table, roles, way, { others });
}

/** The ways of the cell's policies that are sound and bind all these roles. */
export function soundWays(
  analysis: Analysis,
  cell: Cell,
  side: ClauseKind,
  roles: readonly string[],
  among = permissivePolicies(analysis, cell.table, cell.command),
): Way[] {
  return among
    .filter((policy) => roles.every((role) => hasAny(analysis.schema.catalog, role, policy.roles)))
    .flatMap((policy) =>
      waysThrough(analysis, cell.table, policy, side).filter((way) => !leaks(analysis, cell, policy, side, way)),
    );
}

/** What is left of a way once it must meet one way of the rule too. */
function within(analysis: Analysis, site: Site, way: Way, wanted: Way): Way {
  const adds = (part: Part, given: Way): boolean => mayPass(analysis, site.table, site.roles, given, [[part]]);
  const kept = way.filter((part) => !restsOnChosenValue(analysis, part) && adds(part, wanted));
  return [...kept, ...wanted.filter((part) => adds(part, kept) || kept.length === 0)];
}

function narrowedPolicy(analysis: Analysis, cell: Cell, policy: Policy, manner: Manner): Change {
  const { table, intent } = cell;
  const roles = callersOf(analysis, policy);
  const site = { table, roles, insistsOnHelpers: manner.insistsOnHelpers };
  const edits: Edit[] = [];
  const remaining: Way[] = [];
  const guessed = new Set<Command>();
  for (const command of commandsOf(policy)) {
    const own = { ...cell, command };
    const isSpared = command === "select" ? manner.keepsReads : command !== cell.command && mayAddFreely(own);
    // Leaning on a policy for one command would split a policy for all.
    const peers = permissivePolicies(analysis, table, command).filter(
      (other) => policy.command !== "all" || other.command === "all",
    );
    for (const side of sidesOf(command)) {
      for (const [index, way] of waysThrough(analysis, table, policy, side).entries()) {
        if (isSpared || !leaks(analysis, own, policy, side, way)) {
          remaining.push(way);
          continue;
        }
        const sound = soundWays(analysis, own, side, roles, peers);
        const ways = waysOfRule(analysis, table, intent.rules[command], side)
          .filter((wanted) => mayPass(analysis, table, roles, [...way, ...wanted], sound))
          .map((wanted) => within(analysis, site, way, wanted));
        const phrases = ways.map((each) => phrased(analysis, site, each));
        remaining.push(...ways);
        edits.push(...phrases.flatMap((phrase) => phrase.edits));
        edits.push({
          kind: "clause",
          relation: table,
          policy,
          command,
          side,
          way: index,
          becomes: phrases.map(({ sql }) => sql),
        });
        if (intent.rules[command].source === "inferred") guessed.add(command);
      }
    }
  }
  if (edits.length === 0) return NO_CHANGE;
  const bystanders = otherRolesOf(analysis, policy);
  const isForSignedIn =
    analysis.schema.platform === "supabase" &&
    bystanders.length === 0 &&
    roles.includes("anon") &&
    roles.includes("authenticated") &&
    !remaining.some((way) => mayPass(analysis, table, ["anon"], way));
  const verbs = listed([...guessed].map((command) => VERBS[command]));
  return {
    edits: [...edits, ...(isForSignedIn ? [{ kind: "signed-in", relation: table, policy } as const] : [])],
    givesUp: [
      ...(verbs
        ? [
            `The policy "${policy.name}" no longer lets callers ${verbs} ${rowsNoun(table)} that aren't theirs. ${serverStillCan(analysis)}`,
          ]
        : []),
      ...(bystanders.length > 0
        ? [`The policy "${policy.name}" is narrowed for ${listed(bystanders.map(code))} too.`]
        : []),
    ],
  };
}

/** With no rule declared, adding under another's parent row or founding a tenant is only a question. */
function mayAddFreely({ table, command, intent: { rules, ownership } }: Cell): boolean {
  if (command !== "insert" || rules.insert.source === "declared" || !ownership || ownership.identity === "uid")
    return false;
  const isOwnKey = table.uniqueKeys[0]?.columns.every(
    (column) => column !== null && ownership.columns.includes(column),
  );
  return ownership.identity === "parent" || isOwnKey === true;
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

/** Narrows every policy that admits too much for the cell's command, and leaves all that is sound in them. */
export function narrowed(analysis: Analysis, cell: Cell, manner: Manner = {}): Change {
  const { table, command, intent } = cell;
  const atFault = permissivePolicies(analysis, table, command).filter((policy) =>
    sidesOf(command).some((side) =>
      waysThrough(analysis, table, policy, side).some((way) => leaks(analysis, cell, policy, side, way)),
    ),
  );
  return together(
    ...atFault.map((policy) => narrowedPolicy(analysis, cell, policy, manner)),
    command === "update" && !fitsPolicy(analysis, table, intent.rules.update)
      ? enforcedOnPair(analysis, cell)
      : NO_CHANGE,
  );
}

/** A policy that the rule is written into, and the helpers that it calls. */
export function policyFrom(
  analysis: Analysis,
  site: Site,
  head: Pick<Policy, "name" | "command" | "permissive">,
  ways: (side: ClauseKind) => readonly Way[],
): Change {
  const sides = sidesOf(head.command === "all" ? "update" : head.command);
  const isNeeded = (part: Part): boolean => mayPass(analysis, site.table, site.roles, [], [[part]]);
  const phrases = sides.map((side) => ways(side).map((way) => phrased(analysis, site, way.filter(isNeeded))));
  const clauses = Object.fromEntries(sides.map((side, at) => [side, anyOf((phrases[at] ?? []).map(({ sql }) => sql))]));
  const sql = createdPolicy(site.table, { ...head, roles: site.roles }, clauses);
  return { edits: [...phrases.flat().flatMap(({ edits }) => edits), statementOn(analysis, site.table, sql)] };
}

/** Binds the callers alone to the rule, whatever the other policies say. */
function restricted(analysis: Analysis, { table, command, intent }: Cell): Remedy {
  const name = unusedName(`${table.name}_${command}_limit`, (taken) =>
    table.policies.some((other) => other.name === taken),
  );
  const site = { table, roles: analysis.intent.callers.roles, insistsOnHelpers: true };
  const rule = intent.rules[command];
  const isGuess = rule.source === "inferred";
  return {
    title: `Add a restrictive policy on who may ${VERBS[command]} ${rowsNoun(table)}`,
    ...policyFrom(analysis, site, { name, command, permissive: false }, (side) =>
      waysOfRule(analysis, table, rule, side),
    ),
    givesUp: isGuess
      ? [
          `No caller, not even an admin, can ${VERBS[command]} ${rowsNoun(table)} that aren't theirs. ${serverStillCan(analysis)}`,
        ]
      : [],
  };
}

function titleOf({ edits }: Change, { table }: Cell, analysis: Analysis): string {
  const clauses = edits.flatMap((edit) => (edit.kind === "clause" ? [edit] : []));
  const policies = [...new Set(clauses.map(({ policy }) => policy))];
  const [only, more] = policies;
  if (!only) return `Check each change to ${nameOf(table)} with a trigger`;
  const names = `${more ? "policies" : "policy"} ${listed(policies.map(({ name }) => `"${name}"`))} on ${nameOf(table)}`;
  const size = policies.flatMap((policy) =>
    commandsOf(policy)
      .flatMap(sidesOf)
      .flatMap((side) => waysThrough(analysis, table, policy, side)),
  ).length;
  if (clauses.length === size && clauses.every(({ becomes }) => becomes.length === 0)) return `Drop the ${names}`;
  return clauses.every(({ side }) => side === "check") ? `Check new rows in the ${names}` : `Tighten the ${names}`;
}

/** For a statement on the table that its policies admit. */
export function* tightenPolicies(analysis: Analysis, cell: Cell, isHandover: boolean): Generator<Remedy> {
  const { table, command, intent } = cell;
  const isGuess = intent.rules[command].source === "inferred";
  const titled = (change: Change): Remedy => ({ title: titleOf(change, cell, analysis), ...change });
  const plain = narrowed(analysis, cell);
  const harmsOthers = plain.edits.some(
    (edit) => edit.kind === "clause" && otherRolesOf(analysis, edit.policy).length > 0,
  );
  if (harmsOthers && !isGuess) yield restricted(analysis, cell);
  const restoring = command === "select" ? withVisibleColumns : withDefinerTriggers;
  for (const insistsOnHelpers of [false, true]) {
    const remedy = titled(insistsOnHelpers ? narrowed(analysis, cell, { insistsOnHelpers }) : plain);
    yield remedy;
    yield* restoring(analysis, cell, remedy);
  }
  const owners = intent.ownership?.columns ?? [];
  if (isHandover && isGuess) {
    yield {
      title: `Stop callers from changing ${listed(columnNames(table, owners))} of ${nameOf(table)}`,
      ...together(plain, frozen(analysis, table, owners), {
        edits: [],
        givesUp: [
          `No caller, not even an admin, can change ${columnsInCode(table, owners)} of ${code(nameOf(table))}. ${serverStillCan(analysis)}`,
        ],
      }),
    };
  }
  yield restricted(analysis, cell);
  if (isGuess && command !== "select") {
    const writesOnly = narrowed(analysis, cell, { keepsReads: true });
    yield { ...writesOnly, title: `${titleOf(writesOnly, cell, analysis)}, and leave reading open` };
  }
}

/** The ways of the cell's policies that take a tie to the data or a claim, such as an admin's. */
export function privilegedWays(analysis: Analysis, table: Relation, command: Command): Way[] {
  const [side = "using"] = sidesOf(command);
  const ways = permissivePolicies(analysis, table, command).flatMap((policy) => {
    const roles = callersOf(analysis, policy);
    return waysThrough(analysis, table, policy, side).filter(
      (way) => mayPass(analysis, table, roles, way) && !strangerMayPass(analysis, table, roles, way, { isOwn: true }),
    );
  });
  return [...new Map(ways.map((way) => [sqlOfWay(way).join(), way])).values()];
}
