/** The attacks that the check has replayed, as tests that fail until the schema is fixed. */

import { code } from "../../../core/words";
import { describeEntry } from "../../../diagnose/findings/paths";
import { rowsNoun, VERBS } from "../../../diagnose/findings/words";
import type { Counterexample } from "../../../verify/checks/types";
import { columnOf } from "../../../verify/encode/rows";
import { isDirect } from "../../../verify/routes/entry-points";
import type { Cases } from "./cases";
import { withoutFilter } from "./draft";
import { whenDenied, whenNotStored } from "./expectation";
import type { BuiltTest, Label } from "./test-builder";
import { testOf } from "./test-builder";

/** Names an attack by its route and its columns, which stay the same when lines move or other tables change. */
export function attackLabel(cases: Cases, attack: Counterexample): Label {
  const { cell, entry, escalation, role, violation } = attack;
  const { table, command } = cell;
  const column = violation.kind === "protected" ? code(columnOf(table, violation.column).name) : null;
  const ways = [
    !isDirect(cases.analysis.schema, entry, table, command) && `through ${describeEntry(entry)}`,
    escalation && `after ${describeEntry(escalation.entry)}`,
    !escalation && attack.policy && `as the policy "${attack.policy.name}" let them`,
  ].filter(Boolean);
  const access = column
    ? `set ${column} when they ${VERBS[command]} ${rowsNoun(table, command)}`
    : `${VERBS[command]} ${rowsNoun(table, command)} against the rule`;
  const name = ["leak", column, ...ways].filter(Boolean).join(" ");
  return cases.label({ command, name, access, when: ways.join(", ") }, role, false);
}

/** Null if no request can repeat the attack. */
export async function attackTest(cases: Cases, attack: Counterexample): Promise<BuiltTest | null> {
  const { builder, analysis } = cases;
  const { cell, entry, violation } = attack;
  const filtered = await builder.checked.draftOf(attack);
  if (!filtered) return null;
  const label = attackLabel(cases, attack);
  const isOwnStatement = isDirect(analysis.schema, entry, cell.table, cell.command);
  const column = violation.kind === "protected" ? columnOf(cell.table, violation.column).name : null;
  const isChange = filtered.method === "PATCH" || filtered.method === "DELETE";
  for (const draft of isChange ? [filtered, withoutFilter(filtered)] : [filtered]) {
    const expectations = [
      // A fix may also be a trigger that lets the write through, and stores another value.
      ...(isOwnStatement && draft.body ? [whenNotStored(cell, draft, column)] : []),
      whenDenied(cell, draft, isOwnStatement),
    ];
    for (const expectation of expectations) {
      const test = expectation && testOf(label, draft, expectation);
      const seen = test && (await builder.observe(test));
      if (test && seen?.problem && seen.status !== undefined && seen.status < 300) return { draft, test };
    }
  }
  return null;
}
