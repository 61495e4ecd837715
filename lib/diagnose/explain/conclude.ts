/** Sums up a trace and Postgres's actual result in one sentence. Where they disagree, Postgres's result wins. */

import { SQLSTATE } from "../../core/sql/sqlstate";
import { capitalised, code, listed } from "../../core/words";
import type { SqlError, SqlOutcome } from "../../schema/connection";
import { STACK_DEPTH } from "../../schema/database/stack";
import { VERBS } from "../findings/words";
import { stoppingGate } from "./table";
import { INFINITE_RECURSION } from "./trace";
import type { CycleLink, Explanation, ExplanationCause, Fate, RowAccount, TableAccount, Trace } from "./types";
import { admittingOf, obstacleOf, quotedPolicyName, rowCount } from "./wording";

export type Ending = Extract<SqlOutcome, { ok: false }> | { readonly ok: true; readonly status: string };
type Conclusion = readonly [ExplanationCause, string];

const DONE = { select: "read", insert: "added", update: "changed", delete: "deleted" } as const;

/** Null if grants and policies have no part in the statement. */
export function conclude(trace: Trace, ending: Ending): Explanation | null {
  const conclusion = ending.ok ? ofSuccess(trace, ending.status) : ofError(trace, ending.error);
  if (!conclusion) return null;
  const [cause, summary] = conclusion;
  return { ...trace, cycle: cause === "recursion" ? trace.cycle : null, cause, summary };
}

/** The number in a command tag such as `UPDATE 2`. */
export function countOf(status: string): number {
  return Number(/\d+$/.exec(status)?.[0] ?? 0);
}

