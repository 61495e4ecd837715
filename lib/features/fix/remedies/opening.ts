/** Policies that the intent calls for: on a table that had no row-level security, or where callers are locked out. */

import { qualifiedName, quoteIdent } from "../../../core/sql/quote";
import { COMMANDS, type Command } from "../../../core/types";
import { code, listed } from "../../../core/words";
import { describeCaller, rowsNoun, VERBS } from "../../../diagnose/findings/words";
import { nameOf } from "../../../schema/catalog/display-names";
import { descendants, rootOf } from "../../../schema/catalog/lookup";
import { canUseSchema, hasPrivilege, rlsApplies } from "../../../schema/catalog/privileges";
import type { Relation } from "../../../schema/catalog/types";
import type { Analysis, Cell } from "../../../verify/checks/types";
import type { ClauseKind } from "../../../verify/encode/policies";
import { mayPass } from "../logic";
import { fitsPolicy, sidesOf, sqlOfWay, type Way, waysOfRule } from "../parts";
import { type Change, NO_CHANGE, type Remedy, together } from "../remedy";
import { createdPolicy } from "../sql/migration";
import { policyName, roleList, unusedName } from "../sql/names";
import { enforcedOnPair, protectColumns } from "./columns";
import { revoked, statementOn } from "./grants";
import { type Manner, narrowed, policyFrom, soundWays } from "./policies";
import { withDefinerTriggers } from "./triggers";
import { withVisibleColumns } from "./visible";
import { serverStillCan } from "./wording";

/** Names of tables and columns that no one would call reference data. */
const SENSITIVE =
  /secret|token|key|passw|hash|otp|session|log|audit|event|email|phone|address|webhook|payload|pay|order|invoice|message|user|admin|role|setting|config|queue|job/i;

/** What a command's policies leave out of its rule. */
interface Gap {
  readonly command: Command;
  readonly roles: readonly string[];
  readonly ways: (side: ClauseKind) => readonly Way[];
}

function gapIn(analysis: Analysis, cell: Cell, candidates: readonly string[], isSound: boolean): Gap | null {
  const { table, command, intent } = cell;
  const wanted = (side: ClauseKind): Way[] => waysOfRule(analysis, table, intent.rules[command], side);
  const isMissing = (way: Way, side: ClauseKind, role: string): boolean =>
    mayPass(analysis, table, [role], way, isSound ? soundWays(analysis, cell, side, [role]) : []);
  const sides = sidesOf(command);
  const roles = candidates.filter(
    (role) =>
      sides.every((side) => wanted(side).some((way) => mayPass(analysis, table, [role], way))) &&
      sides.some((side) => wanted(side).some((way) => isMissing(way, side, role))),
  );
  const ways = (side: ClauseKind): Way[] =>
    wanted(side).filter((way) => sides.length > 1 || roles.some((role) => isMissing(way, side, role)));
  return roles.length > 0 ? { command, roles, ways } : null;
}

function filled(analysis: Analysis, cell: Cell, gaps: readonly Gap[], manner: Manner): Change {
  const { table, intent } = cell;
  const shapes = gaps.flatMap(({ command, roles, ways }) =>
    sidesOf(command).map((side) => JSON.stringify([roles, ways(side).map(sqlOfWay)])),
  );
  const isUniform = gaps.length === COMMANDS.length && new Set(shapes).size === 1;
  return together(
    ...(isUniform ? gaps.slice(0, 1) : gaps).map(({ command: own, roles, ways }) => {
      const command = isUniform ? "all" : own;
      const text = intent.rules[own].text.toLowerCase();
      const who =
        text === "owner"
          ? "owners"
          : text === "public"
            ? "everyone"
            : text === "authenticated"
              ? "signed-in users"
              : "permitted callers";
      const head = { name: policyName(analysis, table, command, who), command, permissive: true } as const;
      return policyFrom(analysis, { table, roles, insistsOnHelpers: manner.insistsOnHelpers }, head, ways);
    }),
  );
}

function secured(analysis: Analysis, cell: Cell, manner: Manner): Change {
  const { catalog } = analysis.schema;
  const { table } = cell;
  const { roles } = analysis.intent.callers;
  const cells = COMMANDS.map((command) => ({ ...cell, command }));
  const tightened = together(...cells.map((each) => narrowed(analysis, each, manner)));
  // A policy that was tightened now says the rule, as far as it reached.
  const gaps = cells.flatMap((each) => {
    const holders = roles.filter((role) => hasPrivilege(catalog, role, table, each.command));
    return gapIn(analysis, each, holders, true) ?? [];
  });
  const isOwned = roles.some((role) => !rlsApplies(catalog, role, { ...table, rlsEnabled: true }));
  const switches = [...(table.rlsEnabled ? [] : ["enable"]), ...(isOwned ? ["force"] : [])];
  const lines = switches.map((verb) => `alter table ${qualifiedName(table)} ${verb} row level security;`);
  return together(
    { edits: [statementOn(analysis, table, ...lines)] },
    keptForOtherRoles(analysis, table, isOwned),
    lostByJoins(analysis, table),
    tightened,
    filled(analysis, cell, gaps, manner),
    ...cells.flatMap((each) => [...protectColumns(analysis, each)].slice(0, 1)),
  );
}

