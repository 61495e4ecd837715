/** Turns edits into SQL statements. */

import { parseBoolean } from "../../../core/sql/boolean";
import type { Disjuncts } from "../../../core/sql/conditions";
import { anyOf } from "../../../core/sql/conditions";
import { normalizeSql } from "../../../core/sql/normalize";
import { dollarQuote, qualifiedName, quoteIdent } from "../../../core/sql/quote";
import { withCachedSession } from "../../../core/sql/rewrite";
import { tokenize } from "../../../core/sql/tokens";
import type { Command } from "../../../core/types";
import { must } from "../../../core/unreachable";
import { keyOf } from "../../../schema/catalog/keys";
import type { Policy, Relation, Routine } from "../../../schema/catalog/types";
import type { Analysis } from "../../../verify/checks/types";
import type { ClauseKind } from "../../../verify/encode/policies";
import { commandsOf, disjunctsOfClause, sidesOf } from "../disjuncts";
import type { ClauseEdit, Edit, Patch } from "../remedy";
import { PRIVATE, roleList, unusedName } from "./names";

export type ClauseSql = Partial<Record<ClauseKind, string>>;

/** One or more statements, with the patches that they come from. */
export interface MigrationStep<C extends Patch> {
  readonly sql: string;
  readonly isHelper: boolean;
  readonly changes: readonly C[];
}

const MAX_LINE = 90;

/** Helpers come first. All edits to one policy or function make one step, at the place of the first. */
export function stepsOf<C extends Patch>(analysis: Analysis, changes: readonly C[]): MigrationStep<C>[] {
  const groups = new Map<unknown, { edits: Edit[]; changes: Set<C> }>();
  for (const change of changes) {
    for (const edit of change.edits) {
      const key =
        "policy" in edit
          ? edit.policy
          : edit.kind === "splice"
            ? edit.routine
            : edit.kind === "helper"
              ? edit.name
              : edit.sql;
      const group = groups.get(key) ?? { edits: [], changes: new Set() };
      groups.set(key, group);
      group.edits.push(edit);
      group.changes.add(change);
    }
  }
  const steps = [...groups.values()].map(({ edits, changes: askers }) => ({
    sql: sqlOf(analysis, edits),
    isHelper: edits[0]?.kind === "helper",
    changes: [...askers],
  }));
  const helpers = steps.filter(({ isHelper }) => isHelper);
  const schema = { sql: `create schema if not exists ${PRIVATE};`, isHelper: true, changes: [] };
  const needsSchema = helpers.length > 0 && !analysis.schema.catalog.schemas.has(PRIVATE);
  return [...(needsSchema ? [schema] : []), ...helpers, ...steps.filter(({ isHelper, sql }) => !isHelper && sql)];
}

export function migrationSql(analysis: Analysis, changes: readonly Patch[]): string {
  return stepsOf(analysis, changes)
    .map(({ sql }) => sql)
    .join("\n\n");
}

/** The keys of the objects that a patch alters. */
export function targetsOf({ schema }: Analysis, { edits }: Patch): Set<string> {
  return new Set(
    edits.flatMap((edit) => {
      if (edit.kind === "helper") return [];
      if (edit.kind === "statement") return edit.target;
      return keyOf(schema.catalog, edit.kind === "splice" ? edit.routine : edit.relation);
    }),
  );
}

function sqlOf(analysis: Analysis, edits: readonly Edit[]): string {
  const first = must(edits[0]);
  if ("policy" in first) return alteredPolicy(analysis, first.relation, first.policy, edits);
  return first.kind === "splice" ? replacedRoutine(first.routine, edits) : first.sql;
}

function cached({ using, check }: ClauseSql): ClauseSql {
  return { using: using && withCachedSession(using), check: check && withCachedSession(check) };
}

function clauseLines({ using, check }: ClauseSql): string[] {
  const line = (keyword: string, sql: string | undefined): string[] => {
    if (sql === undefined) return [];
    const { kind, operands } = parseBoolean(sql);
    if (sql.length <= MAX_LINE || (kind !== "and" && kind !== "or")) return [`  ${keyword} (${sql})`];
    const lines = operands.map((operand) => {
      const text = normalizeSql(sql.slice(operand.start, operand.end));
      return operand.kind === (kind === "or" ? "and" : "or") ? `(${text})` : text;
    });
    return [`  ${keyword} (\n    ${lines.join(`\n    ${kind} `)}\n  )`];
  };
  return [...line("using", using), ...line("with check", check)];
}

type PolicyHead = Pick<Policy, "name" | "command" | "permissive" | "roles">;

