/** Who attacks where no rule is declared: a caller whom no stored row names, but for a few rows of their own. */

import { must } from "../../core/unreachable";
import type { Program } from "../../program/ir/types";
import { columnKind } from "../../program/vocabulary/columns";
import { parseName } from "../../program/vocabulary/name";
import { listedValues, namesUserTable, subjectOf, userColumns } from "../../program/vocabulary/structure";
import { namesPowerfulRole } from "../../program/vocabulary/values";
import { appRoutines, tableName } from "../../schema/catalog/lookup";
import type { Relation } from "../../schema/catalog/types";
import { BOOL, FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { holdsDefault } from "../checks/condition";
import { columnBehind } from "../checks/model-rows";
import type { AnalyzedSchema, EncodingContext, SoftKind } from "../encode/context";
import { hasOnlyOrigin } from "../encode/origins";
import { columnOf, storedTable } from "../encode/rows";
import { hasToken, namesAttacker } from "../encode/session";
import { familyOf } from "../encode/types";
import type { Tuple, Value } from "../encode/value";
import { constant, same } from "../encode/value";
import type { VerificationCondition } from "../solve";
import { checkSat } from "../solve";

/** The soft constraints that make the caller a stranger. */
export const AS_STRANGER: readonly SoftKind[] = ["anyone", "stranger"];

/** The stored rows that may name the caller. */
export interface OwnRows {
  /** Tells it from other choices in the query cache. */
  readonly name: string;
  readonly admits: (context: EncodingContext, table: Relation, row: Tuple) => Term;
}

export const NO_OWN_ROWS: OwnRows = { name: "no rows", admits: () => FALSE };

/** A new user has a profile, with nothing in it that anyone had to grant. */
export const NEW_PROFILE: OwnRows = {
  name: "new profile",
  admits: (context, table, row) => (isProfile(table) ? isAsNew(context, table, row) : FALSE),
};

/** An ordinary user owns rows, in `written` too, and belongs to tenants, but holds no role that manages others. */
export function ordinaryRows(written: Relation): OwnRows {
  return {
    name: "ordinary rows",
    admits: (context, table, row) =>
      table !== written && namesPowerfulRole(table.name) ? FALSE : holdsNoPower(context, table, row),
  };
}

/** A new profile, and a membership or an invitation in this table with no powerful role. */
export function plainRowIn(members: Relation): OwnRows {
  return {
    name: `plain row in ${tableName(members)}`,
    admits: (context, table, row) =>
      table === members ? holdsNoPower(context, table, row) : NEW_PROFILE.admits(context, table, row),
  };
}

/** A new profile, and any rows in the tables that pass the test. */
export function anyRowsIn(name: string, test: (table: Relation) => boolean): OwnRows {
  return { name, admits: (context, table, row) => (test(table) ? TRUE : NEW_PROFILE.admits(context, table, row)) };
}

export function isProfile(table: Relation): boolean {
  // `allowed_users` and `staff_profiles` list some users, and `profiles` and `app_users` list all.
  return table.origin === "app" && namesUserTable(table) && subjectOf(table).consistsOf("user", "profile");
}

function isAsNew(context: EncodingContext, table: Relation, row: Tuple): Term {
  const { catalog, terms } = context;
  const users = userColumns(catalog, table);
  const facts = table.columns.flatMap((column, index) => {
    const kind = columnKind(catalog, table, index);
    const isKey = table.uniqueKeys.some(({ columns }) => columns.length === 1 && columns[0] === index);
    const isFree = kind === "display" || kind === "personal" || kind === "timestamp" || kind === "secret";
    // A profile's copy of the email address is the user's own, until a step of theirs changes it.
    if (kind === "personal" && parseName(column.name).is("email") && familyOf(catalog, column.type) === "text")
      return terms.or(row.get(index).isNull, namesAttacker(context, row.get(index)));
    if (isKey || isFree || column.generated || (users.includes(index) && column.notNull)) return [];
    if (column.default) return holdsDefault(context, table, row, index);
    return column.notNull ? [] : row.get(index).isNull;
  });
  const hasDefault = (index: number): boolean => columnOf(table, index).default !== null;
  return terms.and(...facts, holdsNoPower(context, table, row, hasDefault));
}

/** Whether a row's role columns hold none of the values that the schema uses for powerful roles. */
export function holdsNoPower(
  context: EncodingContext,
  table: Relation,
  row: Tuple,
  skips: (column: number) => boolean = () => false,
): Term {
  const { catalog, terms } = context;
  const powers = table.columns.flatMap((column, index) => {
    const value = (): Value => row.get(index);
    if (skips(index) || columnKind(catalog, table, index) !== "privilege") return [];
    const family = familyOf(catalog, column.type);
    if (family === "bool") return terms.and(terms.not(value().isNull), value().term);
    if (family !== "text" && family !== "enum") return terms.not(holdsDefault(context, table, row, index));
    const labels = family === "enum" ? listedValues(catalog, table, column) : powerfulLabels(context.schema);
    return labels
      .filter(namesPowerfulRole)
      .map((label) => same(context, value(), constant(context, column.type, label)));
  });
  return terms.not(terms.or(...powers));
}

const labelsOf = new WeakMap<Program, string[]>();

/** The strings in policies and functions that name a powerful role. */
function powerfulLabels({ catalog, program }: AnalyzedSchema): string[] {
  const known = labelsOf.get(program);
  if (known) return known;
  const texts = [
    ...[...catalog.relations.values()].flatMap(({ policies }) =>
      policies.flatMap((each) => [each.using?.sql, each.withCheck?.sql]),
    ),
    ...appRoutines(catalog).map(({ source }) => source?.text),
  ];
  const words = texts.flatMap((text) =>
    [...(text ?? "").matchAll(/'([\p{L}_-]{3,24})'/gu)].map(([, word]) => word ?? ""),
  );
  const labels = [...new Set(words)].filter(namesPowerfulRole);
  labelsOf.set(program, labels);
  return labels;
}

/** Makes `AS_STRANGER` hold the caller to these rows. Call it before the search starts. */
export function limitCaller<C extends VerificationCondition>(condition: C, own: OwnRows): C {
  const { context } = condition;
  const { terms } = context;
  context.isOwnRow = (table, id) =>
    table.origin === "app" || own !== NEW_PROFILE
      ? context.cached(`own ${table.oid} ${id.id}`, () =>
          own.admits(context, table, storedTable(context, table).at(id)),
        )
      : FALSE;
  context.identifiesBySetting = !hasToken(context);
  // A row also names the caller through a cast, an array's element or a part of a path, which only the comparison shows.
  context.onTerm = (term) => {
    if (term.sort !== BOOL || (term.kind !== "eq" && term.kind !== "apply") || context.castsThatSucceed.includes(term))
      return;
    if (term.kind === "apply" && context.meaningOf(term)?.kind !== "computed") return;
    const isSession = (arg: Term): boolean => hasOnlyOrigin(context, arg, "session");
    if (!term.args.some(isSession)) return;
    const stored = term.args.find((arg) => hasOnlyOrigin(context, arg, "stored"));
    const isFixed = (arg: Term): boolean => isSession(arg) || (arg.kind === "constant" && arg.text !== "");
    if (!stored && !(context.identifiesBySetting && term.args.every(isFixed))) return;
    const isOwn = (): Term => (stored ? isFromOwnRow(context, stored) : FALSE);
    context.prefer(term, "stranger", () => terms.or(terms.not(term), isOwn()), "tie");
  };
  return condition;
}

/** Whether a stored value comes from a row that may name the caller. After an update it is a choice between rows. */
function isFromOwnRow(context: EncodingContext, value: Term): Term {
  const [condition, whenTrue, whenFalse] = value.args;
  if (value.kind === "ite" && condition && whenTrue && whenFalse)
    return context.cached(`from own row ${value.id}`, () =>
      context.terms.ite(condition, isFromOwnRow(context, whenTrue), isFromOwnRow(context, whenFalse)),
    );
  const source = columnBehind(context, value);
  const meaning = source && context.meaningOf(source);
  if (!source || meaning?.kind !== "column") return FALSE;
  // Every user has an account. What it may hold is limited elsewhere.
  return meaning.relation.schema === "auth" ? TRUE : context.isOwnRow(meaning.relation, must(source.args[0]));
}

/** Who takes some steps: the stored rows that may name them, and the soft constraints that a model must meet. */
export interface Prober {
  readonly own: OwnRows;
  readonly required: readonly SoftKind[];
}

/** A stranger with these rows and no secret. */
export function stranger(own: OwnRows, more: readonly SoftKind[] = []): Prober {
  return { own, required: [...AS_STRANGER, "no-secret", ...more] };
}

/** A model in which a stranger satisfies a formula about the whole schema, which no cache could keep. It isn't replayed. */
export function strangerModel<C extends VerificationCondition>(
  encode: () => C,
  own: OwnRows = NEW_PROFILE,
): ReturnType<typeof checkSat<C>> {
  return checkSat(() => limitCaller(encode(), own), stranger(own).required);
}

/** Whether a stranger may satisfy such a formula. A spent budget rules nothing out, and so counts as yes. */
export function strangerMaySatisfy(encode: () => VerificationCondition, own?: OwnRows): boolean {
  const found = strangerModel(encode, own);
  return found.kind === "satisfiable" || (found.kind === "unknown" && found.cause.kind === "budget");
}
