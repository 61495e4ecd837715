/** Whether a replayed attack on an inferred rule is a problem or a question. It goes by what the caller can do. */

import { must } from "../../core/unreachable";
import { columnKind } from "../../program/vocabulary/columns";
import { parseName } from "../../program/vocabulary/name";
import { hasColumn, referencedTables, referencingTables, subjectOf } from "../../program/vocabulary/structure";
import { tableKind } from "../../program/vocabulary/tables";
import { namesEndpoint, namesPowerfulRole, namesRestriction, namesTrustedActor } from "../../program/vocabulary/values";
import { isFiles } from "../../schema/catalog/lookup";
import type { Catalog, Policy, Relation } from "../../schema/catalog/types";
import type { Analysis, Cell, Counterexample } from "../checks/types";
import { attackerAddresses } from "../encode/addresses";
import { columnOf } from "../encode/rows";
import type { EntryPoint } from "../routes/entry-points";
import { isDirect } from "../routes/entry-points";
import { inputParameters } from "../routes/step";
import { isOpenToStrangers } from "./admission";
import { isKeptPrivate, isTenantTable } from "./allowances";
import { bucketPurpose, joinButtonOf, serverOnlyInsertOf } from "./app-evidence";
import type { Reached } from "./pursue";
import { privacyFlagIn, sensitiveColumns, substantiveColumns } from "./sensitivity";
import { storedSecretsOf, valueColumns } from "./stored-secrets";
import { membershipTables } from "./ties";
import type { Judgement } from "./types";
import { problem, question } from "./types";
import { ignoresPublishing, mayPickBy } from "./unpublished-reads";

export function harmOf(analysis: Analysis, { counterexample, approach }: Reached): Judgement {
  const { relaxed, cell, escalation, entry, policy } = counterexample;
  const { schema } = analysis;
  if (relaxed.has("no-secret")) return question("secret");
  const isUnserved = [entry, ...counterexample.setup].some(
    (step) => step.kind === "statement" && step.relation.origin === "app" && !schema.exposed.has(step.relation.schema),
  );
  if (schema.platform === "supabase" && isUnserved) return question("hidden-schema");
  if (approach.tie?.kind === "privileged") return question("tenant-role");
  if (approach.tie && cell.intent.ownership?.identity === undefined && cell.command !== "select")
    return question("tenant-role");
  if (escalation && !escalation.privilege && relaxed.has("established")) return question("orphans");
  // A trigger's update of others' rows stays a question after an escalation that gains no privilege.
  const isSideEffect = counterexample.cause === "trigger" && cell.command === "update";
  if (escalation && !escalation.privilege && isSideEffect) return question("side-effect");
  if (escalation) return harmOfEscalation(analysis, counterexample) ?? harmOfAccess(analysis, counterexample);
  if (relaxed.has("unchosen") && counterexample.chosenClaims.length > 0) return problem("chosen-claim");
  // The attack takes an address that was made to pass a test which is meant to keep people out.
  const email = counterexample.witness.session.claims?.email;
  if (
    attackerAddresses(schema.catalog)
      .slice(1)
      .some((address) => address === email)
  )
    return problem("broken-guard");
  const harm = harmOfAccess(analysis, counterexample);
  // A policy that asks for a membership shows that the rows aren't for all, and one in any tenant at all opens them.
  const joins = ({ effects }: EntryPoint): boolean =>
    [...effects.writes.keys()].some((oid) => membershipTables(analysis).has(oid));
  const isByOtherTenant =
    approach.tie?.tables.length || counterexample.setup.some((step) => step.kind !== "account" && joins(step));
  if (harm.kind === "owned-read" && isByOtherTenant && cell.intent.ownership?.identity === "member")
    return problem("broken-guard");
  const isOpenInsert = harm.kind === "insert" && isDirect(schema, entry, cell.table, "insert");
  if (isOpenInsert && serverOnlyInsertOf(analysis, cell.table)) return problem("unused-write");
  return !harm.isProblem && policy && isMeantAsGuard(cell, policy) ? problem("broken-guard") : harm;
}

