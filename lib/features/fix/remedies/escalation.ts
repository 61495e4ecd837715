/** Closes the write by which callers give themselves access: a role on their own row, or a membership. */

import { allOf, anyOf } from "../../../core/sql/conditions";
import { code, listed } from "../../../core/words";
import { VERBS } from "../../../diagnose/findings/words";
import { tableKind } from "../../../program/vocabulary/tables";
import { nameOf } from "../../../schema/catalog/display-names";
import { permittedColumns } from "../../../schema/catalog/privileges";
import type { Policy, Relation } from "../../../schema/catalog/types";
import { decidingIn, grantsNothing } from "../../../verify/checks/granting-values";
import type { Analysis, Cell, Counterexample } from "../../../verify/checks/types";
import type { WriteCommand } from "../../../verify/encode/execution";
import { columnOf } from "../../../verify/encode/rows";
import { type PolicyConditions, throughHelper } from "../definer-helpers";
import { type Conjunction, conjunctSql, disjunctsOfClause, sidesOf } from "../disjuncts";
import { allProblems } from "../judged";
import { callersOf, strangerMayPass } from "../logic";
import { combinePatches, type Edit, EMPTY_PATCH, type Patch, type Remedy } from "../remedy";
import { createdPolicy } from "../sql/migration";
import { unusedName } from "../sql/names";
import { freezeColumns, hasDefault, protectColumns, withoutWriting } from "./columns";
import { enableRls } from "./enable-rls";
import { requireConsent, requireOwnFile, reserveRole } from "./granted-values";
import { statementOn } from "./grants";
import { narrowPolicies, permissivePolicies, privilegedDisjuncts } from "./policies";
import { rightToTenant } from "./tenant-rights";
import { columnNamesAt, columnsInCode, serverStillCan } from "./wording";

/** A restriction on the rows that callers may write for themselves. */
interface Limit {
  /** The condition that a row must meet: `keeps` for the proof of kept access, and `phrase` for the policy. */
  readonly keeps: string;
  readonly phrase: PolicyConditions | null;
}

const NOTHING: Limit = { keeps: "false", phrase: null };

function limitOf(conditions: readonly string[]): Limit {
  return { keeps: allOf(conditions), phrase: { sql: conditions, edits: [] } };
}

/**
 * Adds the limit to each disjunct of the command's policies that a stranger can satisfy, and to every disjunct of
 * `blamed`.
 */
function limited(
  analysis: Analysis,
  table: Relation,
  command: "insert" | "delete",
  limit: Limit,
  blamed: Policy | null = null,
): Patch {
  const [side = "using"] = sidesOf(command);
  const edits = permissivePolicies(analysis, table, command).flatMap((policy) =>
    disjunctsOfClause(analysis, table, policy, side).flatMap((disjunct, index): Edit[] => {
      if (
        policy !== blamed &&
        !strangerMayPass(analysis, table, callersOf(analysis, policy), disjunct, { isOwn: true })
      )
        return [];
      if (pinnedValues(disjunct, limit).includes("allowed") && limit.phrase?.sql.length === 1) return [];
      const becomes =
        limit.phrase && !pinnedValues(disjunct, limit).includes("barred")
          ? [[...conjunctSql(disjunct), ...limit.phrase.sql]]
          : [];
      return [{ kind: "clause", relation: table, policy, command, side, disjunct: index, becomes }];
    }),
  );
  // With RLS off, the table's policies don't exist yet and can't be edited, so a restrictive policy is added.
  const restriction = table.rlsEnabled ? [] : [restrictionOn(analysis, table, command, limit)];
  if (edits.length + restriction.length === 0) return EMPTY_PATCH;
  return {
    edits: [...(limit.phrase?.edits ?? []), ...(table.rlsEnabled ? edits : restriction)],
    concessions: [{ kind: "rows", table, command, keeps: limit.keeps }],
  };
}

/** How the limit judges each value that the disjunct requires, as in `role = 'admin'`, in a column that it restricts. */
function pinnedValues(disjunct: Conjunction, { keeps }: Limit): ("barred" | "allowed")[] {
  return disjunct.flatMap(({ sql }) => {
    const [, column, value] = /^(\S+) = ('[^']*')(?:::\S+)?$/.exec(sql) ?? [];
    const test = keeps.split(" and ").find((one) => /<>|not in|is distinct/.test(one) && one.includes(`${column} `));
    return value === undefined || test === undefined ? [] : test.includes(value) ? "barred" : "allowed";
  });
}

