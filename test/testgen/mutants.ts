/** Mistakes in a schema's policies, triggers and grants, and which of them a generated suite notices. */
import { operandsOf } from "../../lib/core/sql/boolean";
import { qualifiedName, quoteIdent } from "../../lib/core/sql/quote";
import type { CheckRequest, Report } from "../../lib/core/types";
import { HARNESS } from "../../lib/features/testgen/harness";
import type { Plan } from "../../lib/features/testgen/plan";
import type { Catalog, Policy, Relation } from "../../lib/schema/catalog/types";
import { sharedEngine } from "../support/engine";
import { load } from "../support/sandbox";

export interface Mutant {
  readonly kind: string;
  readonly sql: string;
}

function ofPolicy(table: string, policy: Policy): Mutant[] {
  const named = `policy ${quoteIdent(policy.name)} on ${table}`;
  const clauses = Object.entries({ using: policy.using?.sql, "with check": policy.withCheck?.sql });
  return [
    { kind: "policy dropped", sql: `drop ${named};` },
    ...clauses.flatMap(([clause, sql]) => {
      if (sql === undefined || sql === "true") return [];
      const conjuncts = operandsOf(sql, "and");
      const weaker = conjuncts.length > 1 ? conjuncts.map((_, index) => conjuncts.toSpliced(index, 1)) : [];
      return [
        { kind: "clause made true", sql: `alter ${named} ${clause} (true);` },
        ...weaker.map((rest) => ({
          kind: "conjunct dropped",
          sql: `alter ${named} ${clause} (${rest.join(" and ")});`,
        })),
      ];
    }),
    ...(policy.roles.includes("public") ? [] : [{ kind: "policy for every role", sql: `alter ${named} to public;` }]),
  ];
}

function ofTable(relation: Relation): Mutant[] {
  const table = qualifiedName(relation);
  const ofPolicies = relation.policies.flatMap((policy) => ofPolicy(table, policy));
  if (relation.origin !== "app" || relation.view) return ofPolicies;
  return [
    ...ofPolicies,
    ...relation.triggers
      .filter(({ cloned }) => !cloned)
      .map(({ name }) => ({ kind: "trigger dropped", sql: `drop trigger ${quoteIdent(name)} on ${table};` })),
    { kind: "row-level security off", sql: `alter table ${table} disable row level security;` },
    { kind: "everything granted", sql: `grant all on ${table} to public;` },
  ];
}

function mutantsOf({ relations }: Catalog): Mutant[] {
  return [...relations.values()].filter(({ origin }) => origin !== "system").flatMap(ofTable);
}

/** What a check has against a schema: its problems, questions, lock-outs and undecided cells. */
function complaintsIn({ results, findings }: Report): string[] {
  return [
    ...results.filter(({ verdict }) => verdict !== "ISOLATED").map((cell) => [cell.table, cell.command, cell.verdict]),
    ...findings
      .filter(({ verdict, rule }) => verdict !== "INFO" || rule === "lockout")
      .map((finding) => [finding.table, finding.command, finding.verdict, finding.rule]),
  ].map(String);
}

/**
 * A mutant is killed if a test that passes on the schema fails on it. One that survives counts only if the check has
 * something new against it: otherwise it is equivalent, or takes away access that no declared rule promises.
 */
export async function mutate(request: CheckRequest, plan: Plan): Promise<{ killed: Mutant[]; survived: Mutant[] }> {
  const { db, catalog } = await load(request.files, request);
  await db.rows(HARNESS);
  const problemOf = (call: string): string => `nullif(${call} ->> 'problem', '')`;
  const passing: string[] = [];
  for (const { call, test } of plan.tests)
    if (test.todo === undefined && (await db.rows(`select ${problemOf(call)} as problem`))[0]?.problem === null)
      passing.push(problemOf(call));

  const [killed, alive]: [Mutant[], Mutant[]] = [[], []];
  for (const mutant of mutantsOf(catalog)) {
    const outcome = await db.trial(`${mutant.sql} select coalesce(${[...passing, "null"].join(", ")}) as problem`);
    if (!outcome.ok) throw new Error(`${mutant.sql} ${outcome.error.message}`);
    (outcome.rows[0]?.problem ? killed : alive).push(mutant);
  }
  await db.rows("discard temp");

  const engine = await sharedEngine();
  const known = complaintsIn(await engine.check(request));
  const survived: Mutant[] = [];
  for (const mutant of alive) {
    if (await changesNothing(mutant)) continue;
    const report = await engine.check({ ...request, appended: [{ name: "mutant.sql", text: mutant.sql }] });
    if (complaintsIn(report).some((complaint) => !known.includes(complaint))) survived.push(mutant);
  }
  return { killed, survived };

  /** Spares a check where the callers already hold all that a mutant grants. */
  async function changesNothing({ kind, sql }: Mutant): Promise<boolean> {
    if (kind !== "everything granted") return false;
    const held = `select string_agg(has_table_privilege(role, oid, command)::text, '') as held
      from pg_class, unnest('{select,insert,update,delete}'::text[]) command, unnest('{anon,authenticated}'::name[]) role
      where oid >= 16384 and relkind in ('r', 'p')`;
    const [before, after] = [await db.trial(held), await db.trial(sql + held)];
    return before.ok && after.ok && before.rows[0]?.held === after.rows[0]?.held;
  }
}