/** Whether a permissive policy's name or test shows that it was written to keep people out. */
export function isMeantAsGuard({ table, command }: Cell, policy: Policy): boolean {
  if (namesTrustedActor(policy.name, table.name) === "server") return true;
  const hasPeers = table.policies.some(
    (other) => other !== policy && other.permissive && (other.command === command || other.command === "all"),
  );
  const sql = `${policy.using?.sql} ${policy.withCheck?.sql}`;
  return (
    hasPeers &&
    (/'(aal|is_anonymous)'/.test(sql) ||
      (namesRestriction(policy.name) && /\bNOT\b|<>/.test(sql.replaceAll("IS NOT NULL", ""))))
  );
}

/** Null where the access that it gains is to be judged as any stranger's would be. */
function harmOfEscalation(analysis: Analysis, counterexample: Counterexample): Judgement | null {
  const { cell, escalation } = counterexample;
  const { table, privilege } = must(escalation);
  if (privilege) return privilege.isPowerful ? problem("escalation") : null;
  if (!table) return null;
  if (takesPowerfulRole(analysis.schema.catalog, counterexample) && cell.command !== "select")
    return problem("escalation");
  const isMembership = membershipTables(analysis).has(table.oid);
  if (isOpenJoin(analysis, counterexample, table)) return question("open-join");
  if (
    isMembership ||
    cell.intent.ownership?.plain ||
    subjectOf(table).mentions("member", "participant", "access", "shared", "role")
  )
    return problem("escalation");
  return harmOfAccess(analysis, counterexample).isProblem ? null : question("open-join");
}

/** Whether the attack's gaining step stores a role such as `admin`. */
function takesPowerfulRole(catalog: Catalog, { escalation, witness }: Counterexample): boolean {
  const action = escalation && witness.steps[escalation.position]?.action;
  const table = escalation?.table;
  const sent = action?.kind === "update" ? action.set : action?.kind === "insert" ? (action.rows[0] ?? []) : [];
  return sent.some(({ column, text }) => {
    const index = table?.columns.findIndex(({ name }) => name === column) ?? -1;
    return (
      table &&
      index >= 0 &&
      columnKind(catalog, table, index) === "privilege" &&
      namesPowerfulRole(text === "true" ? column : text)
    );
  });
}

/** Whether the caller joins something that has no invitations, and that all can see or the app has a button for. */
function isOpenJoin(analysis: Analysis, { needs, escalation }: Counterexample, joined: Relation): boolean {
  const { catalog } = analysis.schema;
  const step = escalation?.entry;
  if (step?.kind === "account" || (step?.kind === "statement" && step.command !== "insert")) return false;
  const groups = referencedTables(catalog, joined).filter((group) => tableKind(catalog, group) !== "reference");
  if (
    needs.columns.some(
      ({ table, index }) => groups.includes(table) && columnKind(catalog, table, index) === "publishing",
    )
  )
    return true;
  const isOpen = (group: Relation): boolean =>
    (joinButtonOf(analysis, joined) !== undefined ||
      (isOpenToStrangers(analysis, group, "select", true) && !subjectOf(group).hasHead("employer"))) &&
    !group.columns.some((_, index) => columnKind(catalog, group, index) === "secret") &&
    !group.columns.some(({ name }) => parseName(name).mentions("price")) &&
    !referencingTables(catalog, group).some((other) => other !== joined && tableKind(catalog, other) === "invitation");
  return groups.length > 0 && groups.every(isOpen);
}

function harmOfAccess(analysis: Analysis, counterexample: Counterexample): Judgement {
  const { cell, cause } = counterexample;
  const { command, intent } = cell;
  if (command === "select") return harmOfRead(analysis, counterexample);
  if (analysis.schema.platform === "postgres" && !intent.ownership) return question("ownerless-write");
  if (command === "insert") return harmOfInsert(analysis, counterexample);
  const isUnaimed =
    counterexample.entry.kind === "call" &&
    inputParameters(counterexample.entry.routine).length === 0 &&
    command === "update";
  if (cause === "trigger" || isUnaimed) return question("side-effect");
  return problem("changes-others");
}

