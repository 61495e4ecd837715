/** The columns that a user mustn't set even on a row that they may write: who wrote it, and what it entitles them to. */

import { quoteIdent } from "../../core/sql/quote";
import { must } from "../../core/unreachable";
import { constantCondition } from "../../program/intent/compile";
import type { Protection } from "../../program/intent/types";
import { compileCondition } from "../../program/ir/condition";
import { ROW } from "../../program/ir/types";
import { columnsUsed } from "../../program/ir/walk";
import type { ColumnKind } from "../../program/vocabulary/columns";
import { columnKind } from "../../program/vocabulary/columns";
import { parseName } from "../../program/vocabulary/name";
import {
  hasBillingColumn,
  hasOneRowPerUser,
  listedValues,
  partyColumns,
  referencedTables,
  storageClass,
  subjectOf,
  userColumns,
} from "../../program/vocabulary/structure";
import { tableKind } from "../../program/vocabulary/tables";
import { namesAdministrator, namesAuthor, namesPowerfulRole } from "../../program/vocabulary/values";
import { relationOf } from "../../schema/catalog/lookup";
import { hasPrivilege, idleRevokesOn, rlsApplies } from "../../schema/catalog/privileges";
import type { Catalog, Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { CellVerifier } from "../checks/cell-verifier";
import { holdsUsers } from "../checks/old-tenant";
import { oneStep } from "../checks/one-step";
import { permits } from "../checks/rule";
import { NO_SETUP } from "../checks/setup";
import type { Analysis, Cell, Counterexample } from "../checks/types";
import type { EncodingContext } from "../encode/context";
import { hasOrigin } from "../encode/origins";
import { columnOf } from "../encode/rows";
import { hasToken, namesAttacker } from "../encode/session";
import { familyOf } from "../encode/types";
import type { Tuple, Value } from "../encode/value";
import { constant, same } from "../encode/value";
import type { EntryPoint } from "../routes/entry-points";
import { isDirect } from "../routes/entry-points";
import { admissionsTo, privilegesOnRoute } from "./admission";
import { withRule } from "./allowances";
import { serverUseOf } from "./app-evidence";
import { isBareGrant } from "./bare-grants";
import { decidesAccess, filtersView, isSpent, isUsedByServer, setsOffWrites } from "./column-uses";
import { disjunctsOf, isOnRow } from "./disjuncts";
import { ask } from "./probe";
import type { AttackGoal } from "./pursue";
import { attempt, narrowed, onlyIf, probeOf, withoutPrivileges } from "./pursue";
import { report } from "./report";
import { AS_STRANGER, isProfile, ordinaryRows, plainRowIn, stranger } from "./stranger";
import { membershipTables } from "./ties";
import type { Judgement } from "./types";
import { problem, question } from "./types";

const MAX_ATTACKS = 3;
const GATES: readonly (ColumnKind | null)[] = ["privilege", "entitlement", "approval", "payment", "score", "workflow"];

/** Checks one route of an insert or an update. `goal` asks whether the route breaks the rule of a given cell. */
export async function checkColumns(verifier: CellVerifier, entry: EntryPoint, role: string): Promise<void> {
  const { analysis, cell } = verifier;
  const { table, command, intent } = cell;
  if (table.origin !== "app" || entry.kind === "account" || entry.effects.anything) return;
  const declared = intent.protections.flatMap(({ columns }) => columns);
  const isDirectRoute = isDirect(analysis.schema, entry, table, command);
  if (!isDirectRoute && entry.kind !== "call") return;
  const authors = authorColumns(analysis, cell).filter((index) => !declared.includes(index));
  // Whoever founds a tenant adds themselves in its highest role, so only someone who joins by invitation mustn't.
  const isMembership = membershipTables(analysis).has(table.oid) && !isProfile(table);
  const isJoin = isMembership && command === "insert";
  const { catalog } = analysis.schema;
  const tests = isDirectRoute
    ? disjunctsOf(analysis, table, command, role).map(({ expr }) => analysis.schema.effects.of(expr))
    : [entry.effects];
  const invitations = tests
    .flatMap(({ reads }) => [...reads])
    .map((oid) => relationOf(catalog, oid))
    .find((read) => tableKind(catalog, read) === "invitation");
  const guarded = [...gateColumns(catalog, cell), ...(isDirectRoute ? boughtColumns(analysis, cell) : [])];
  const gates = isJoin && !invitations ? [] : [...new Set(guarded)].filter((index) => !declared.includes(index));
  const own =
    isMembership && (!isJoin || invitations) ? plainRowIn(isJoin ? must(invitations) : table) : ordinaryRows(table);
  const protections: Protection[] = [];
  for (const column of authors) protections.push(...(await authorProtection(analysis, cell, column)));
  protections.push(
    ...gates.map((column): Protection => ({ kind: "locked", columns: [column], unless: null, location: null })),
  );
  // One column of each kind shows the fault, and the finding names the others of that kind.
  let left = protections;
  for (let round = 0; round < MAX_ATTACKS && left.length > 0; round++) {
    const goal = columnGoal(verifier, entry, role, left, authors);
    const approach = {
      chain: NO_SETUP,
      own,
      required: analysis.schema.platform === "supabase" ? AS_STRANGER : [],
    };
    const outcome = await attempt(verifier, goal, approach);
    verifier.record(goal, outcome);
    if (outcome.kind !== "violated") return;
    const { counterexample } = outcome;
    const column = must(counterexample.columns[0]);
    const isAuthor = authors.includes(column);
    const groupOf = (index: number): unknown =>
      authors.includes(index) || harmOfGate(analysis, cell, index).isProblem || "question";
    const alike = left
      .map(({ columns }) => must(columns[0]))
      .filter(
        (index) => index === column || (!isAuthor && !authors.includes(index) && groupOf(index) === groupOf(column)),
      );
    const canSet = (index: number): boolean => {
      const alone = columnGoal(
        verifier,
        entry,
        role,
        left.filter(({ columns }) => columns.includes(index)),
        authors,
      );
      return ask(analysis, probeOf(verifier, alone), stranger(own)) === "satisfiable";
    };
    const settable = alike.filter((index) => index === column || canSet(index));
    const harm = counterexample.relaxed.has("no-secret")
      ? question("secret")
      : isAuthor
        ? harmOfForgery(analysis, counterexample, column)
        : entry.kind === "call" && !counterexample.storesInput && columnKind(catalog, table, column) !== "privilege"
          ? question("own-column")
          : harmOfGate(analysis, cell, column);
    const reached = {
      counterexample: { ...counterexample, columns: [column, ...settable.filter((index) => index !== column)] },
      approach,
    };
    if (harm) report(verifier, goal, reached, harm);
    left = left.filter(({ columns }) => !alike.includes(must(columns[0])));
  }
}

/** The columns that the inferred rule of a write guards, and a declared one doesn't. */
export function guardedColumns(analysis: Analysis, cell: Cell): number[] {
  const owners = cell.intent.ownership?.identity === "uid" ? cell.intent.ownership.columns : [];
  return [
    ...authorColumns(analysis, cell).filter((index) => !owners.includes(index)),
    ...gateColumns(analysis.schema.catalog, cell),
  ];
}

function columnGoal(
  { analysis, cell }: CellVerifier,
  entry: EntryPoint,
  role: string,
  protections: readonly Protection[],
  authors: readonly number[],
): AttackGoal {
  const { table, command, intent } = cell;
  const anyRule = { ...intent.rules[command], ...constantCondition(true) };
  const guarded = withRule({ ...cell, intent: { ...intent, protections } }, anyRule);
  const denied = privilegesOnRoute(analysis, cell, entry, role);
  const statesOf = (column: number): readonly string[] => serverUseOf(analysis, table, column)?.states ?? [];
  const goal: AttackGoal = {
    name: `columns ${protections.flatMap(({ columns }) => [columns, ...columns.flatMap(statesOf)]).join()} without ${denied.map(({ test }) => test.sql).join(" | ")}`,
    path: { kind: "step", entry },
    steps: [entry],
    role,
    encode: (setup) => withoutPrivileges(oneStep(analysis, guarded, entry, role, { setup }), denied),
  };
  return narrowed(goal, "by an ordinary user", (alternative, { context }) => {
    const { violation, effect } = alternative;
    if (violation.kind !== "protected" || !effect?.new || effect.cause !== "statement") return null;
    const value = effect.new.get(violation.column);
    const isFunctionsOwn = entry.kind === "call" && !hasOrigin(context, value.term, "input");
    if (isFunctionsOwn && !(effect.old && isBareGrant(analysis, entry, table, violation.column, value.term)))
      return null;
    const isSet = context.terms.not(value.isNull);
    const row = effect.old ?? effect.new;
    const isParty = permits(context, intent.rules[command], row);
    if (!authors.includes(violation.column))
      return onlyIf(
        context,
        alternative,
        context.terms.and(
          isSet,
          isOwnMatter(context, cell, violation.column, row),
          effect.old ? isParty : TRUE,
          isRaised(context, table, violation.column, value, statesOf(violation.column)),
        ),
      );
    return onlyIf(
      context,
      alternative,
      context.terms.and(isSet, effect.old ? isParty : TRUE, mayBeSubject(context, cell, violation.column, row)),
    );
  });
}

/** The user columns that say who made or owns a row, where the caller is known by their id. */
function authorColumns(analysis: Analysis, { table }: Cell): number[] {
  const { catalog, platform } = analysis.schema;
  const kind = tableKind(catalog, table);
  if (platform !== "supabase" || (kind === "log" && !subjectOf(table).mentions("audit"))) return [];
  const isAddressed = kind === "notification" || kind === "invitation" || membershipTables(analysis).has(table.oid);
  return userColumns(catalog, table).filter((index) => {
    const { name } = columnOf(table, index);
    const isOwner = analysis.intent.tables.get(table.oid)?.ownership?.columns.includes(index) ?? false;
    return (
      (namesWriter(name) && !(isAddressed && !isOwner)) ||
      (!isAddressed && isOwner && (namesAuthor(name) || name === "id"))
    );
  });
}

/** A name such as `sender_id`, which can't mean the user whom a row is about, as `user_id` can. */
function namesWriter(column: string): boolean {
  return namesAuthor(column) && parseName(column).stem.mentions("author", "sender", "actor");
}

/** Whoever runs a class or a project may add rows about other users, so for them `user_id` isn't the author. */
function mayBeSubject(context: EncodingContext, { table, command, intent }: Cell, column: number, row: Tuple): Term {
  if (namesWriter(columnOf(table, column).name)) return TRUE;
  const isOwn = namesAttacker(context, row.get(column));
  const isSpoken = tableKind(context.catalog, table) === "social" || subjectOf(table).mayHaveHead("message", "comment");
  if (isSpoken) return TRUE;
  if (command === "update") return isOwn;
  const ties = intent.rules[command].branches.flatMap((branch) => {
    if (context.schema.effects.of(branch.expr).reads.size > 0) return permits(context, branch, row);
    // A test that every caller can pass alike, such as `user_id is not null`, ties nobody to the row.
    const holds = columnsUsed(branch.expr, ROW).size > 0 ? permits(context, branch, row) : FALSE;
    return hasOrigin(context, holds, "session") ? holds : [];
  });
  return context.terms.not(context.terms.or(...ties));
}

async function authorProtection(analysis: Analysis, { table, command }: Cell, column: number): Promise<Protection[]> {
  const isOnPair = command === "update";
  const sql = `${isOnPair ? "new." : ""}${quoteIdent(columnOf(table, column).name)}::text = auth.uid()::text`;
  const plain =
    storageClass(analysis.schema.catalog, columnOf(table, column)) === "uuid" ? sql.replaceAll("::text", "") : sql;
  const result = await compileCondition(analysis.db, analysis.schema.catalog, table, plain, isOnPair);
  const isId = ["uuid", "text"].includes(storageClass(analysis.schema.catalog, columnOf(table, column)));
  const isAccount = !table.foreignKeys.some(
    ({ columns, target }) =>
      columns.includes(column) && !holdsUsers(analysis.schema.catalog, relationOf(analysis.schema.catalog, target)),
  );
  if (!result.ok || !isId || !isAccount) return [];
  return [
    { kind: "locked", columns: [column], unless: { sql: plain, expr: result.expr, onPair: isOnPair }, location: null },
  ];
}

function gateColumns(catalog: Catalog, cell: Cell): number[] {
  const { table } = cell;
  return [...table.columns.keys()].filter(
    (index) =>
      (GATES.includes(columnKind(catalog, table, index)) || isRevoked(catalog, cell, index)) &&
      !columnOf(table, index).generated,
  );
}

/**
 * The keys that say what a user has bought or been awarded: they refer to something with a price, in a table to which
 * only the app's code adds rows. Pointing one elsewhere gets the other thing without paying for it.
 */
function boughtColumns(analysis: Analysis, { table, command, intent }: Cell): number[] {
  const { catalog } = analysis.schema;
  if (command !== "update" || intent.ownership?.identity !== "uid") return [];
  const isPriced = (item: Relation): boolean =>
    partyColumns(catalog, item).every(
      (index) => namesWriter(columnOf(item, index).name) || !columnOf(item, index).notNull,
    ) &&
    item.columns.some(
      (column) =>
        storageClass(catalog, column) === "number" &&
        parseName(column.name).mentions("price", "amount", "score", "credits"),
    );
  const items = referencedTables(catalog, table).filter(isPriced);
  const keys = table.foreignKeys.flatMap(({ columns, target }) =>
    columns.length === 1 && items.some(({ oid }) => oid === target) ? columns : [],
  );
  if (keys.length === 0 || isProfile(table)) return [];
  const isAddedFreely = analysis.intent.callers.roles.some(
    (role) =>
      hasPrivilege(catalog, role, table, "insert") &&
      (!rlsApplies(catalog, role, table) ||
        admissionsTo(analysis, table, "insert", [role]).some(
          ({ admission: { kind }, disjunct }) =>
            kind === "open" || (isOnRow(disjunct) && (kind === "owner" || kind === "party")),
        )),
  );
  return isAddedFreely ? [] : keys;
}

function isRevoked(catalog: Catalog, { table, command }: Pick<Cell, "table" | "command">, index: number): boolean {
  return idleRevokesOn(catalog, table, command).some(({ column, role }) => column === index && role !== "anon");
}

/** A gate matters on the caller's own row, on one that they submit, and for a plan on their tenant's. */
function isOwnMatter(
  context: EncodingContext,
  { table, command, intent: { ownership } }: Cell,
  column: number,
  row: Tuple,
): Term {
  const { terms, catalog } = context;
  if (isRevoked(catalog, { table, command }, column)) return TRUE;
  if (columnKind(catalog, table, column) === "entitlement" || !hasToken(context))
    return columnKind(catalog, table, column) === "entitlement" || ownership?.identity === "setting" ? TRUE : FALSE;
  const users = userColumns(catalog, table).filter(
    (index) => !parseName(columnOf(table, index).name).mentions("approved", "reviewed"),
  );
  const [first] = ownership?.identity === "uid" ? ownership.columns : users;
  const isOwn = first === undefined ? FALSE : namesAttacker(context, row.get(first));
  const isSubmitted =
    command === "insert" && !ownership?.plain
      ? terms.not(ownership ? permits(context, ownership.owner, row) : FALSE)
      : FALSE;
  return terms.or(isOwn, isSubmitted);
}

/** Whether a value is one that grants something, where the schema lists the values or server code looks for `states`. */
function isRaised(
  context: EncodingContext,
  table: Relation,
  index: number,
  value: Value,
  states: readonly string[],
): Term {
  const { catalog, terms } = context;
  const column = columnOf(table, index);
  const kind = columnKind(catalog, table, index);
  const family = familyOf(catalog, column.type);
  if (family === "bool") return parseName(column.name).mentions("blocked") ? terms.not(value.term) : value.term;
  const labels = family === "text" || family === "enum" ? [...new Set(listedValues(catalog, table, column))] : [];
  const wanted = states.filter((state) => (family === "text" && labels.length === 0) || labels.includes(state));
  const raised =
    wanted.length > 0
      ? wanted
      : labels.filter((label) =>
          kind === "privilege" ? namesPowerfulRole(label) : parseName(label).mentions("approved", "paid", "accepted"),
        );
  const isRaisedTo = terms.or(...raised.map((label) => same(context, value, constant(context, column.type, label))));
  if (raised.length > 0) return isRaisedTo;
  return kind === "privilege" && labels.length > 1 ? FALSE : TRUE;
}

function harmOfForgery(analysis: Analysis, { cell, entry }: Counterexample, column: number): Judgement | null {
  const { table, command, intent } = cell;
  const kind = tableKind(analysis.schema.catalog, table);
  if (entry.kind === "call" && command === "update") return question("names-another");
  const isOptional = !columnOf(table, column).notNull && !namesWriter(columnOf(table, column).name);
  return kind === "form" || (isOptional && !intent.ownership?.plain) ? question("names-another") : problem("forgery");
}

function harmOfGate(analysis: Analysis, cell: Cell, column: number): Judgement {
  const { catalog } = analysis.schema;
  const { table } = cell;
  if (isRevoked(catalog, cell, column)) return problem("broken-guard");
  if (serverUseOf(analysis, table, column)) return problem("gate");
  if (boughtColumns(analysis, cell).includes(column) && decidesAccess(analysis, table, column)) return problem("gate");
  const kind = columnKind(catalog, table, column);
  const { name } = columnOf(table, column);
  const values = listedValues(catalog, table, columnOf(table, column));
  const isRole = namesPowerfulRole(name) || parseName(name).mentions("role") || values.some(namesAdministrator);
  const isBilled =
    subjectOf(table).mayHaveHead("subscription") ||
    [...catalog.relations.values()].some((each) => each.origin === "app" && hasBillingColumn(each));
  const isDecided = decidesAccess(analysis, table, column);
  // `paid` and `approved` are someone else's verdict. An amount, or a state such as `cancelled`, may be the user's own.
  const states = [name, ...values].map(parseName);
  const isVerdict =
    storageClass(catalog, columnOf(table, column)) !== "number" &&
    (states.some((state) => state.mentions("approved", "paid", "payment")) ||
      (states.length === 1 && subjectOf(table).mayHaveHead("purchase")));
  const isFunds =
    (hasOneRowPerUser(catalog, table) || subjectOf(table).mayHaveHead("wallet")) && isSpent(analysis, table, column);
  const isOthers = {
    privilege: isDecided || (isRole && hasOneRowPerUser(catalog, table)),
    entitlement: isDecided || isBilled || isUsedByServer(analysis, table, column),
    approval: isDecided || setsOffWrites(analysis, table, column) || filtersView(analysis, table, column),
    payment: isVerdict ? isDecided || setsOffWrites(analysis, table, column) : isFunds,
    score: isFunds,
    workflow: isVerdict && (isDecided || setsOffWrites(analysis, table, column)),
  };
  return kind !== null && kind in isOthers && isOthers[kind as keyof typeof isOthers]
    ? problem("gate")
    : question("own-column");
}
