/** Closes the write by which callers give themselves access: a role on their own row, or a membership. */

import { singular } from "../../../core/inflection";
import { allOf, anyOf } from "../../../core/sql/conditions";
import { qualifiedName, quoteIdent } from "../../../core/sql/quote";
import { code, listed } from "../../../core/words";
import { VERBS } from "../../../diagnose/findings/words";
import { nameOf } from "../../../schema/catalog/display-names";
import { relationOf } from "../../../schema/catalog/lookup";
import { permittedColumns } from "../../../schema/catalog/privileges";
import type { Policy, Relation } from "../../../schema/catalog/types";
import { type DecidingColumns, decidingIn, grantsNothing } from "../../../verify/checks/granting-values";
import type { Analysis, Cell, Counterexample } from "../../../verify/checks/types";
import type { WriteCommand } from "../../../verify/encode/execution";
import { columnOf } from "../../../verify/encode/rows";
import { familyOf } from "../../../verify/encode/types";
import { type Phrase, throughHelper } from "../helpers";
import { callersOf, strangerMayPass } from "../logic";
import { sidesOf, sqlOfWay, type Way, waysThrough } from "../parts";
import { type Change, type Edit, NO_CHANGE, type Remedy, together } from "../remedy";
import { createdPolicy } from "../sql/migration";
import { unusedName } from "../sql/names";
import { frozen, hasDefault, protectColumns } from "./columns";
import { statementOn } from "./grants";
import { enableRls } from "./opening";
import { narrowed, permissivePolicies, privilegedWays } from "./policies";
import { columnNames, columnsInCode, serverStillCan } from "./wording";

const CREATOR = /^(created_?by|creator|owner|founder|admin|leader|host|user)(_?(user_?)?id)?$/i;

/** What is still allowed to a caller who acts for themselves. */
interface Limit {
  /** Ways for a new row, as the intent would see them, and as a policy says them. */
  readonly keeps: string;
  readonly phrase: Phrase | null;
}

const NOTHING: Limit = { keeps: "false", phrase: null };

function limitOf(conditions: readonly string[]): Limit {
  return { keeps: allOf(conditions), phrase: { sql: conditions, edits: [] } };
}

/** Adds a limit to each way through the command's policies that anyone can take, or to all of `blamed`. */
function limited(
  analysis: Analysis,
  table: Relation,
  command: "insert" | "delete",
  limit: Limit,
  blamed: Policy | null = null,
): Change {
  const [side = "using"] = sidesOf(command);
  const edits = permissivePolicies(analysis, table, command).flatMap((policy) =>
    waysThrough(analysis, table, policy, side).flatMap((way, index): Edit[] => {
      if (policy !== blamed && !strangerMayPass(analysis, table, callersOf(analysis, policy), way, { isOwn: true }))
        return [];
      const becomes = limit.phrase && !contradicts(way, limit) ? [[...sqlOfWay(way), ...limit.phrase.sql]] : [];
      return [{ kind: "clause", relation: table, policy, command, side, way: index, becomes }];
    }),
  );
  // The policies that a table gets along with its row-level security aren't there to be edited yet.
  const restriction = table.rlsEnabled ? [] : [restrictionOn(analysis, table, command, limit)];
  if (edits.length + restriction.length === 0) return NO_CHANGE;
  return {
    edits: [...(limit.phrase?.edits ?? []), ...(table.rlsEnabled ? edits : restriction)],
    concessions: [{ kind: "rows", table, command, keeps: limit.keeps }],
  };
}

/** Whether the way asks for the very value that the limit bars, as in `role = 'admin'`. */
function contradicts(way: Way, { keeps }: Limit): boolean {
  return way.some(({ sql }) => {
    const [, column, value] = /^(\S+) = ('[^']*')(?:::\S+)?$/.exec(sql) ?? [];
    const barred = keeps
      .split(" and ")
      .find((test) => /<>|not in|is distinct/.test(test) && test.includes(`${column} `));
    return value !== undefined && barred?.includes(value) === true;
  });
}

