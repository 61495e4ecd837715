/** Tells a chain of writes that the intent asks for from one that starts with a row which the attacker made. */

import { must } from "../../core/unreachable";
import type { Condition } from "../../program/intent/types";
import { OLD, ROW } from "../../program/ir/types";
import { columnsUsed } from "../../program/ir/walk";
import { namesUserTable } from "../../program/vocabulary/structure";
import { relationOf, rootOf } from "../../schema/catalog/lookup";
import type { Catalog, ForeignKey, Oid, Relation } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { references } from "../encode/constraints";
import type { EncodingContext } from "../encode/context";
import { comesFromInput } from "../encode/origins";
import { projectRow, storedTable } from "../encode/rows";
import { claimText, namesCaller, sessionOf } from "../encode/session";
import type { State } from "../encode/state";
import { EMPTY, INITIAL, writesOf } from "../encode/state";
import { familyOf } from "../encode/types";
import type { Tuple, Value } from "../encode/value";
import { choose, lazyTuple, same, valuesOf } from "../encode/value";
import type { EntryPoint } from "../routes/entry-points";
import type { SymbolicStep } from "../routes/step";
import { encodeStep } from "../routes/step";
import type { VerificationCondition } from "../solve";
import { newContext } from "./condition";
import { isAskedFor, withExemptWritesOnly } from "./exemption";
import { holdsUsers } from "./old-tenant";
import { permits, permitsUpdate } from "./rule";
import type { Chain } from "./setup";
import { atTimeOf, tablesConsulted } from "./setup";
import type { Analysis } from "./types";

/** `meant` asks for a chain in which every write is exempt, and every write is needed. */
export type TurnKind = "meant" | "unmeant";

/** How many foreign keys may lie between a row and the tenant that it belongs to. */
const MAX_TENANT_DEPTH = 2;

/** Given a rule as a test of a state, holds when the steps turn it TRUE in the way that is asked about. */
export function turnTest(
  analysis: Analysis,
  steps: readonly SymbolicStep[],
  { forges }: Chain,
  asks: TurnKind,
): (holdsIn: (state: State) => Term) => Term {
  const { context } = must(steps[0]).run;
  const { terms } = context;
  const meant = (overrides = {}): State => withExemptWritesOnly(analysis, steps, overrides);
  if (asks === "meant")
    return (holdsIn) =>
      terms.and(holdsIn(meant()), ...steps.map((_, position) => terms.not(holdsIn(meant({ [position]: "drop" })))));
  if (forges === "trust") return () => suppliesAllRows(analysis, must(steps[0]), must(steps.at(-1)));
  // In a forgery, the rule would be TRUE by exempt writes alone if the first step counted as exempt.
  return (holdsIn) => terms.and(terms.not(holdsIn(meant())), forges ? holdsIn(meant({ 0: "keep" })) : TRUE);
}

/** Holds when a write that is not exempt makes the only row of a table that a later step reads. */
function suppliesAllRows(analysis: Analysis, step: SymbolicStep, later: SymbolicStep): Term {
  const { run } = step;
  const { context } = run;
  const { terms } = context;
  const consulted = tablesConsulted(analysis, later.entry);
  const read = run.rowEffects.filter(
    ({ table }) => consulted.has(table.oid) && !analysis.intent.trusted.writes.has(table.oid),
  );
  return terms.or(
    ...read.map(({ guard, table, old, new: row }) =>
      terms.and(
        guard,
        terms.not(isAskedFor(context, analysis, table, old, row, atTimeOf(step, INITIAL))),
        terms.not(
          context.exists(storedTable(context, table), ({ id }) => (old ? terms.not(terms.eq(id, old.id)) : TRUE)),
        ),
      ),
    ),
  );
}

