/** Remedies for a column that no intent protects, and that users must not set: who wrote a row, or what it grants. */

import { allOf, anyOf } from "../../../core/sql/conditions";
import { quoteIdent } from "../../../core/sql/quote";
import { must } from "../../../core/unreachable";
import { code, listed } from "../../../core/words";
import { rowsNoun } from "../../../diagnose/findings/words";
import { ROW } from "../../../program/ir/types";
import { columnsUsed } from "../../../program/ir/walk";
import { columnKind } from "../../../program/vocabulary/columns";
import { parseName } from "../../../program/vocabulary/name";
import { listedValues, storageClass, subjectOf, userColumns } from "../../../program/vocabulary/structure";
import { namesPowerfulRole } from "../../../program/vocabulary/values";
import { nameOf } from "../../../schema/catalog/display-names";
import { idleRevokesOn } from "../../../schema/catalog/privileges";
import type { Policy, Relation } from "../../../schema/catalog/types";
import { grantsNothing, powersIn } from "../../../verify/checks/granting-values";
import type { Analysis, Cell, Counterexample } from "../../../verify/checks/types";
import { columnOf } from "../../../verify/encode/rows";
import { familyOf } from "../../../verify/encode/types";
import type { Conjunction } from "../disjuncts";
import { conjunctSql, disjunctsOfClause, sidesOf } from "../disjuncts";
import { callersOf, mayPass } from "../logic";
import type { Edit, Patch, Remedy } from "../remedy";
import { combinePatches, EMPTY_PATCH } from "../remedy";
import { inPolicy, onRow } from "../sql/row-references";
import { adminTestOf } from "./admins";
import { columnChanged, exemptionOf, freezeColumns, guardTrigger, hasDefault, withoutWriting } from "./columns";
import { permissivePolicies, privilegedDisjuncts } from "./policies";
import { chargesPrice } from "./prices";
import { columnNamesAt, columnsInCode, serverStillCan } from "./wording";

export function* guardInferredColumns(
  analysis: Analysis,
  cell: Cell,
  { violation, columns: found, policy }: Counterexample,
): Generator<Remedy> {
  const { table, command } = cell;
  if (violation.kind !== "protected" || (command !== "insert" && command !== "update")) return;
  const { unless } = violation.protection;
  const columns = unless || found.length === 0 ? [violation.column] : found;
  const admin = adminTestOf(analysis);
  const exemptions = [...(admin ? [[[admin]]] : []), []];
  if (unless) {
    const isSelf = unless.sql.replace(/^new\./, "");
    if (command === "insert") yield* signAsSelf(analysis, table, violation.column, isSelf, policy);
    else for (const exempt of exemptions) yield* keepAuthor(analysis, table, violation.column, policy, exempt);
    return;
  }
  const verb = command === "insert" ? "setting" : "changing";
  const what = `${listed(columnNamesAt(table, columns))} of ${nameOf(table)}`;
  const isRevoked = idleRevokesOn(analysis.schema.catalog, table, command).some(({ column }) =>
    columns.includes(column),
  );
  const byGrants: Remedy = {
    title: `Stop callers from ${verb} ${what}, with column grants`,
    ...withoutWriting(analysis, table, command, columns),
  };
  if (isRevoked) yield byGrants;
  // Whoever reviews a row, as a teacher or a seller does, passes a policy that its submitter doesn't.
  const [passed, another] = policy ? disjunctsOfClause(analysis, table, policy, must(sidesOf(command)[0])) : [];
  const isAttackers = (disjunct: Conjunction): boolean =>
    passed !== undefined && !another && conjunctSql(disjunct).join() === conjunctSql(passed).join();
  const reviewers = [
    ...(exemptions[0] ?? []),
    ...[...privilegedDisjuncts(analysis, table, command), ...otherParties(analysis, cell)].filter(
      (disjunct) => !isAttackers(disjunct),
    ),
  ];
  const required = command === "insert" ? columns.filter((index) => mustBeStated(analysis, table, index)) : [];
  const [total, more] = required;
  const charges =
    total === undefined || more !== undefined ? null : chargesPrice(analysis.schema.catalog, table, total);
  if (charges && total !== undefined) {
    const { name } = columnOf(table, total);
    yield {
      title: `Hold ${name} of new ${rowsNoun(table)} to the price, with a trigger`,
      ...combinePatches(
        lockGates(
          analysis,
          table,
          command,
          columns.filter((index) => index !== total),
          reviewers,
        ),
        guardTrigger(analysis, {
          table,
          command,
          about: `price_${name}`,
          when: null,
          unless: { sql: charges, exprs: [] },
          message: `${name} must be the price`,
        }),
        {
          edits: [],
          givesUp: [
            `Users can no longer add ${rowsNoun(table)} whose ${code(name)} isn't the price. ${serverStillCan(analysis)}`,
          ],
          concessions: [{ kind: "rows", table, command, keeps: inPolicy(charges, table, ["new"]) }],
        },
      ),
    };
  }
  const closes: Patch = {
    edits: [],
    givesUp: required.map(
      (index) =>
        `${columnsInCode(table, [index])} has no default, so users can no longer add ${rowsNoun(table)} at all.`,
    ),
  };
  for (const exempt of [reviewers, ...exemptions])
    yield {
      title: `Stop users from ${verb} ${what}, with a trigger`,
      isLastResort: required.length > 0,
      ...combinePatches(lockGates(analysis, table, command, columns, exempt), closes),
    };
  yield { ...byGrants, ...combinePatches(byGrants, closes) };
}

