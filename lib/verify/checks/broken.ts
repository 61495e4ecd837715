import { quoteIdent, quoteLiteral } from "../../core/sql/quote";
import { SQLSTATE } from "../../core/sql/sqlstate";
import type { Command, WitnessAction } from "../../core/types";
import { directEffectsOf } from "../../program/ir/effect-summary";
import type { Expr, Query } from "../../program/ir/types";
import { canExecute, hasPrivilege, permittedColumns, policiesFor, rlsApplies } from "../../schema/catalog/privileges";
import type { Relation } from "../../schema/catalog/types";
import type { AnalyzedSchema } from "../encode/context";
import { anyRow, columnOf } from "../encode/rows";
import { indented, scriptBody, verdict, wholeScript } from "../replay/script";
import { actionSql } from "../replay/step-sql";
import { helperFailure } from "./broken-helper";
import type { CommandFailure, PolicyFault } from "./command-failure";
import { memoized } from "./memo";
import { mayHold, permits } from "./rule";
import type { Analysis, Cell } from "./types";

/** Follows policies through their subqueries. Postgres must confirm a fault, since its planner may fold a clause away. */
function faultsIn(
  schema: AnalyzedSchema,
  table: Relation,
  command: Command,
  role: string,
  path: PolicyFault["path"],
  cleared: Set<Relation>,
): PolicyFault[] {
  const { catalog, program } = schema;
  if (!rlsApplies(catalog, role, table)) return [];
  const inCode = (code: Expr | Query, here: PolicyFault["path"], reader: string): PolicyFault[] => {
    const { reads, calls } = directEffectsOf(catalog, code);
    const uncallable = [...calls]
      .flatMap((oid) => catalog.routines.get(oid) ?? [])
      .filter((routine) => !canExecute(catalog, role, routine));
    const below = [...reads]
      .flatMap((oid) => catalog.relations.get(oid) ?? [])
      .flatMap((other): PolicyFault[] => {
        const isPartlyHidden =
          !hasPrivilege(catalog, reader, other, "select") ||
          permittedColumns(catalog, reader, other, "select").length < other.columns.length;
        if (isPartlyHidden) return [{ path: here, cause: { kind: "table", table: other } }];
        const view = program.relations.get(other.oid)?.view;
        if (other.kind === "view" && view) return inCode(view, here, other.view?.securityInvoker ? role : other.owner);
        if (here.some((link) => link.table === other) && rlsApplies(catalog, reader, other))
          return [{ path: here, cause: { kind: "cycle", table: other } }];
        if (cleared.has(other)) return [];
        cleared.add(other);
        return faultsIn(schema, other, "select", reader, here, cleared);
      });
    return [
      ...uncallable.map((routine): PolicyFault => ({ path: here, cause: { kind: "function", routine } })),
      ...below,
    ];
  };
  return policiesFor(catalog, role, table, command).flatMap(({ policy, index }) => {
    const code = program.relations.get(table.oid)?.policies[index];
    const exprs =
      command === "select" || command === "delete"
        ? [code?.using]
        : command === "insert"
          ? [code?.withCheck ?? code?.using]
          : [code?.using, code?.withCheck];
    return exprs.flatMap((expr) => (expr ? inCode(expr, [...path, { table, policy }], role) : []));
  });
}

/** The statement that needs the fewest privileges: it reads no column. */
function plainestAction(
  { catalog }: AnalyzedSchema,
  table: Relation,
  kind: Command,
  role: string,
): WitnessAction | null {
  const { schema, name } = table;
  if (kind === "select") return { kind, schema, name, columns: [], where: [] };
  if (kind === "insert") return { kind, schema, name, columns: [], rows: [[]] };
  if (kind === "delete") return { kind, schema, name, where: [] };
  const [index] = permittedColumns(catalog, role, table, "update");
  if (index === undefined) return null;
  const column = columnOf(table, index).name;
  return { kind, schema, name, set: [{ column, kind: "expression", text: "default" }], where: [] };
}

/** Postgres rewrites a statement and checks its privileges even to explain it, so no row is needed to see it fail. */
export function failureOf(
  analysis: Analysis,
  table: Relation,
  command: Command,
  role: string,
): Promise<CommandFailure | null> {
  return memoized(analysis, `fails ${table.oid} ${command} ${role}`, async () => {
    const faults = faultsIn(analysis.schema, table, command, role, [], new Set());
    const action = plainestAction(analysis.schema, table, command, role);
    if (faults.length === 0 || !action) return null;
    const statement = actionSql(action);
    const outcome = await analysis.db.trial(`set local role ${quoteIdent(role)}; explain ${statement}`);
    if (outcome.ok) return null;
    const { error } = outcome;
    const fault = faults.find(({ cause }) => {
      if (cause.kind === "cycle") return error.code === SQLSTATE.INVALID_OBJECT_DEFINITION;
      return (
        error.code === SQLSTATE.INSUFFICIENT_PRIVILEGE &&
        error.message.endsWith(` ${"routine" in cause ? cause.routine.name : cause.table.name}`)
      );
    });
    return fault ? { role, action, statement, error, fault } : null;
  });
}

/** A command is broken when it fails for every role that its rule can permit and that has a policy for it. */
export async function brokenFor(analysis: Analysis, cell: Cell): Promise<CommandFailure | null> {
  const { table, command, intent } = cell;
  const { catalog } = analysis.schema;
  const withPolicy = analysis.intent.callers.roles.filter(
    (role) =>
      hasPrivilege(catalog, role, table, command) &&
      policiesFor(catalog, role, table, command).some(({ policy }) => policy.permissive),
  );
  const failures: (CommandFailure | null)[] = [];
  for (const role of withPolicy) failures.push(await failureOf(analysis, table, command, role));
  if (!failures.some(Boolean)) return helperFailure(analysis, cell, withPolicy);

  const rule = intent.rules[command];
  const isRightful = (role: string): boolean =>
    // An inferred `nobody` only says that we couldn't tell who the rightful callers are.
    (rule.source === "inferred" && !intent.ownership) ||
    mayHold(analysis.schema, role, (context) =>
      permits(context, rule, anyRow(context, table), undefined, anyRow(context, table)),
    );
  const rightful = failures.filter((_, index) => isRightful(withPolicy[index] ?? ""));
  return rightful.every(Boolean) ? (rightful.at(-1) ?? null) : null;
}

/** A script that raises an error unless the statement fails in the same way. */
export function reproductionOf({ role, statement, error, staging }: CommandFailure): string {
  const statements = [
    "begin",
    ...indented([
      `set local role ${quoteIdent(role)};`,
      `execute ${quoteLiteral(staging ? statement : `explain ${statement}`)};`,
    ]),
    `exception when sqlstate ${quoteLiteral(error.code)} then hedgerow_error := sqlerrm;`,
    "end;",
    ...verdict("(hedgerow_error is not null)", "the statement did not fail", "hedgerow_error"),
  ];
  const caller = staging?.caller ?? { session: { role }, settings: new Map<string, string>() };
  return wholeScript(scriptBody(staging?.sql ?? [], caller, { variables: ["hedgerow_error text;"], statements }));
}