export function policyDefinition(relation: Relation, head: PolicyHead, clauses: ClauseSql): string {
  const { name, command, permissive, roles } = head;
  const lines = [
    `create policy ${quoteIdent(name)} on ${qualifiedName(relation)}`,
    `  ${permissive ? "" : "as restrictive "}for ${command} to ${roleList(roles)}`,
    ...clauseLines(clauses),
  ];
  return `${lines.join("\n")};`;
}

/** Drops and creates the policy, so that it is idempotent like every statement of a fix. */
export function createdPolicy(relation: Relation, head: PolicyHead, clauses: ClauseSql): string {
  return `drop policy if exists ${quoteIdent(head.name)} on ${qualifiedName(relation)};\n${policyDefinition(relation, head, cached(clauses))}`;
}

/** Conjoins two edits of one disjunct. A conjunct of the original stays only if both edits keep it. */
function merged(original: readonly string[], a: Disjuncts, b: Disjuncts): Disjuncts {
  return a.flatMap((left) =>
    b.map((right) =>
      [...new Set([...left, ...right])].filter(
        (sql) => !original.includes(sql) || (left.includes(sql) && right.includes(sql)),
      ),
    ),
  );
}

function alteredPolicy(analysis: Analysis, relation: Relation, policy: Policy, edits: readonly Edit[]): string {
  const clausesAfter = (command: Command, applied: readonly Edit[]): ClauseSql => {
    const clause = (side: ClauseKind): string =>
      anyOf(
        disjunctsOfClause(analysis, relation, policy, side).flatMap((parts, disjunct) => {
          const original = parts.map(({ sql }) => sql);
          const own = applied.filter(
            (edit): edit is ClauseEdit =>
              edit.kind === "clause" && edit.command === command && edit.side === side && edit.disjunct === disjunct,
          );
          const distinct = [...new Map(own.map(({ becomes }) => [JSON.stringify(becomes), becomes])).values()];
          return distinct.length > 0 ? distinct.reduce((a, b) => merged(original, a, b)) : [original];
        }),
      );
    return Object.fromEntries(sidesOf(command).map((side) => [side, clause(side)]));
  };
  const on = `${quoteIdent(policy.name)} on ${qualifiedName(relation)}`;
  const roles = edits.some(({ kind }) => kind === "signed-in") ? ["authenticated"] : policy.roles;
  const isRestricted = edits.some(({ kind }) => kind === "restrictive");
  const all = commandsOf(policy).map((command) => ({ command, clauses: clausesAfter(command, edits) }));
  const open = all.filter(({ clauses }) => !policy.permissive || Object.values(clauses).some((sql) => sql !== "false"));
  if (open.length === 0) return `drop policy if exists ${on};`;

  const widest = policy.command === "all" ? "update" : policy.command;
  const [before, after] = [clausesAfter(widest, []), clausesAfter(widest, edits)];
  const isUniform = all.every(({ command, clauses }) =>
    sidesOf(command).every((side) => clauses[side] === after[side]),
  );
  if (isUniform && isRestricted) return createdPolicy(relation, { ...policy, roles, permissive: false }, after);
  if (!isUniform) {
    const pieces = open.map(({ command, clauses }) => {
      const wanted = policy.name.includes(" ") ? `${command}: ${policy.name}` : `${command}_${policy.name}`;
      const name = unusedName(wanted, (other) => relation.policies.some((taken) => taken.name === other));
      return createdPolicy(
        relation,
        { ...policy, name, command, roles, permissive: policy.permissive && !isRestricted },
        clauses,
      );
    });
    return [`drop policy if exists ${on};`, ...pieces].join("\n");
  }
  // With no WITH CHECK, USING judges new rows too.
  const checkBefore = policy.withCheck ? before.check : after.using;
  const lines = [
    ...(roles === policy.roles ? [] : [`  to ${roleList(roles)}`]),
    ...clauseLines(
      cached({
        using: after.using === before.using ? undefined : after.using,
        check: after.check === checkBefore ? undefined : after.check,
      }),
    ),
  ];
  return lines.length > 0 ? `alter policy ${on}\n${lines.join("\n")};` : "";
}

/** CREATE OR REPLACE keeps the owner and the grants, and Postgres's own definition has the defaults and settings. */
function replacedRoutine(routine: Routine, edits: readonly Edit[]): string {
  const { text, definition } = must(routine.source);
  const splices = edits.flatMap((edit) => (edit.kind === "splice" ? [edit] : []));
  const distinct = new Map(splices.map((edit) => [edit.end > edit.start ? edit.start : edit.text, edit]));
  const body = [...distinct.values()]
    .toReversed()
    .toSorted((a, b) => b.start - a.start)
    .reduce((sql, splice) => sql.slice(0, splice.start) + splice.text + sql.slice(splice.end), text);
  return `${definition.slice(0, must(tokenize(definition).at(-1)).start)}${dollarQuote(body)};`;
}