function restrictionOn(analysis: Analysis, table: Relation, command: "insert" | "delete", { phrase }: Limit): Edit {
  const name = unusedName(`${table.name}_no_self_${command}`, (taken) =>
    table.policies.some((other) => other.name === taken),
  );
  const disjuncts = [
    ...(phrase ? [phrase.sql] : []),
    ...privilegedDisjuncts(analysis, table, command).map(conjunctSql),
  ];
  const clauses = command === "insert" ? { check: anyOf(disjuncts) } : { using: anyOf(disjuncts) };
  const head = { name, command, permissive: false, roles: analysis.intent.callers.roles };
  return statementOn(analysis, table, createdPolicy(table, head, clauses));
}

/** Remedies for an escalation whose first step is the caller's own statement on the table of `written`. */
export function* closeSelfGrant(analysis: Analysis, counterexample: Counterexample, written: Cell): Generator<Remedy> {
  const { table, intent } = written;
  const command = written.command as WriteCommand;
  const isDeclared = intent.rules[command].source === "declared";
  const [enabling = EMPTY_PATCH] = table.rlsEnabled ? [] : enableRls(analysis, written);
  const [protecting = EMPTY_PATCH] = protectColumns(analysis, written);
  const asIntended = combinePatches(enabling, isDeclared ? narrowPolicies(analysis, written) : EMPTY_PATCH, protecting);
  if (isDeclared || protecting !== EMPTY_PATCH)
    yield { title: `Hold callers to the intent when they ${VERBS[command]} a row of ${nameOf(table)}`, ...asIntended };

  for (const narrow of command === "delete"
    ? []
    : [
        ...reserveRole(analysis, counterexample, table, false),
        ...requireConsent(analysis, counterexample, table),
        ...requireOwnFile(analysis, counterexample, table),
      ])
    yield { title: narrow.title, ...combinePatches(asIntended, narrow) };

  const deciding = decidingIn(analysis, table, counterexample);
  const { user, columns, roles } = deciding;
  const name = code(nameOf(table));
  // Without a declared rule, close insert and update together, or an update could produce the forbidden row.
  const closes = (other: WriteCommand): boolean =>
    other === command || (!isDeclared && command !== "delete" && other !== "delete");
  const onInsert = (limit: Limit, blamed?: Policy | null): Patch =>
    closes("insert") ? limited(analysis, table, "insert", limit, blamed) : EMPTY_PATCH;
  const admins = privilegedDisjuncts(analysis, table, "update");
  const onUpdate = (fixed: readonly number[], options: Parameters<typeof freezeColumns>[3]): Patch => {
    const settable = fixed.filter((index) =>
      analysis.intent.callers.roles.some((role) =>
        permittedColumns(analysis.schema.catalog, role, table, "update").includes(index),
      ),
    );
    return closes("update") &&
      (command === "update" || isSelfEdited(analysis, table) || isGainedByUpdate(analysis, table))
      ? freezeColumns(analysis, table, settable, options)
      : EMPTY_PATCH;
  };
  const remedy = (title: string, lost: string, ...changes: readonly Patch[]): Remedy => ({
    title,
    ...(changes.some(({ edits }) => edits.length > 0)
      ? combinePatches(asIntended, ...changes, { edits: [], givesUp: [`${lost} ${serverStillCan(analysis)}`] })
      : EMPTY_PATCH),
  });

  if (command !== "delete") {
    if (roles.size > 0 && (counterexample.escalation?.privilege?.isPowerful || columns.length === roles.size)) {
      const safe = grantsNothing(table, roles);
      const powers = [...roles].flatMap(([index, values]) =>
        values.length > 0 ? values : [columnOf(table, index).name],
      );
      yield remedy(
        `Stop users from making themselves ${listed(powers, 3)} in ${nameOf(table)}`,
        `Users can no longer give themselves ${listed(powers.map(code))} in ${name}, not even the first of them. Policies for admins stay as they are.`,
        onInsert(limitOf(safe)),
        onUpdate([...roles.keys()], { exempt: admins, allowed: allOf(safe) }),
      );
    }
    const defaults = columns.map((index) => {
      const { notNull, default: fallback } = columnOf(table, index);
      return notNull && !fallback ? null : hasDefault(analysis, table, index);
    });
    const isOnePerUser = table.uniqueKeys.some((key) =>
      key.columns.every((column) => column !== null && user.includes(column)),
    );
    const locked = (exempt: readonly Conjunction[]): Remedy =>
      remedy(
        `Stop users from choosing ${listed(columnNamesAt(table, columns))} in ${nameOf(table)}`,
        `Users can no longer set or change ${columnsInCode(table, columns)} of ${name} for themselves.`,
        defaults.includes(null) ? EMPTY_PATCH : onInsert(limitOf(defaults.filter((sql) => sql !== null))),
        onUpdate(columns, { exempt }),
      );
    const canLock = columns.length > 0 && (command === "update" || !defaults.includes(null));
    if (canLock && isOnePerUser) yield locked(admins);
    // Whoever may choose a generated key can take that of a deleted row, and with it the rows that still refer to it.
    const keys = columns.filter((index) => isKey(table, index) && hasDefault(analysis, table, index) === null);
    if (keys.length > 0)
      yield remedy(
        `Let the database choose ${listed(columnNamesAt(table, keys))} of ${nameOf(table)}`,
        `Users can no longer change ${columnsInCode(table, keys)} of ${name}.`,
        closes("insert") ? withoutWriting(analysis, table, "insert", keys) : EMPTY_PATCH,
        onUpdate(keys, {}),
      );
    const right = rightToTenant(analysis, table, columns);
    if (right) {
      const where = `only where they ${right.grounds.join(" or ")}`;
      const isInviting = tableKind(analysis.schema.catalog, table) === "invitation";
      const site = { table, roles: analysis.intent.callers.roles };
      const helper = `may_${isInviting ? "invite_to" : "join"}_${right.tenant}`;
      yield remedy(
        `Let users add ${isInviting ? "rows" : "themselves"} to ${nameOf(table)} ${where}`,
        `Users can add ${isInviting ? "rows" : "themselves"} to ${name} ${where}, and can't change ${columnsInCode(table, columns)} there.`,
        onInsert({ keeps: right.sql, phrase: throughHelper(analysis, site, right.sql, [], helper) }),
        onUpdate(columns, { exempt: admins }),
      );
    }
    if (canLock && (isOnePerUser || command === "update")) yield locked(admins);
  }

  // A row that the rule finds by its own key is a thing that users make, such as a note, and no membership.
  const [title, lost] =
    command === "delete"
      ? [`Stop users from deleting their own rows in ${nameOf(table)}`, `remove their own rows from ${name}`]
      : columns.some((index) => isKey(table, index))
        ? [`Stop users from adding rows to ${nameOf(table)}`, `add rows to ${name} at all`]
        : [
            `Stop users from adding themselves to ${nameOf(table)}`,
            `add or move themselves in ${name}, not even as the first member of something new`,
          ];
  for (const [blamed, exempt] of [
    [null, admins],
    [counterexample.escalation?.policy ?? null, []],
  ] as const) {
    const closing = remedy(
      title,
      `Users can no longer ${lost}.${blamed ? ` That takes away all that the policy "${blamed.name}" allowed of it.` : ""}`,
      command === "delete" ? limited(analysis, table, command, NOTHING, blamed) : onInsert(NOTHING, blamed),
      onUpdate([...user, ...columns], { exempt }),
    );
    yield { ...closing, isLastResort: true };
  }
}

function isKey({ uniqueKeys }: Relation, index: number): boolean {
  return uniqueKeys.some(({ columns }) => columns.length === 1 && columns[0] === index);
}

/** An insert and an update of a table share one remedy, and the update's policy may be one that only admins pass. */
function isGainedByUpdate(analysis: Analysis, table: Relation): boolean {
  return allProblems(analysis).some(
    ({ escalation }) =>
      escalation?.entry.kind === "statement" &&
      escalation.entry.relation === table &&
      escalation.entry.command === "update",
  );
}

function isSelfEdited(analysis: Analysis, table: Relation): boolean {
  return (
    !table.rlsEnabled ||
    permissivePolicies(analysis, table, "update").some((policy) =>
      disjunctsOfClause(analysis, table, policy, "using").some((disjunct) =>
        strangerMayPass(analysis, table, callersOf(analysis, policy), disjunct, { isOwn: true }),
      ),
    )
  );
}