/** Holds when the intent asks for one of a step's writes because of a stored row, such as an invitation. */
export function usesGrant(analysis: Analysis, step: SymbolicStep): Term {
  const { run } = step;
  const { context } = run;
  const { terms } = context;
  return terms.or(
    ...run.rowEffects.map(({ guard, table, old, new: row }) => {
      const isAskedIn = (state: State): Term => isAskedFor(context, analysis, table, old, row, atTimeOf(step, state));
      return terms.and(guard, isAskedIn(INITIAL), terms.not(isAskedIn(EMPTY)));
    }),
  );
}

/**
 * Holds when the user who takes a step has no right to give access to a row: neither it nor its tenant names them. A
 * second account must also lack the access itself. `old` is the row as it is stored, if it is.
 */
export function hasNoSayOver(
  analysis: Analysis,
  step: SymbolicStep,
  table: Relation,
  condition: Condition,
  row: Tuple,
  old: Tuple | null,
): Term {
  const user = step.run.context;
  const { terms, attacker } = user;
  const used = new Set([...columnsUsed(condition.expr, ROW), ...columnsUsed(condition.expr, OLD)]);
  const keys = table.foreignKeys.filter(({ columns }) => columns.some((column) => used.has(column)));
  const isParty = terms.or(old ? namesUser(user, old) : FALSE, tenantNamesUser(user, keys, old ?? row, 1));
  if (!attacker) return terms.not(isParty);

  // Where the row names the attacker, as its author say, the second account would put its own id.
  const [ours, theirs] = [sessionOf(attacker).uid, sessionOf(user).uid];
  const asTheirs = (tuple: Tuple): Tuple =>
    lazyTuple(tuple.width, (index) => {
      const value = tuple.get(index);
      return value.term.sort === ours.term.sort ? choose(user, same(user, value, ours), theirs, value) : value;
    });
  const then = atTimeOf(step, INITIAL);
  const isEntitled = terms.or(
    permits(user, condition, row, then, old ?? row),
    permits(user, condition, asTheirs(row), then, asTheirs(old ?? row)),
    // A rule about the attacker's own row, such as accepting an invitation, may be one that no inviter could meet.
    terms.and(namesUser(attacker, row), isPermittedByTie(analysis, step)),
  );
  return terms.not(terms.or(isParty, namesUser(user, row), isEntitled, namesCaller(attacker, theirs)));
}

/** Holds when the rule of a table permits a step's write to it because of a stored row, such as a membership. */
function isPermittedByTie({ intent }: Analysis, step: SymbolicStep): Term {
  const { run } = step;
  const { context } = run;
  const { terms } = context;
  const tied = run.rowEffects.map(({ guard, table, command, old, new: row }) => {
    const rule = intent.tables.get(table.oid)?.rules[command];
    const isPermittedIn = (state: State): Term =>
      rule ? permitsUpdate(context, rule, must(old ?? row), must(row ?? old), atTimeOf(step, state)) : FALSE;
    return terms.and(guard, isPermittedIn(INITIAL), terms.not(isPermittedIn(EMPTY)));
  });
  return terms.or(...tied);
}

/** Satisfiable when a step makes a write to one of these tables that the intent doesn't ask for. */
export function writesUnasked(
  analysis: Analysis,
  entry: EntryPoint,
  role: string,
  tables: ReadonlySet<Oid>,
): VerificationCondition {
  const written = [...tables].map((oid) => relationOf(analysis.schema.catalog, oid));
  const context = newContext(analysis, role, written);
  const { terms } = context;
  const { run, succeeds } = encodeStep(context, entry, INITIAL);
  const unasked = run.rowEffects
    .filter(({ table }) => tables.has(table.oid))
    .map(({ guard, table, old, new: row }) =>
      terms.and(guard, terms.not(isAskedFor(context, analysis, table, old, row, INITIAL))),
    );
  const opaque = run.opaqueCalls.filter(({ effects }) => written.some((table) => writesOf(effects, table)));
  return { context, formula: terms.and(succeeds, terms.or(...unasked, ...opaque.map(({ guard }) => guard))) };
}