/** Roles that are no callers, such as the one that runs Supabase's auth hooks, would be bound by it too. */
function keptForOtherRoles(analysis: Analysis, table: Relation, isForced: boolean): Change {
  const { catalog } = analysis.schema;
  const callers = analysis.intent.callers.roles.map((name) => catalog.roles.get(name));
  const secure = { ...table, rlsEnabled: true, rlsForced: table.rlsForced || isForced };
  // A policy for a role also binds its members, so none of them may be a caller.
  const others = [...new Set(COMMANDS.flatMap((command) => table.grants[command]))].filter(
    (role) =>
      catalog.roles.has(role) &&
      !callers.some((caller) => caller?.inherits.has(role)) &&
      !rlsApplies(catalog, role, table) &&
      rlsApplies(catalog, role, secure),
  );
  const edits = others.map((role) => {
    const name = unusedName(`${table.name}_for_${role}`, (taken) =>
      table.policies.some((other) => other.name === taken),
    );
    const head = { name, command: "all", permissive: true, roles: [role] } as const;
    return statementOn(analysis, table, createdPolicy(table, head, { using: "true" }));
  });
  return { edits };
}

/** A view that joins a table's rows to others, as its caller, loses the others with them. Their own tables keep them. */
function lostByJoins({ routes }: Analysis, table: Relation): Change {
  const views = routes.entries.flatMap((entry) =>
    entry.kind === "statement" &&
    entry.command === "select" &&
    entry.relation.view?.securityInvoker &&
    entry.effects.reads.has(table.oid) &&
    [...entry.effects.reads].some((oid) => oid !== table.oid && oid !== entry.relation.oid)
      ? [entry.relation]
      : [],
  );
  if (views.length === 0) return NO_CHANGE;
  const names = listed(views.map((view) => code(nameOf(view))));
  return {
    edits: [],
    givesUp: [`In ${names}, callers see only what goes with the rows of ${code(nameOf(table))} that they may read.`],
    concessions: [
      {
        kind: "route",
        covers: (entry) => entry.kind === "statement" && entry.command === "select" && views.includes(entry.relation),
      },
    ],
  };
}

/** What switching row-level security on takes away, where no one has said who should have access. */
function lostByGuess(analysis: Analysis, { table, intent }: Cell, commands: readonly Command[]): Change {
  const verbs = commands
    .filter((command) => intent.rules[command].source === "inferred")
    .map((command) => VERBS[command]);
  if (verbs.length === 0) return NO_CHANGE;
  const beyond = table.policies.length > 0 ? ", beyond what its own policies grant" : "";
  const sentence = intent.ownership
    ? `Callers can no longer ${listed(verbs)} ${rowsNoun(table)} that aren't theirs${beyond}.`
    : `Nothing says whose the rows of ${code(nameOf(table))} are, so callers can no longer ${listed(verbs)} them${beyond}.`;
  return { edits: [], givesUp: [`${sentence} ${serverStillCan(analysis)}`] };
}

/** For a table whose row-level security is off, or doesn't bind its owner. */
export function* enableRls(analysis: Analysis, cell: Cell): Generator<Remedy> {
  const { catalog, platform } = analysis.schema;
  const { table, intent } = cell;
  const name = nameOf(table);
  const verb = table.rlsEnabled
    ? `Force row-level security on ${name}, so that it binds the owner`
    : `Turn on row-level security for ${name}`;
  const remedy = (manner: Manner): Remedy => {
    const change = secured(analysis, cell, manner);
    const addsPolicies = change.edits.some((edit) => edit.kind === "statement" && edit.sql.includes("create policy"));
    return {
      title: addsPolicies ? `${verb}, with policies for ${intent.ownership ? "its owners" : "the intent"}` : verb,
      ...together(change, lostByGuess(analysis, cell, COMMANDS)),
    };
  };
  const mayBeShared =
    platform === "supabase" &&
    !intent.ownership &&
    intent.rules.select.source === "inferred" &&
    table.policies.length === 0;
  const shared = (): Remedy => {
    const head = {
      name: policyName(analysis, table, "select", "signed-in users"),
      command: "select",
      permissive: true,
    } as const;
    return {
      title: `${verb}, and let signed-in users read it`,
      ...together(
        secured(analysis, cell, {}),
        policyFrom(analysis, { table, roles: ["authenticated"] }, head, () => [[]]),
        lostByGuess(analysis, cell, COMMANDS.slice(1)),
        { edits: [], givesUp: [`Visitors who aren't signed in can no longer read ${code(name)}.`] },
      ),
    };
  };
  // An app with no policy at all reaches its database from a server, and needs none.
  const isReferenceData =
    [...catalog.relations.values()].some(({ policies }) => policies.length > 0) &&
    ![table, ...table.columns].some((named) => SENSITIVE.test(named.name));
  if (mayBeShared && isReferenceData) yield shared();
  for (const insistsOnHelpers of [false, true]) {
    const plain = remedy({ insistsOnHelpers });
    yield plain;
    const [shown = plain] = withVisibleColumns(analysis, cell, plain);
    yield shown;
    yield* withDefinerTriggers(analysis, cell, shown);
  }
  if (mayBeShared) yield shared();
}

