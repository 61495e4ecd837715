/** What became of one finding, and of every cell, in a changed schema. */

import { quoteIdent } from "../../../core/sql/quote";
import type { CellResult, ReportedFinding, Verdict } from "../../../core/types";
import { must } from "../../../core/unreachable";
import { lockoutNotices } from "../../../diagnose/findings/lockout";
import type { FixSubject } from "../../../diagnose/findings/subject";
import { describeCause } from "../../../diagnose/findings/unknown";
import type { SqlOutcome as Answer } from "../../../schema/connection";
import { CellVerifier } from "../../../verify/checks/cell-verifier";
import { memoized } from "../../../verify/checks/memo";
import type { Analysis, Counterexample } from "../../../verify/checks/types";
import { bodyOfScript } from "../../../verify/replay/script";
import { entryKey } from "../../../verify/routes/entry-points";
import { cellOfSubject } from "../remedy";
import type { CellChange, Retry } from "../types";
import { Counterparts } from "./counterparts";
import { isRouteDecided } from "./own-route";
import { cellKey, type VerifiedCell, type VerifiedSchema } from "./patch-verifier";

/** A finding that is to be fixed. */
export interface FixTarget {
  readonly finding: ReportedFinding;
  readonly subject: FixSubject;
}

export type FixOutcome =
  /** `comesBack` is true if the check now asks a question about the same route. */
  | { readonly kind: "fixed"; readonly retry: Retry; readonly comesBack: boolean }
  /** The cell still has a fault. `subject` is that fault, translated to the original schema where possible. With `isUnproved` it has none, and no proof either. */
  | {
      readonly kind: "remains";
      readonly subject: FixSubject | null;
      readonly why: string;
      readonly isUnproved?: boolean;
    }
  /** The script still works by another cause, so no other remedy for this one would help. */
  | { readonly kind: "meant"; readonly why: string };

/** A cell's fault, translated to the objects of `original`. */
export function faultIn(
  { verifier, analysis }: VerifiedCell,
  original: Analysis,
  fault = verifier.fault,
): FixSubject | null {
  const { cell, failure } = verifier;
  const subject: FixSubject | null = fault
    ? { kind: "counterexample", counterexample: fault }
    : failure && { kind: "broken", cell, failure };
  return subject && new Counterparts(analysis, original).subject(subject);
}

/** The step that is at fault in an attack, and whether it is about single columns. */
function routeKey({ entry, escalation, violation }: Counterexample): string {
  return `${entryKey(escalation?.entry ?? entry)} ${violation.kind === "protected" ? violation.column : ""}`;
}

/** Attacks on a cell with the same key have the same cause, in any version of the schema. */
function causeKey(counterexample: Counterexample): string {
  return `${routeKey(counterexample)} ${(counterexample.escalation ?? counterexample).policy?.name}`;
}

function attacksOf({ attacks }: CellVerifier, isProblem: boolean): Counterexample[] {
  return attacks.filter(({ harm }) => harm.isProblem === isProblem).map(({ counterexample }) => counterexample);
}

/** The cell's problems that count against a finding: its own, and new ones. Those of other findings don't. */
function faultsLeft(was: CellVerifier, now: CellVerifier, subject: FixSubject): Counterexample[] {
  const own = subject.kind === "counterexample" ? causeKey(subject.counterexample) : null;
  const others = attacksOf(was, true)
    .map(causeKey)
    .filter((key) => key !== own);
  return attacksOf(now, true).filter((attack) => !others.includes(causeKey(attack)));
}

