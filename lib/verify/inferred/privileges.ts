/** The tests in policies that are about the caller alone, and whether a stranger can come to pass them. */

import { COMMANDS } from "../../core/types";
import { must } from "../../core/unreachable";
import type { Condition } from "../../program/intent/types";
import { columnKind } from "../../program/vocabulary/columns";
import { userColumns } from "../../program/vocabulary/structure";
import { namesPowerfulRole } from "../../program/vocabulary/values";
import { findRelation, relationOf, tableName } from "../../schema/catalog/lookup";
import type { Oid, Relation } from "../../schema/catalog/types";
import { TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { FactMeter } from "../checks/budget";
import { newContext } from "../checks/condition";
import { memoized } from "../checks/memo";
import type { ProofAssumption } from "../checks/proof";
import { permits } from "../checks/rule";
import type { Chain } from "../checks/setup";
import { encodeSetup, NO_SETUP, withoutStep } from "../checks/setup";
import type { Analysis } from "../checks/types";
import { watchCondition } from "../checks/watch";
import type { EncodingContext } from "../encode/context";
import type { RowEffect } from "../encode/execution";
import { anyRow, columnIndex, storedTable } from "../encode/rows";
import { namesAttacker } from "../encode/session";
import type { State } from "../encode/state";
import { claimSourcesOf } from "../encode/token-issuer";
import { refreshed } from "../encode/token-refresh";
import type { Tuple } from "../encode/value";
import { constant, same } from "../encode/value";
import type { EntryPoint } from "../routes/entry-points";
import type { SymbolicStep } from "../routes/step";
import { disjunctsOf, isOnRow } from "./disjuncts";
import { chainTo, isPlainWrite, MAX_PREPARATION, writersOf } from "./footholds";
import { ask, askFor, type Probe, type Reading } from "./probe";
import { isRuledOutBySignUp, ownRowsBefore } from "./sign-up";
import { NEW_PROFILE, NO_OWN_ROWS, stranger } from "./stranger";
import type { AccessCondition, CallerTie } from "./ties";
import { tiesFor } from "./ties";

const MAX_WAYS = 3;
const IS_COARSE: Reading<AccessCondition, boolean> = {
  name: "is coarse",
  of: ({ condition }) => condition.context.hasCoarseWrites,
};

export interface Privilege {
  readonly test: Condition;
  readonly tie: CallerTie;
  /** Whether it is a role that manages others, or a flag that is bought or awarded. */
  readonly isPowerful: boolean;
  readonly tables: ReadonlySet<Oid>;
  /** The independent ways in which a stranger obtains it. With none, it is out of their reach. */
  readonly chains: readonly Chain[];
  /** What it takes for it to be out of reach. */
  readonly assumptions: readonly ProofAssumption[];
  /** A write of which the search could not tell whether it grants it. */
  readonly undecided: EntryPoint | null;
  readonly touched: ReadonlySet<Oid>;
}

export function isOutOfReach({ chains, undecided, tie }: Privilege): boolean {
  return chains.length === 0 && undecided === null && tie.kind === "privileged";
}

/** Null if a stranger passes the test as they are, or if nobody does. `table` is the one whose policy has it. */
export function privilegeOf(analysis: Analysis, test: Condition, table: Relation, role: string): Privilege | null {
  return memoized(analysis, `privilege ${role} ${test.sql}`, () => {
    const encode = (): AccessCondition => {
      const context = newContext(analysis, role, []);
      return { context, formula: permits(context, test, anyRow(context, table)), subjects: [] };
    };
    const holds = { name: `holds ${test.sql}`, table, steps: [], role, encode };
    if (ask(analysis, holds, stranger(NEW_PROFILE)) !== "ruled-out") return null;
    const ties = tiesFor(analysis, holds);
    const tie = ties.find(({ kind }) => kind === "outsider") ?? ties[0];
    return tie
      ? waysToObtain(analysis, test, table, role, { ...tie, isPowerful: ties.every(({ isPowerful }) => isPowerful) })
      : null;
  });
}

/** Every privilege that some policy tests for this role. */
export function allPrivileges(analysis: Analysis, role: string): Privilege[] {
  return memoized(analysis, `privileges ${role}`, () => {
    const { catalog } = analysis.schema;
    const found = [...analysis.intent.tables.keys()].flatMap((oid) => {
      const table = relationOf(catalog, oid);
      return COMMANDS.flatMap((command) => disjunctsOf(analysis, table, command, role))
        .flatMap(({ conjuncts }) => conjuncts.filter((test) => !isOnRow(test)))
        .flatMap((test) => privilegeOf(analysis, test, table, role) ?? []);
    });
    return [...new Set(found)];
  });
}

function waysToObtain(analysis: Analysis, test: Condition, table: Relation, role: string, tie: CallerTie): Privilege {
  const { effects } = analysis.schema;
  const { calls, ...own } = effects.of(test.expr);
  const reads = new Set([...own.reads, ...claimSourcesOf(analysis.schema, test)]);
  const tables = new Set([...reads].filter((oid) => !analysis.intent.trusted.writes.has(oid)));
  const isPowerful = tie.kind === "privileged" && (tie.isPowerful || namesPowerfulRole(test.sql.replace(/\W+/g, "_")));
  const touched = new Set([...reads, ...calls]);
  const assumptions: ProofAssumption[] = [...reads]
    .filter((oid) => !tables.has(oid))
    .map((oid) => ({ kind: "trusted-writes", name: tableName(relationOf(analysis.schema.catalog, oid)) }));
  const chains: Chain[] = [];
  const meterOfAll = new FactMeter();
  let undecided: EntryPoint | null = null;
  for (const writer of writersOf(analysis, tables, role)) {
    if (chains.length >= MAX_WAYS) break;
    const isPlain = isPlainWrite(writer, tables);
    // Once the privilege can't be proved out of reach, only the plain writes to its tables are worth a query.
    if (undecided && !isPlain) continue;
    const meter = isPlain ? new FactMeter() : meterOfAll;
    const grants = (chain: Chain, sendsNothing = false): Probe<AccessCondition> => {
      const steps = [...chain.steps, writer];
      const encode = (): AccessCondition =>
        grantsPrivilege(analysis, role, { test, table, tables }, steps, sendsNothing);
      return { name: `grants ${sendsNothing} ${test.sql}`, table, steps, role, meter, touched, encode };
    };
    const anyone = askFor(analysis, grants(NO_SETUP), IS_COARSE);
    if (anyone.kind === "budget") undecided ??= writer;
    if (anyone.kind !== "satisfiable") continue;
    const before = chainTo(analysis, grants, MAX_PREPARATION, ["established"]);
    if (before && anyone.reading) undecided ??= writer;
    else if (!before) {
      const isFirst = ask(analysis, grants(NO_SETUP), stranger(ownRowsBefore({ steps: [writer] }))) === "satisfiable";
      assumptions.push(isFirst ? { kind: "first-account", entry: writer } : { kind: "needs-tie", entry: writer });
    } else if (
      writer.kind !== "account" &&
      isRuledOutBySignUp(analysis, role, before, [...tables, ...writer.effects.reads], grants)
    ) {
      assumptions.push({ kind: "sign-up-rows", entry: writer });
    } else {
      // What every new user gets, or gets by founding a tenant of their own, is no fault of the step that gives it.
      const isGiven = (): boolean =>
        tie.kind === "outsider" ||
        (writer.kind === "account" && ask(analysis, grants(NO_SETUP, true), stranger(NO_OWN_ROWS)) === "satisfiable");
      const blamed = isPowerful || !isGiven() ? before.steps.length : null;
      chains.push({
        steps: [...before.steps, writer],
        blamed,
        gainedIn: tables,
        privilege: { sql: test.sql, isPowerful },
      });
    }
  }
  // A step that needs the privilege's own first way is no independent one.
  const independent = chains.filter(
    (chain) =>
      !chains.some(
        (other) =>
          other !== chain && other.steps.length < chain.steps.length && chain.steps.includes(must(other.steps.at(-1))),
      ),
  );
  return {
    test,
    tie,
    isPowerful,
    tables,
    chains: independent.sort((a, b) => a.steps.length - b.steps.length),
    assumptions,
    undecided,
    touched,
  };
}

/** Satisfiable if the last of the steps turns the test TRUE. */
function grantsPrivilege(
  analysis: Analysis,
  role: string,
  { test, table, tables }: { test: Condition; table: Relation; tables: ReadonlySet<Oid> },
  entries: readonly EntryPoint[],
  sendsNothing: boolean,
): AccessCondition {
  const context = newContext(analysis, role, []);
  watchCondition(analysis, context, table, test);
  const { terms } = context;
  const { steps, after, succeeds } = encodeSetup(context, entries, { next: [] });
  const last = must(steps.at(-1));
  const row = anyRow(context, table);
  const holdsIn = (state: State): Term => permits(context, test, row, state);
  const effects = last.run.rowEffects.filter((effect) => tables.has(effect.table.oid));
  context.preferGlobally("established", () => terms.and(...effects.map((effect) => isHeldByAnother(context, effect))));
  const before = withoutStep(last);
  // A claim that a new token would have had anyway is not the step's doing.
  const isFresh = after.tokenIssuedAt !== undefined;
  const turned = terms.and(
    holdsIn(after),
    terms.not(holdsIn(before)),
    isFresh ? terms.not(holdsIn(refreshed(before))) : TRUE,
  );
  const subjects = effects.flatMap(({ old, new: stored }) => old ?? stored ?? []);
  return {
    context,
    formula: terms.and(turned, succeeds, sendsNothing ? hasNoMetadata(context, last) : TRUE),
    subjects,
  };
}

/** Many apps make their very first user the admin. In an app that is in use, someone already holds the role. */
function isHeldByAnother(context: EncodingContext, { guard, table, new: row }: RowEffect): Term {
  const { catalog, terms } = context;
  if (!row) return TRUE;
  const roles = [...table.columns.keys()].filter((index) => columnKind(catalog, table, index) === "privilege");
  const isOthers = (other: Tuple): Term =>
    terms.not(terms.or(...userColumns(catalog, table).map((index) => namesAttacker(context, other.get(index)))));
  const holder = context.exists(storedTable(context, table), (other) =>
    terms.and(isOthers(other), ...roles.map((index) => same(context, other.get(index), row.get(index)))),
  );
  const users = findRelation(catalog, "auth", "users");
  return terms.implies(
    guard,
    terms.and(holder, users ? context.exists(storedTable(context, users), () => TRUE) : TRUE),
  );
}

function hasNoMetadata(context: EncodingContext, { entry, sent }: SymbolicStep): Term {
  if (entry.kind !== "account" || sent.kind !== "account") return TRUE;
  const metadata = sent.columns.get(columnIndex(entry.relation, "raw_user_meta_data"))?.value();
  return metadata ? same(context, metadata, constant(context, metadata.type, "{}")) : TRUE;
}