/** Whether no insert can leave the column alone, and no value of it is known to grant nothing. */
function mustBeStated(analysis: Analysis, table: Relation, index: number): boolean {
  const { notNull, default: fallback, identity } = columnOf(table, index);
  const mayBeFilled = table.triggers.some(({ timing, commands }) => timing === "before" && commands.includes("insert"));
  return notNull && !fallback && !identity && !mayBeFilled && grantsNothingAt(analysis, table, index) === null;
}

/** The disjuncts of the update policies that admit a user whom the row names, other than its owner. */
function otherParties(analysis: Analysis, { table, command, intent }: Cell): Conjunction[] {
  const [owner] = intent.ownership?.columns ?? [];
  const others = userColumns(analysis.schema.catalog, table).filter((index) => index !== owner);
  return (command === "update" ? permissivePolicies(analysis, table, command) : [])
    .flatMap((policy) => disjunctsOfClause(analysis, table, policy, "using"))
    .filter((disjunct) => {
      const used = disjunct.flatMap(({ expr }) => [...columnsUsed(expr, ROW)]);
      return !used.includes(owner ?? -1) && used.some((index) => others.includes(index));
    });
}

/** SQL that is TRUE of the values that grant nothing. Null if the schema doesn't tell them from the others. */
function grantsNothingAt(analysis: Analysis, table: Relation, index: number): string | null {
  const { catalog } = analysis.schema;
  const column = columnOf(table, index);
  if (storageClass(catalog, column) === "boolean")
    return `${quoteIdent(column.name)} is not ${!parseName(column.name).mentions("blocked")}`;
  const isRole = columnKind(catalog, table, index) === "privilege";
  const raised = listedValues(catalog, table, column).filter((label) =>
    isRole ? namesPowerfulRole(label) : parseName(label).mentions("approved", "paid", "accepted"),
  );
  const values = [...new Set([...raised, ...(powersIn(analysis, table).get(index) ?? [])])];
  return raised.length > 0 ? allOf(grantsNothing(table, new Map([[index, values]]))) : null;
}

function lockGates(
  analysis: Analysis,
  table: Relation,
  command: "insert" | "update",
  columns: readonly number[],
  exempt: readonly Conjunction[],
): Patch {
  const isInsert = command === "insert";
  const breaches = columns.flatMap((index) => {
    const harmless = grantsNothingAt(analysis, table, index);
    const allowed = [harmless, isInsert ? hasDefault(analysis, table, index) : null].filter((sql) => sql !== null);
    const isBarred =
      allowed.length > 0 ? [`(${onRow(anyOf(allowed.map((sql) => [sql])), table, "new")}) is not true`] : [];
    return isInsert ? (isBarred.length > 0 ? [isBarred] : []) : [[columnChanged(analysis, table, index), ...isBarred]];
  });
  if (breaches.length === 0) return EMPTY_PATCH;
  const names = columnNamesAt(table, columns);
  const when = anyOf(breaches);
  const trigger = guardTrigger(analysis, {
    table,
    command,
    about: `${isInsert ? "new_" : ""}${names[0]}`,
    when,
    unless: exemptionOf(table, exempt, isInsert ? "new" : "old"),
    message: `You may not ${isInsert ? "set" : "change"} ${listed(names)}`,
  });
  return {
    ...trigger,
    givesUp: [
      `Users can no longer ${isInsert ? "choose" : "change"} ${columnsInCode(table, columns)} of ${code(nameOf(table))} in their own favour. ${serverStillCan(analysis)}`,
    ],
    concessions: [{ kind: "rows", table, command, keeps: `not (${isInsert ? inPolicy(when, table, ["new"]) : when})` }],
  };
}