/** For partitions that can be named directly, where the policies of their root don't apply. */
export function* closePartitions(analysis: Analysis, { table }: Cell, named: Relation): Generator<Remedy> {
  const { catalog } = analysis.schema;
  const isOpen = (partition: Relation): boolean =>
    partition === named ||
    analysis.routes.entries.some(
      (entry) =>
        entry.kind === "statement" &&
        entry.relation === partition &&
        entry.roles.some((role) => !rlsApplies(catalog, role, partition)),
    );
  const open = descendants(catalog, rootOf(catalog, named)).filter(isOpen);
  const names = open.map(nameOf);
  const lost: Change = {
    edits: [],
    givesUp: [
      `Callers can no longer name ${listed(names.map(code), 3)}. They reach the same rows through ${code(nameOf(table))}.`,
    ],
    concessions: [{ kind: "route", covers: (entry) => entry.kind === "statement" && open.includes(entry.relation) }],
  };
  const partitions = `${open.length > 1 ? "partitions" : "partition"} ${listed(names, 3)}`;
  yield {
    ...lost,
    title: `Revoke the ${partitions} from callers`,
    edits: open.flatMap((partition) => revoked(analysis, partition, COMMANDS)),
  };
  yield {
    ...lost,
    title: `Turn on row-level security for the ${partitions}`,
    edits: open.map((partition) =>
      statementOn(analysis, partition, `alter table ${qualifiedName(partition)} enable row level security;`),
    ),
  };
}

export function* bindRole({ schema }: Analysis, role: string): Generator<Remedy> {
  const attributes = schema.catalog.roles.get(role);
  const lost = [...(attributes?.superuser ? ["nosuperuser"] : []), ...(attributes?.bypassRls ? ["nobypassrls"] : [])];
  yield {
    title: `Make the role ${role} subject to row-level security`,
    edits: [{ kind: "statement", target: `role ${role}`, sql: `alter role ${quoteIdent(role)} ${lost.join(" ")};` }],
    givesUp: [`On every table, ${code(role)} keeps only what its grants and policies allow.`],
  };
}

/** For a statement that the rule permits and the database refuses. */
export function* openLockout(analysis: Analysis, cell: Cell, role: string): Generator<Remedy> {
  const { catalog } = analysis.schema;
  const { table, command, intent } = cell;
  const rule = intent.rules[command];
  // A rule such as `status = 'published'` is TRUE for a visitor too, but its author rarely means them.
  const meant = analysis.intent.callers.roles.filter(
    (other) => other === role || other !== "anon" || rule.branches.some(({ sql }) => sql === "true"),
  );
  const gap = gapIn(analysis, cell, meant, true) ?? gapIn(analysis, cell, [role], false);
  const isNeeded =
    gap &&
    (!table.rlsEnabled ? false : hasPrivilege(catalog, role, table, command) || gapIn(analysis, cell, meant, true));
  const ungranted = (gap?.roles ?? [role]).filter((other) => !hasPrivilege(catalog, other, table, command));
  const outside = ungranted.filter((other) => !canUseSchema(catalog, other, table.schema));
  const grants = [
    ...(outside.length > 0 ? [`grant usage on schema ${quoteIdent(table.schema)} to ${roleList(outside)};`] : []),
    ...(ungranted.length > 0 ? [`grant ${command} on ${qualifiedName(table)} to ${roleList(ungranted)};`] : []),
  ];
  for (const manner of [{}, { insistsOnHelpers: true }]) {
    yield {
      title: `Let ${describeCaller(role)} ${VERBS[command]} the ${rowsNoun(table)} that the intent allows`,
      ...together(
        table.rlsEnabled
          ? gap && isNeeded
            ? filled(analysis, cell, [gap], manner)
            : NO_CHANGE
          : unguarded(analysis, cell, manner),
        command === "update" && !fitsPolicy(analysis, table, rule) ? enforcedOnPair(analysis, cell) : NO_CHANGE,
        ...[...protectColumns(analysis, cell)].slice(0, 1),
        { edits: grants.length > 0 ? [statementOn(analysis, table, ...grants)] : [] },
      ),
    };
  }
}

/** A table that only its grants guard needs policies before it is granted. */
function unguarded(analysis: Analysis, cell: Cell, manner: Manner): Change {
  const gap = gapIn(analysis, cell, analysis.intent.callers.roles, true);
  const isGranted = analysis.intent.callers.roles.some((role) =>
    hasPrivilege(analysis.schema.catalog, role, cell.table, cell.command),
  );
  return together(
    secured(analysis, cell, manner),
    gap && !isGranted ? filled(analysis, cell, [gap], manner) : NO_CHANGE,
  );
}