/** Holds when another user's step names the user, or is a call that names a row which the user has `planted`. */
export function namesUserOrRow(user: EncodingContext, { run, sent }: SymbolicStep, planted: SymbolicStep): Term {
  const { terms, catalog } = user;
  if (sent.kind !== "call") {
    const own = run.rowEffects.filter(({ cause }) => cause === "statement");
    return terms.or(...own.map(({ guard, old, new: row }) => terms.and(guard, namesUser(user, must(row ?? old)))));
  }
  // A foreign key only says where the row belongs.
  const names = planted.run.rowEffects.flatMap(({ table, new: row }) =>
    (row ? valuesOf(row) : []).filter((_, index) => !table.foreignKeys.some(({ columns }) => columns.includes(index))),
  );
  // An email address doesn't name a user who has merely stored it in their row.
  const addresses = planted.run.rowEffects.flatMap(({ table, new: row }) =>
    table.columns.flatMap(({ name }, index) => (row && /e_?mail$/i.test(name) ? row.get(index) : [])),
  );
  const isClaimed = (arg: Value): Term =>
    terms.and(
      terms.or(
        ...addresses.map((address) =>
          address.term.sort === arg.term.sort
            ? terms.and(same(user, address, arg), comesFromInput(user, address.term))
            : FALSE,
        ),
      ),
      terms.not(arg.isNull),
      terms.not(same(user, claimText(user, "email"), arg)),
    );
  const isName = (arg: Value): Term =>
    ["text", "json", "array", "record"].includes(familyOf(catalog, arg.type))
      ? terms.not(terms.or(...sent.args.map(isClaimed)))
      : terms.or(
          namesCaller(user, arg),
          ...names.map((name) => (name.type === arg.type ? same(user, name, arg) : FALSE)),
        );
  return terms.or(...sent.args.map((arg) => terms.and(terms.not(arg.isNull), isName(arg))));
}

/** The tables whose rows give a say over a table's rows to the users whom they name. */
export function tenantTables(catalog: Catalog, table: Relation, depth = 1): Relation[] {
  return table.foreignKeys
    .map(({ target }) => rootOf(catalog, relationOf(catalog, target)))
    .filter((parent) => !holdsUsers(catalog, parent) && !namesUserTable(parent))
    .flatMap((parent) => [parent, ...(depth < MAX_TENANT_DEPTH ? tenantTables(catalog, parent, depth + 1) : [])]);
}

/** Satisfiable when a step makes a stored row of the table name the caller. */
export function takesOver(analysis: Analysis, entry: EntryPoint, role: string, table: Relation): VerificationCondition {
  const context = newContext(analysis, role, [table]);
  const { terms } = context;
  const { run, succeeds } = encodeStep(context, entry, INITIAL);
  const taken = run.rowEffects.map(({ guard, table: written, old, new: row }) =>
    written === table && old && row
      ? terms.and(guard, old.existed, namesUser(context, row), terms.not(namesUser(context, old)))
      : FALSE,
  );
  return { context, formula: terms.and(succeeds, terms.or(...taken)) };
}

function namesUser(user: EncodingContext, row: Tuple): Term {
  const ids = valuesOf(row).filter(({ type }) => familyOf(user.catalog, type) === "uuid");
  return user.terms.or(...ids.map((id) => namesCaller(user, id)));
}

function tenantNamesUser(user: EncodingContext, keys: readonly ForeignKey[], row: Tuple, depth: number): Term {
  const { terms, catalog } = user;
  const named = keys.map((key) => {
    const target = relationOf(catalog, key.target);
    if (holdsUsers(catalog, target) || namesUserTable(target)) return FALSE;
    const store = rootOf(catalog, target);
    return user.exists(storedTable(user, store), (parent) =>
      terms.and(
        references(user, key, row, projectRow(parent, store, target)),
        terms.or(
          namesUser(user, parent),
          depth < MAX_TENANT_DEPTH ? tenantNamesUser(user, store.foreignKeys, parent, depth + 1) : FALSE,
        ),
      ),
    );
  });
  return user.withoutWitness(terms.or(...named));
}
