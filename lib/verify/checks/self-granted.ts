import { must } from "../../core/unreachable";
import { namesPurchase } from "../../program/intent/infer/privileged";
import { type Expr, ROW } from "../../program/ir/types";
import { columnsUsed, visitExprs, walkIr } from "../../program/ir/walk";
import { policiesFor } from "../../schema/catalog/privileges";
import type { Oid, Relation } from "../../schema/catalog/types";
import { TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import type { AnalyzedSchema, EncodingContext } from "../encode/context";
import type { RowEffect } from "../encode/execution";
import { holds } from "../encode/expression";
import { passesPolicies } from "../encode/policies";
import { someStoredRow, storedTable } from "../encode/rows";
import { callerScope } from "../encode/scope";
import { INITIAL, type State } from "../encode/state";
import { familyOf } from "../encode/types";
import { same, type Tuple } from "../encode/value";
import type { EntryPoint } from "../routes/entry-points";
import { encodeStep } from "../routes/step";
import { type CellCondition, cellCondition, holdsDefault, newContext } from "./condition";
import { readViolations, stateAfter, taintRow } from "./reading";
import type { Analysis, Cell } from "./types";
import { writeViolations } from "./violations";

/** Apps let people call themselves buyers or drivers, but not these. */
const POWERFUL = /admin|superuser|super_user|moderator|staff/i;

/** A test of the caller alone, such as `has_role(auth.uid(), 'admin')`, and the tables that decide it. */
export interface Power {
  readonly test: Expr;
  readonly tables: ReadonlySet<Oid>;
}

function partsOf(expr: Expr): Expr[] {
  return expr.kind === "and" || expr.kind === "or" ? expr.operands.flatMap(partsOf) : [expr];
}

/** Whether a test looks at a column such as `plan` or `credits`, itself or in a helper. */
function testsPurchase({ catalog, program, effects }: AnalyzedSchema, test: Expr): boolean {
  const bodies = [...effects.of(test).calls].map((oid) => program.bodies.get(oid)?.statements ?? []);
  let found = false;
  for (const code of [test, ...bodies]) {
    walkIr(code, {
      from: (from) => {
        const columns = from.kind === "relation" ? catalog.relations.get(from.relation)?.columns : undefined;
        if (columns && from.kind === "relation")
          found ||= [...columnsUsed(code, from.source)].some((index) => namesPurchase(columns[index]?.name ?? ""));
      },
    });
  }
  return found;
}

/** The powers on which a cell's policies rest. */
export function powersOver({ schema }: Analysis, { table, command }: Cell, role: string): Power[] {
  const { catalog, program, effects } = schema;
  const isPowerful = (test: Expr): boolean => {
    const words: string[] = [...effects.of(test).reads].map((oid) => catalog.relations.get(oid)?.name ?? "");
    visitExprs(test, (part) => {
      if (part.kind === "constant") words.push(part.text ?? "");
      if (part.kind === "call") words.push(catalog.routines.get(part.routine)?.name ?? "");
    });
    for (const oid of effects.of(test).reads)
      words.push(
        ...(catalog.relations
          .get(oid)
          ?.columns.map(({ name }) => name)
          .filter((name) => name.startsWith("is_")) ?? []),
      );
    return words.some((word) => POWERFUL.test(word)) || testsPurchase(schema, test);
  };
  return policiesFor(catalog, role, table, command).flatMap(({ policy, index }) => {
    const code = program.relations.get(table.oid)?.policies[index];
    const clause = command === "insert" ? (code?.withCheck ?? code?.using) : code?.using;
    const tests =
      policy.permissive && clause ? partsOf(clause).filter((test) => columnsUsed(test, ROW).size === 0) : [];
    return tests
      .map((test) => ({ test, tables: effects.of(test).reads }))
      .filter(({ test, tables }) => tables.size > 0 && isPowerful(test));
  });
}

/**
 * With no declared rule we can't tell who the admins should be, but no design lets anyone make themselves one.
 * Satisfiable when one write gives the caller a power, and their next statement reaches a row that isn't theirs.
 */
export function selfGranted(
  analysis: Analysis,
  cell: Cell,
  power: Power,
  first: EntryPoint,
  second: EntryPoint,
  role: string,
): CellCondition {
  const { catalog } = analysis.schema;
  const context = newContext(analysis, role, [
    cell.table,
    ...[...power.tables].flatMap((oid) => catalog.relations.get(oid) ?? []),
  ]);
  const { terms } = context;
  context.rowsAreSteps = true;
  const write = encodeStep(context, first, INITIAL);
  const after = stateAfter(write);
  const hasPower = (state: State): Term => holds(power.test, callerScope(context, state));
  const gains = terms.and(hasPower(after), terms.not(hasPower(INITIAL)), write.succeeds);

  // The row that they edit is their own profile, as a new user would have it.
  const edited = write.run.rowEffects.find(({ old, table }) => old && power.tables.has(table.oid));
  if (edited?.old) {
    const { table, old } = edited;
    context.ownRow = old.id;
    context.preferGlobally("stranger", () =>
      terms.and(...[...table.columns.keys()].map((column) => holdsDefault(context, table, old, column))),
    );
  }
  // Many apps let their very first user become the admin.
  const granted = write.run.rowEffects.find((effect) => effect.new && power.tables.has(effect.table.oid));
  if (granted)
    context.preferGlobally("stranger", () =>
      terms.and(isHeldByAnother(context, granted), isAboveDefault(context, granted)),
    );
  const wasShut = (row: Tuple): Term =>
    terms.not(
      passesPolicies(
        cell.table,
        cell.command,
        cell.command === "insert" ? "check" : "using",
        row,
        callerScope(context),
      ),
    );
  if (cell.command !== "select") {
    const action = encodeStep(context, second, after);
    const alternatives = writeViolations(context, analysis, action, cell, false)
      .filter(({ violation }) => violation.kind === (cell.command === "insert" ? "stored" : "row"))
      .map((each) => ({ ...each, when: terms.and(each.when, wasShut(must(each.target ?? each.effect?.new))) }));
    return { ...cellCondition(context, cell, write, action, gains, alternatives), power: power.tables };
  }
  const { row, present } = someStoredRow(context, cell.table, "target");
  const isDenied = taintRow(context, cell, row);
  const action = encodeStep(context, second, after);
  return {
    ...cellCondition(
      context,
      cell,
      write,
      action,
      terms.and(gains, present, isDenied, wasShut(row)),
      readViolations(action, row),
    ),
    power: power.tables,
  };
}

function roleColumns({ catalog }: EncodingContext, table: Relation): number[] {
  return table.columns.flatMap(({ name, type }, index) =>
    familyOf(catalog, type) === "enum" || /role|admin|kind|type/i.test(name) ? [index] : [],
  );
}

function isHeldByAnother(context: EncodingContext, { table, new: row }: RowEffect): Term {
  return context.exists(storedTable(context, table), (other) =>
    context.terms.and(
      ...roleColumns(context, table).map((index) => same(context, other.get(index), must(row).get(index))),
    ),
  );
}

/** The role that every new user gets is no power. */
function isAboveDefault(context: EncodingContext, { table, old, new: row }: RowEffect): Term {
  const { terms } = context;
  const ranks = table.columns.flatMap(({ name, default: fallback }, index) =>
    /role/i.test(name) && fallback && !/admin/i.test(fallback.sql) ? [index] : [],
  );
  const isRoleTable = !old && ranks.length > 0 && /role/i.test(table.name) && !POWERFUL.test(table.name);
  return isRoleTable
    ? terms.not(terms.and(...ranks.map((index) => holdsDefault(context, table, must(row), index))))
    : TRUE;
}