function harmOfRead(analysis: Analysis, counterexample: Counterexample): Judgement {
  const { schema } = analysis;
  const { catalog } = schema;
  const { cell, columns, entry, witness, clause, needs } = counterexample;
  const { table, intent } = cell;
  if (isFiles(table))
    return bucketPurpose(analysis, witness.row.bucket_id ?? "") === "private"
      ? problem("sensitive-read")
      : question("owned-read");
  // Vault also holds settings, such as the project's own address, which a function may hand out by name.
  if (table.schema === "vault" && namesEndpoint(witness.row.name ?? "")) return question("unidentified-read");
  const exposes = (some: readonly number[]): boolean => some.some((index) => columns.includes(index));
  if (schema.platform === "postgres" && !intent.ownership) return question("unidentified-read");
  if (exposes(sensitiveColumns(catalog, table))) return problem("sensitive-read");
  const isShownWhole = entry.kind === "statement" && isOpenToStrangers(analysis, table, "select", true);
  if (isShownWhole && storedSecretsOf(analysis, table).length > 0 && exposes(valueColumns(table)))
    return problem("sensitive-read");
  const isSubstantive = exposes(substantiveColumns(catalog, table));
  const kind = tableKind(catalog, table);
  // A notification that its recipient marks as read is a message to them alone.
  const isInbox = kind === "notification" && intent.ownership?.identity === "uid" && hasColumn(table, "readReceipt");
  const isPrivate = kind === "private" || isInbox || privacyFlagIn(catalog, table, witness.row) !== undefined;
  if (isSubstantive && isPrivate && table.origin === "app") return problem("sensitive-read");
  if (counterexample.flow?.kind === "copy") return question("owned-read");
  const route = entry.kind === "call" ? entry.routine : entry.kind === "statement" ? entry.relation : table;
  // A leaderboard is made to show what users otherwise see only of themselves.
  if (route !== table && parseName(route.name).mentions("leaderboard")) return question("owned-read");
  const isByPolicy = entry.kind === "statement" && entry.relation === table && table.rlsEnabled;
  // A route that picks rows by what they hold may be how the app publishes them.
  const isSelective = isByPolicy
    ? clause !== null &&
      needs.columns.some(
        (each) =>
          each.table === table &&
          !intent.ownership?.columns.includes(each.index) &&
          clause.includes(columnOf(table, each.index).name),
      )
    : needs.columns.some((each) => mayPickBy(catalog, counterexample, each.table, each.index));
  if (isSubstantive && !isSelective && isKeptPrivate(analysis, table)) return problem("private-read");
  if (isSubstantive && !isByPolicy && !isSelective && ignoresPublishing(analysis, counterexample))
    return problem("private-read");
  return question(intent.ownership ? "owned-read" : "unidentified-read");
}

function harmOfInsert(
  analysis: Analysis,
  { cell: { table, intent }, entry, relaxed, cause, storesInput }: Counterexample,
): Judgement {
  const { ownership } = intent;
  const kind = tableKind(analysis.schema.catalog, table);
  if (!ownership?.plain || relaxed.has("victim") || table.origin !== "app") return question("insert");
  // A notification that names no sender speaks for the app, so a stranger who words one forges it.
  const isUnsigned = isDirect(analysis.schema, entry, table, "insert") && !relaxed.has("unsigned");
  if (kind === "notification") return isUnsigned ? problem("forgery") : question("insert");
  // A table of one row for each tenant has the same key as the tenants' own, but refers to it.
  const refersToTenant = table.foreignKeys.some(({ columns }) => ownership.columns.includes(must(columns[0])));
  if (ownership.identity === "member" && isTenantTable(table, ownership) && !refersToTenant) return question("insert");
  if (ownership.identity !== "uid" && ownership.identity !== "parent") return problem("into-tenant");
  // A row that names its real author, or that only records an event, is for its owner and not in their name.
  const isAddressed =
    relaxed.has("unsigned") || kind === "invitation" || kind === "log" || kind === "form" || cause === "trigger";
  const isInOthersName = ownership.identity === "uid" ? storesInput : kind === "private";
  return isInOthersName && !isAddressed ? problem("forgery") : question("insert");
}