/** A new row must name its caller as the author, or nobody. */
function* signAsSelf(
  analysis: Analysis,
  table: Relation,
  column: number,
  isSelf: string,
  policy: Policy | null,
): Generator<Remedy> {
  const { name, notNull } = columnOf(table, column);
  const keeps = notNull ? isSelf : `${quoteIdent(name)} is null or ${isSelf}`;
  const lost: Patch = {
    edits: [],
    givesUp: [
      `Users can no longer add ${rowsNoun(table)} that name someone else in ${code(name)}. ${serverStillCan(analysis)}`,
    ],
    concessions: [{ kind: "rows", table, command: "insert", keeps }],
  };
  const admin = adminTestOf(analysis);
  if (policy) {
    const roles = callersOf(analysis, policy);
    const edits = disjunctsOfClause(analysis, table, policy, "check").flatMap((parts, disjunct): Edit[] =>
      admin && !mayPass(analysis, table, roles, parts, [[admin]])
        ? []
        : [
            {
              kind: "clause",
              relation: table,
              policy,
              command: "insert",
              side: "check",
              disjunct,
              becomes: [[...conjunctSql(parts), keeps]],
            },
          ],
    );
    yield { title: `Check ${name} in the policy "${policy.name}" on ${nameOf(table)}`, ...lost, edits };
  }
  yield {
    title: `Check ${name} of new ${rowsNoun(table)}, with a trigger`,
    ...combinePatches(
      lost,
      guardTrigger(analysis, {
        table,
        command: "insert",
        about: `new_${name}`,
        when: `(${onRow(keeps, table, "new")}) is not true`,
        unless: exemptionOf(table, admin ? [[admin]] : [], "new"),
        message: `You may not set ${name} to someone else`,
      }),
    ),
  };
}

/** An update keeps the author. One by the row's recipient, who marks it read or answers it, keeps its text too. */
function* keepAuthor(
  analysis: Analysis,
  table: Relation,
  column: number,
  policy: Policy | null,
  exempt: readonly Conjunction[],
): Generator<Remedy> {
  const { catalog } = analysis.schema;
  const { name } = columnOf(table, column);
  const users = userColumns(catalog, table);
  const tested = (policy ? disjunctsOfClause(analysis, table, policy, "using") : []).flatMap((parts) =>
    parts.flatMap(({ expr }) => [...columnsUsed(expr, ROW)]),
  );
  const isForRecipient =
    tested.some((index) => users.includes(index) && parseName(columnOf(table, index).name).mentions("recipient")) ||
    (subjectOf(table).mayHaveHead("message") && tested.some((index) => index !== column));
  const written = table.columns.flatMap((other, index) => {
    const isText = familyOf(catalog, other.type) === "text" && listedValues(catalog, table, other).length === 0;
    const isAnswer = parseName(other.name).mentions(
      "status",
      "recipient",
      "readReceipt",
      "reaction",
      "decided",
      "remark",
    );
    return index !== column && isText && !isAnswer && !other.generated ? [index] : [];
  });
  const author = combinePatches(freezeColumns(analysis, table, [column], { exempt }), {
    edits: [],
    givesUp: [`Users can no longer change ${code(name)} of ${code(nameOf(table))}. ${serverStillCan(analysis)}`],
  });
  if (isForRecipient && written.length > 0) {
    const when = allOf([
      `old.${quoteIdent(name)}::text is distinct from auth.uid()::text`,
      anyOf(written.map((index) => [columnChanged(analysis, table, index)])),
    ]);
    const message = `Only its author may change ${listed(columnNamesAt(table, written))}`;
    yield {
      title: `Stop recipients from rewriting ${rowsNoun(table)}, with a trigger`,
      ...combinePatches(author, {
        ...guardTrigger(analysis, {
          table,
          command: "update",
          about: "text",
          when,
          unless: exemptionOf(table, exempt, "old"),
          message,
        }),
        givesUp: [`Only the user in ${code(name)} can change ${columnsInCode(table, written)}.`],
        concessions: [{ kind: "rows", table, command: "update", keeps: `not (${when})` }],
      }),
    };
  }
  yield { title: `Stop users from changing ${name} of ${nameOf(table)}, with a trigger`, ...author };
}