function restrictionOn(analysis: Analysis, table: Relation, command: "insert" | "delete", { phrase }: Limit): Edit {
  const name = unusedName(`${table.name}_no_self_${command}`, (taken) =>
    table.policies.some((other) => other.name === taken),
  );
  const ways = [...(phrase ? [phrase.sql] : []), ...privilegedWays(analysis, table, command).map(sqlOfWay)];
  const clauses = command === "insert" ? { check: anyOf(ways) } : { using: anyOf(ways) };
  const head = { name, command, permissive: false, roles: analysis.intent.callers.roles };
  return statementOn(analysis, table, createdPolicy(table, head, clauses));
}

/** Joining a tenant that one has founded or been invited to, as far as the schema records either. */
function byRight(
  analysis: Analysis,
  table: Relation,
  { columns }: DecidingColumns,
): { limit: Limit; who: string[] } | null {
  const { catalog, platform } = analysis.schema;
  const key = table.foreignKeys.find((other) => other.columns.length === 1 && columns.includes(other.columns[0] ?? -1));
  if (!key || platform !== "supabase") return null;
  const tenant = relationOf(catalog, key.target);
  const own = `${quoteIdent(table.name)}.${quoteIdent(columnOf(table, key.columns[0] ?? 0).name)}`;
  const isUuid = ({ type }: { type: number }): boolean => familyOf(catalog, type) === "uuid";
  const lookup = (other: Relation, link: number, test: string): string =>
    `exists (select 1 from ${qualifiedName(other)} t where t.${quoteIdent(columnOf(other, link).name)} = ${own} and ${test})`;
  const ways = new Map<string, string>();
  const creator = tenant.columns.find((column) => CREATOR.test(column.name) && isUuid(column));
  if (creator)
    ways.set("founded", lookup(tenant, key.targetColumns[0] ?? 0, `t.${quoteIdent(creator.name)} = auth.uid()`));
  for (const other of catalog.relations.values()) {
    const link =
      other !== table && /invit/i.test(other.name) && other.foreignKeys.find(({ target }) => target === tenant.oid);
    const email = other.columns.find(({ name, type }) => /email$/i.test(name) && familyOf(catalog, type) === "text");
    const invitee = other.columns.find(
      (column) => /^(invitee|invited_user|recipient|user)(_?id)?$/i.test(column.name) && isUuid(column),
    );
    const test = invitee
      ? `t.${quoteIdent(invitee.name)} = auth.uid()`
      : email && `t.${quoteIdent(email.name)} = auth.email()`;
    if (link && test) ways.set("were invited to", lookup(other, link.columns[0] ?? 0, test));
  }
  if (ways.size === 0) return null;
  const keeps = [...ways.values()].join(" or ");
  const site = { table, roles: analysis.intent.callers.roles };
  return {
    limit: { keeps, phrase: throughHelper(analysis, site, keeps, [], `may_join_${singular(tenant.name)}`) },
    who: [...ways.keys()],
  };
}