export async function fixOutcomeOf(
  { analysis: original, cells }: VerifiedSchema,
  after: VerifiedSchema,
  { finding, subject }: FixTarget,
): Promise<FixOutcome> {
  const judged = must(after.cells.get(cellKey(cellOfSubject(subject))));
  const { verifier, result } = judged;
  const { analysis } = after;
  const forward = new Counterparts(original, analysis);
  const cell = must(forward.cell(cellOfSubject(subject)));
  const remains = (why: string, what: FixSubject | null = subject): FixOutcome => ({
    kind: "remains",
    subject: what,
    why,
  });
  const was = must(cells.get(cellKey(cell))).verifier;
  const [fault = null] = faultsLeft(was, verifier, subject);
  if (subject.kind !== "lockout" && (fault || verifier.failure))
    return remains(
      `${result.table} ${result.command} is still ${result.verdict} after it.`,
      faultIn(judged, original, fault),
    );
  if (
    subject.kind === "counterexample" &&
    verifier.open &&
    !(await isRouteDecided(analysis, cell, subject.counterexample, forward))
  )
    return {
      kind: "remains",
      subject,
      why: `The attack is not found again, but its route could not be proved closed: ${describeCause(verifier.open.cause)}.`,
      isUnproved: true,
    };
  if (subject.kind === "lockout") {
    const verifiers = [new CellVerifier(analysis, cell)];
    const left = await lockoutNotices(analysis, { verifiers, results: [result], diagnostics: [], notices: [] });
    if (left.length > 0) return remains("The intent still permits a statement that the database refuses.");
  }

  const key = `retry:${finding.id}`;
  if (analysis.supervision.abandoned.has(key)) return remains("Postgres did not finish the finding's script.");
  analysis.supervision.onActivity({ key, stage: "replaying", label: `Trying ${result.table} ${result.command} again` });
  if (subject.kind === "broken") {
    const { role, statement } = subject.failure;
    const answer = await analysis.db.trial(`set local role ${quoteIdent(role)}; explain ${statement}`);
    if (!answer.ok) return remains(`The statement still fails: ${answer.error.message}`);
    return {
      kind: "fixed",
      comesBack: false,
      retry: { finding: finding.id, query: statement, answer: "Postgres accepts the statement." },
    };
  }
  const script = bodyOfScript(must(finding.reproduction));
  const answer = await memoized(analysis, `fix retry ${script}`, () => analysis.db.trial(script));
  const asked = attacksOf(was, false).map(causeKey);
  const questions = attacksOf(verifier, false);
  if (answer.ok) {
    if (verifier.fault) return { kind: "meant", why: "Another problem, which has no fix, allows the same statement." };
    return questions.some((question) => asked.includes(causeKey(question)))
      ? {
          kind: "meant",
          why: "Another policy allows the same statement, and may be meant. Answer the question about it in the intent.",
        }
      : remains("The finding's script still works.");
  }
  return {
    kind: "fixed",
    comesBack: questions.some(
      (question) =>
        subject.kind === "counterexample" &&
        routeKey(question) === routeKey(subject.counterexample) &&
        !question.relaxed.has("no-secret") &&
        !asked.includes(causeKey(question)),
    ),
    retry: { finding: finding.id, query: finding.witness?.query ?? "", answer: inWords(answer) },
  };
}

function inWords({ error: { message } }: Extract<Answer, { ok: false }>): string {
  if (message.startsWith("The attack did not work")) return `${message}.`;
  return message === "The caller was not refused" ? "Postgres accepts the statement." : `ERROR: ${message}`;
}

const HARM: Readonly<Record<Verdict, number>> = { ISOLATED: 0, UNKNOWN: 1, BROKEN: 2, VULNERABLE: 2 };

/** Trading a leak for an error, or an error for a leak, is worse too. */
export function isWorse(before: CellResult, after: CellResult): boolean {
  return before.verdict !== after.verdict && HARM[after.verdict] >= HARM[before.verdict];
}

export function cellChanges(before: VerifiedSchema, after: VerifiedSchema): Map<string, CellChange> {
  return new Map(
    [...before.cells].flatMap(([key, { result: was }]): [string, CellChange][] => {
      const now = must(after.cells.get(key)).result;
      if (was.verdict === now.verdict && was.reason === now.reason) return [];
      const [from, to] = [was, now].map(({ verdict, reason }) => ({ verdict, reason }));
      return [[key, { table: was.table, command: was.command, before: must(from), after: must(to) }]];
    }),
  );
}