function ofError(trace: Trace, error: SqlError): Conclusion | null {
  const { cycle, tables } = trace;
  if (cycle && error.code === (cycle.isDetected ? INFINITE_RECURSION : STACK_DEPTH))
    return [
      "recursion",
      `${cycleSentence(cycle.links)}, so Postgres ${cycle.isDetected ? "gives up" : "runs out of stack"}.`,
    ];

  const isDenial = error.code === SQLSTATE.INSUFFICIENT_PRIVILEGE && error.message.startsWith("permission denied");
  const missing = trace.grants.filter(({ state }) => state === "fail");
  const noUsage = missing.find(({ sentence }) => sentence.includes("USAGE on the schema"));
  // A schema without USAGE drops out of the search path, so a name in it seems not to exist.
  const denial = isDenial
    ? missing[0]
    : [SQLSTATE.UNDEFINED_TABLE, SQLSTATE.UNDEFINED_FUNCTION].includes(error.code)
      ? noUsage
      : undefined;
  if (denial) return ["permission", `${denial.sentence.slice(0, -1)}, and grants are checked before any policy is.`];

  const rows = tables.flatMap((table) => table.rows.map((row) => ({ table, row })));
  for (const { table, row } of rows) {
    const gate = row.gates.find(({ policies }) =>
      policies.some(({ result }) => result.fault?.message === error.message),
    );
    if (gate) return ["policy-error", `${capitalised(obstacleOf({ ...gate, verdict: "error" }, table.role))}.`];
  }
  const isViolation =
    error.code === SQLSTATE.INSUFFICIENT_PRIVILEGE && error.message.includes("row-level security policy");
  const routine = /(?:PL\/pgSQL function ([^(\n]+)\(|SQL function "([^"\n]+)")/.exec(error.context ?? "");
  if (routine) {
    const name = code(`${routine[1] ?? routine[2]}()`);
    const inside = isViolation || isDenial ? ", whose own statements need grants and policies too" : "";
    return ["inside-routine", `The error comes from inside the function ${name}${inside}.`];
  }
  const refused = rows.find(({ row }) => row.fate === "refused");
  if (isViolation && refused) return ofRefusal(refused.table, refused.row);
  if (isViolation || isDenial) return ["unexplained", UNEXPLAINED];
  if (tables.length === 0) return null;
  const obstacle = error.constraint
    ? `the constraint ${code(error.constraint)} did${/^2350[35]$/.test(error.code) ? ", and it looks at every row, hidden or not" : ""}`
    : error.code === SQLSTATE.WITH_CHECK_OPTION_VIOLATION
      ? "the view's CHECK OPTION did"
      : null;
  return [
    "other-error",
    obstacle
      ? `No policy stopped this: ${obstacle}.`
      : "No grant or policy refused a row here: the error has another cause.",
  ];
}

const UNEXPLAINED =
  "The clauses below don't account for Postgres's answer, which happens when they depend on what the statement itself writes, or on chance.";

function cycleSentence(links: readonly CycleLink[]): string {
  const hops = links.map(
    ({ table, policy, reads }, index) =>
      `${index === 0 ? `The policy ${quotedPolicyName({ name: policy })} on ${code(table)}` : `whose policy ${quotedPolicyName({ name: policy })}`} reads ${reads.split(" through ").map(code).join(" through ")}`,
  );
  return `${hops.join(", ")}, which needs that table's policies all over again`;
}

function ofRefusal({ role }: TableAccount, row: RowAccount): Conclusion {
  const gate = stoppingGate(row.gates);
  if (!gate) return ["unexplained", UNEXPLAINED];
  const obstacle = obstacleOf(gate, role);
  if (gate.version === "existing")
    return [
      "conflict-row",
      `The statement meets an existing row that it may not ${VERBS[gate.command]}, because ${obstacle}.`,
    ];
  if (gate.command === "select")
    return ["select-policy", `The new row may be stored, but ${gate.because}, and ${obstacle}.`];
  const judged = gate.policies.map(({ text }) => text).join(" ");
  const note = row.notes.find((sentence) => judged.includes(/`([^`]+)` (?:from|was)/.exec(sentence)?.[1] ?? "\0"));
  const aside = note ? `; ${note.charAt(0).toLowerCase()}${note.slice(1, -1)}` : "";
  return ["check-failed", `The new row is refused because ${obstacle}${aside}.`];
}

function ofSuccess(trace: Trace, status: string): Conclusion | null {
  const { who, tables, prediction } = trace;
  const [main] = tables;
  if (!main) return trace.routines[0] ? ["allowed", trace.routines[0]] : null;
  if (prediction.kind === "error" || (prediction.count !== null && prediction.count !== countOf(status)))
    return ["unexplained", UNEXPLAINED];

  const withFate = (table: TableAccount, fate: Fate): RowAccount[] => table.rows.filter((row) => row.fate === fate);
  const hiding = tables.find((table) => withFate(table, "hidden").length > 0);
  if (hiding) return ["hidden", hiddenSentence(who, hiding, withFate(hiding, "hidden"))];
  const [dropped] = withFate(main, "dropped");
  if (dropped)
    return [
      "dropped",
      `A row was not ${DONE[main.command]}: ${dropped.sentence.charAt(0).toLowerCase()}${dropped.sentence.slice(1)}`,
    ];
  if (main.total === 0 && countOf(status) === 0)
    return [
      "no-rows",
      `No policy is to blame: ${main.isNarrowed ? `the statement finds no row in ${code(main.table)} even with its policies off` : `${code(main.table)} is empty`}.`,
    ];
  if (!main.isGuarded) {
    const [reason = "", ...views] = main.steps.map(({ sentence }) => sentence).reverse();
    const view = views.findLast((sentence) => sentence.includes("its owner"));
    return [
      "unguarded",
      view ? `${view.slice(0, -1)}, and ${reason.charAt(0).toLowerCase()}${reason.slice(1)}` : reason,
    ];
  }
  if (main.total === 0) return ["no-rows", `There is no row in ${code(main.table)} for a policy to judge.`];
  const admitting = [...new Set(main.rows.flatMap(({ gates }) => gates.flatMap(admittingOf)))];
  const rows =
    main.total === 1
      ? "the row"
      : main.total > main.rows.length
        ? `the first ${main.rows.length} rows`
        : `all ${main.total} rows`;
  const [policy, lets] = admitting.length === 1 ? ["policy", "lets"] : ["policies", "let"];
  return ["allowed", `The ${policy} ${listed(admitting, 3)} ${lets} ${who} ${VERBS[main.command]} ${rows}.`];
}

function hiddenSentence(who: string, table: TableAccount, hidden: readonly RowAccount[]): string {
  const { command, rows, total } = table;
  const obstacles = hidden.flatMap(({ gates }) => {
    const gate = stoppingGate(gates);
    return gate ? [`${gate.because ? `${gate.because} and ` : ""}${obstacleOf(gate, table.role)}`] : [];
  });
  // Show the longest reason, which is usually the least obvious, such as rows hidden from a subquery.
  const [obstacle] = obstacles.toSorted((a, b) => b.length - a.length);
  const among = total > rows.length ? `the first ${rows.length} rows` : rowCount(total);
  const share =
    hidden.length === total ? (total === 1 ? "The row" : `All ${total} rows`) : `${hidden.length} of ${among}`;
  const is = hidden.length === 1 ? "is" : "are";
  const fate = command === "select" ? `hidden from ${who}` : `skipped without an error`;
  const link = new Set(obstacles).size > 1 ? "in one case because" : "because";
  return `${share} in ${code(table.table)} ${is} ${fate}, ${link} ${obstacle}.`;
}
