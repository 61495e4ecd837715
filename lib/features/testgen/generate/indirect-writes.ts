/**
 * Cases for permitted writes that must have no further effect, such as granting a role or changing another's row by a
 * trigger. The check reports those that leak today, so these cases guard against regressions.
 */

import { must } from "../../../core/unreachable";
import { code } from "../../../core/words";
import { rowsNoun, VERBS } from "../../../diagnose/findings/words";
import { nameOf } from "../../../schema/catalog/display-names";
import { tableName } from "../../../schema/catalog/lookup";
import type { ForeignKey, Relation } from "../../../schema/catalog/types";
import type { Term } from "../../../smt/types";
import { powersIn } from "../../../verify/checks/granting-values";
import { permits } from "../../../verify/checks/rule";
import { references } from "../../../verify/encode/constraints";
import { columnOf, storedTable } from "../../../verify/encode/rows";
import { constant, same } from "../../../verify/encode/value";
import type { CaseCandidate, Cases } from "./cases";
import { type SymbolicStatement, statementCondition } from "./conditions";
import type { TestDraft } from "./draft";
import { withSeeded } from "./draft";
import { bodyOf } from "./expectation";
import type { BuiltTest } from "./test-builder";

const MAX_OF_A_KIND = 3;

/** Cases in which users give themselves a role. Skipped under a declared rule, which says who may grant one. */
export function* selfPromotions(cases: Cases): Generator<CaseCandidate> {
  const { analysis, table, intent, builder } = cases;
  const [role] = cases.roles;
  if (!role || intent.ownership?.identity !== "uid" || intent.protections.length > 0) return;
  const powers = [...powersIn(analysis, table)].flatMap(([index, values]) =>
    (values.length > 0 ? values : ["true"]).map((value) => ({ index, value })),
  );
  for (const { index, value } of powers.slice(0, MAX_OF_A_KIND)) {
    const { name, type } = columnOf(table, index);
    for (const command of ["insert", "update"] as const) {
      const rule = intent.rules[command];
      if (rule.source === "declared") continue;
      const access = `${VERBS[command]} their own row of ${code(nameOf(table))} with ${code(value)} as ${code(name)}`;
      const label = cases.label({ command, name: `self-granted ${name} ${value}`, access }, role, false);
      const want = (scene: SymbolicStatement): Term => {
        const { context } = scene;
        const isPower = same(context, must(scene.row).get(index), constant(context, type, value));
        return context.terms.and(scene.permits(rule), scene.sets(index), isPower);
      };
      yield () =>
        builder.solve(
          () => statementCondition(analysis, cases.cell(command), role, "nothing", want),
          (draft) => builder.refused(label, draft),
        );
    }
  }
}

/** Inserts into other tables that refer to a row of this one, and whose triggers write to it with their owner's rights. */
export function* throughTriggers(cases: Cases): Generator<CaseCandidate> {
  const { catalog, program, effects, trusted } = cases.analysis.schema;
  const ways = [...catalog.relations.values()].flatMap((source) => {
    const changed = source.triggers.flatMap(({ routine, commands }, index) => {
      const body = program.relations.get(source.oid)?.triggers[index]?.body;
      const isElevated = catalog.routines.get(routine)?.securityDefiner && !trusted.has(routine);
      const written = body && isElevated && commands.includes("insert") ? effects.of(body.statements).writes : null;
      return [...(written?.get(cases.table.oid)?.update ?? [])];
    });
    const keys = changed.length > 0 ? source.foreignKeys.filter(({ target }) => target === cases.table.oid) : [];
    return keys.map((key) => ({ source, key, changed }));
  });
  for (const { source, key, changed } of ways.slice(0, MAX_OF_A_KIND))
    yield () => throughTrigger(cases, source, key, changed);
}

async function throughTrigger(
  cases: Cases,
  source: Relation,
  key: ForeignKey,
  changed: readonly number[],
): Promise<BuiltTest | null> {
  const { analysis, table, builder } = cases;
  const [role] = cases.roles;
  const intent = analysis.intent.tables.get(source.oid);
  if (!role || !intent || !cases.intent.ownership) return null;
  const { owner } = cases.intent.ownership;
  const { update } = cases.intent.rules;
  const want = ({ context, row, permits: isPermitted }: SymbolicStatement): Term =>
    context.terms.and(
      isPermitted(intent.rules.insert),
      context.exists(storedTable(context, table), (other) =>
        context.terms.and(
          references(context, key, must(row), other),
          context.terms.not(permits(context, update.onPair ? owner : update, other)),
        ),
      ),
    );
  const via = key.columns.map((index) => columnOf(source, index).name);
  const when = `against the rule by adding ${rowsNoun(source)} whose ${code(via.join(", "))} refers to them`;
  const label = cases.label({ command: "update", name: `trigger on ${nameOf(source)} ${via}`, when }, role, false);
  const aimed = (draft: TestDraft): TestDraft | null => {
    const found = draft.seed.find(
      ({ table: name, row }) =>
        name === tableName(table) &&
        key.targetColumns.every((index, at) => row[columnOf(table, index).name] === bodyOf(draft)[via[at] ?? ""]),
    );
    return found ? withSeeded(analysis.schema.catalog, table, { ...draft, target: found.row }, changed) : null;
  };
  return builder.solve(
    () => statementCondition(analysis, { table: source, command: "insert", intent }, role, "nothing", want),
    async (draft) => {
      const whole = aimed(draft);
      return whole && builder.indirect(label, whole);
    },
  );
}