/** For an escalation that starts with the caller's own statement on the table of `written`. */
export function* closeSelfGrant(analysis: Analysis, counterexample: Counterexample, written: Cell): Generator<Remedy> {
  const { table, intent } = written;
  const command = written.command as WriteCommand;
  const isDeclared = intent.rules[command].source === "declared";
  const [enabling = NO_CHANGE] = table.rlsEnabled ? [] : enableRls(analysis, written);
  const [protecting = NO_CHANGE] = protectColumns(analysis, written);
  const asIntended = together(enabling, isDeclared ? narrowed(analysis, written) : NO_CHANGE, protecting);
  if (isDeclared || protecting !== NO_CHANGE)
    yield { title: `Hold callers to the intent when they ${VERBS[command]} a row of ${nameOf(table)}`, ...asIntended };

  const deciding = decidingIn(analysis, table, counterexample);
  const { user, columns, roles } = deciding;
  const name = code(nameOf(table));
  // With no rule to say otherwise, what can't be inserted can't be reached by an update either.
  const closes = (other: WriteCommand): boolean =>
    other === command || (!isDeclared && command !== "delete" && other !== "delete");
  const onInsert = (limit: Limit, blamed?: Policy | null): Change =>
    closes("insert") ? limited(analysis, table, "insert", limit, blamed) : NO_CHANGE;
  const admins = privilegedWays(analysis, table, "update");
  const onUpdate = (fixed: readonly number[], options: Parameters<typeof frozen>[3]): Change => {
    const settable = fixed.filter((index) =>
      analysis.intent.callers.roles.some((role) =>
        permittedColumns(analysis.schema.catalog, role, table, "update").includes(index),
      ),
    );
    return closes("update") && (command === "update" || isSelfEdited(analysis, table))
      ? frozen(analysis, table, settable, options)
      : NO_CHANGE;
  };
  const remedy = (title: string, lost: string, ...changes: readonly Change[]): Remedy => ({
    title,
    ...(changes.some(({ edits }) => edits.length > 0)
      ? together(asIntended, ...changes, { edits: [], givesUp: [`${lost} ${serverStillCan(analysis)}`] })
      : NO_CHANGE),
  });

  if (command !== "delete") {
    if (roles.size > 0 && (counterexample.escalation?.grantsPower || columns.length === roles.size)) {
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
    const locked = (exempt: readonly Way[]): Remedy =>
      remedy(
        `Stop users from choosing ${listed(columnNames(table, columns))} in ${nameOf(table)}`,
        `Users can no longer set or change ${columnsInCode(table, columns)} of ${name} for themselves.`,
        defaults.includes(null) ? NO_CHANGE : onInsert(limitOf(defaults.filter((sql) => sql !== null))),
        onUpdate(columns, { exempt }),
      );
    const canLock = columns.length > 0 && (command === "update" || !defaults.includes(null));
    if (canLock && isOnePerUser) yield locked(admins);
    const right = byRight(analysis, table, deciding);
    if (right) {
      yield remedy(
        `Let users add themselves to ${nameOf(table)} only where they ${right.who.join(" or ").replace("were invited to", "were invited").replace("founded", "are the founder")}`,
        `Users can no longer add or move themselves in ${name}, except into what they ${right.who.join(" or ")}.`,
        onInsert(right.limit),
        onUpdate(columns, { exempt: admins }),
      );
    }
    if (canLock && (isOnePerUser || command === "update")) yield locked(admins);
  }

  const lost =
    command === "delete"
      ? `remove their own rows from ${name}`
      : `add or move themselves in ${name}, not even as the first member of something new`;
  const title =
    command === "delete"
      ? `Stop users from deleting their own rows in ${nameOf(table)}`
      : `Stop users from adding themselves to ${nameOf(table)}`;
  for (const [blamed, exempt] of [
    [null, admins],
    [counterexample.escalation?.policy ?? null, []],
  ] as const) {
    yield remedy(
      title,
      `Users can no longer ${lost}.${blamed ? ` That takes away all that the policy "${blamed.name}" allowed of it.` : ""}`,
      command === "delete" ? limited(analysis, table, command, NOTHING, blamed) : onInsert(NOTHING, blamed),
      onUpdate([...user, ...columns], { exempt }),
    );
  }
}

function isSelfEdited(analysis: Analysis, table: Relation): boolean {
  return (
    !table.rlsEnabled ||
    permissivePolicies(analysis, table, "update").some((policy) =>
      waysThrough(analysis, table, policy, "using").some((way) =>
        strangerMayPass(analysis, table, callersOf(analysis, policy), way, { isOwn: true }),
      ),
    )
  );
}
