/** Made-up reports, for testing what is done with a report apart from how it is reached. */
import { type CellResult, COMMANDS, type Report, type ReportedFinding, type Verdict } from "../../lib/core/types";

export const ATTACKER = "00000000-0000-4000-8000-00000000000a";
export const VICTIM = "00000000-0000-4000-8000-00000000000b";

export const NOTES_SQL = `create table notes (id bigint primary key, user_id uuid, body text, is_public boolean);
alter table notes enable row level security;
create policy "read own or public" on notes for select to authenticated
  using (user_id = auth.uid() or is_public);
`;

export function cell(verdict: Verdict, changes: Partial<CellResult> = {}): CellResult {
  return {
    table: "public.notes",
    command: "select",
    verdict,
    intent: "owner",
    intent_source: "declared",
    reason: verdict === "UNKNOWN" ? "unsupported" : null,
    detail: verdict === "UNKNOWN" ? "The function public.search runs dynamic SQL." : null,
    proof:
      verdict === "ISOLATED"
        ? { routes: ["directly, as authenticated"], assumptions: ["public.bump is trusted."], smtlib: "(check-sat)\n" }
        : null,
    ...changes,
  };
}

export function sampleCells(name: string, verdict: Verdict, changes: Partial<CellResult> = {}): CellResult[] {
  return COMMANDS.map((command) => cell(verdict, { table: name, command, ...changes }));
}

export function leak(changes: Partial<ReportedFinding> = {}): ReportedFinding {
  const row = { id: "1", user_id: VICTIM, body: null, is_public: "true" };
  const query = `select * from notes where user_id = '${VICTIM}';`;
  const where = [{ column: "user_id", kind: "string", text: VICTIM }] as const;
  const action = { kind: "select", schema: "public", name: "notes", columns: null, where } as const;
  return {
    id: `${changes.rule ?? "tenant-read"}:${changes.table ?? "public.notes"}:${changes.command ?? "select"}`,
    intent_location: null,
    rule: "tenant-read",
    verdict: "VULNERABLE",
    severity: "critical",
    table: "public.notes",
    command: "select",
    role: "authenticated",
    title: "Any signed-in user can read other people's notes that are marked public",
    detail: "The intent says that only its owner may read a note, but the policy lets in any row that is public.",
    policy: "read own or public",
    policy_expr: "((user_id = auth.uid()) OR is_public)",
    intent_source: "declared",
    location: { file: "schema.sql", line: 3, column: 1, end_line: 4, end_column: 45 },
    witness: {
      session: { role: "authenticated", claims: { role: "authenticated", sub: ATTACKER } },
      row,
      query,
      effect: "The attacker read the victim's note.",
      precondition: "is_public is true",
      seed: [
        { table: "auth.users", row: { id: ATTACKER }, target: false },
        { table: "auth.users", row: { id: VICTIM }, target: false },
        { table: "public.notes", row, target: true },
      ],
      steps: [{ description: "The attacker asks for the victim's notes.", query, action }],
      returned: { status: "SELECT 1", rows: [row] },
      people: { [ATTACKER]: "attacker", [VICTIM]: "victim" },
    },
    reproduction: `begin;\n${query}\nrollback;`,
    fix: 'alter policy "read own or public" on notes\n  using (user_id = (select auth.uid()));',
    ...changes,
  };
}

export function sampleReport(results: CellResult[], changes: Partial<Report> = {}): Report {
  const tally = (wanted: Verdict) => results.filter(({ verdict }) => verdict === wanted).length;
  // Unless the changes say otherwise, each finding has a cause of its own.
  const groupsOf = (...verdicts: string[]) =>
    (changes.findings ?? []).flatMap(({ id, title, detail, severity, verdict, answers }, index) =>
      verdicts.includes(verdict) ? [{ id, title, detail, severity, findings: [index], consequences: [], answers }] : [],
    );
  return {
    version: 1,
    ok: results.length > 0 && tally("VULNERABLE") + tally("BROKEN") === 0,
    platform: "supabase",
    tables_analyzed: new Set(results.map((result) => result.table)).size,
    policies_analyzed: 1,
    counts: {
      vulnerable: tally("VULNERABLE"),
      isolated: tally("ISOLATED"),
      unknown: tally("UNKNOWN"),
      broken: tally("BROKEN"),
      info: 0,
    },
    results,
    findings: [],
    problems: groupsOf("VULNERABLE", "BROKEN").map(({ answers: _, ...problem }) => problem),
    questions: groupsOf("UNKNOWN").flatMap(({ answers, ...rest }) => (answers ? [{ ...rest, answers }] : [])),
    diagnostics: [],
    assumptions: ["The SQL that was given is the whole schema."],
    ...changes,
  };
}

/** Has something for every section of the terminal's output. */
export function fullReport(): Report {
  const question = leak({
    verdict: "UNKNOWN",
    severity: "low",
    table: "public.profiles",
    title: "Anyone on the internet can read every profile. Is that meant?",
    detail: "A visitor who has not signed in can read them all.",
    answers: { yes: "[profiles]\nselect = public", no: "[profiles]\nselect = owner" },
  });
  const notice = leak({
    rule: "definer-search-path",
    verdict: "INFO",
    severity: "info",
    title: "public.search has no fixed search_path",
    witness: null,
  });
  return sampleReport(
    [
      ...sampleCells("public.drafts", "UNKNOWN"),
      cell("VULNERABLE"),
      ...sampleCells("public.notes", "ISOLATED").slice(1),
      cell("UNKNOWN", { table: "public.profiles", reason: "needs-intent", detail: null, intent_source: "inferred" }),
      ...sampleCells("public.profiles", "ISOLATED", { intent_source: "inferred" }).slice(1),
    ],
    {
      findings: [leak(), question, notice],
      diagnostics: [
        {
          severity: "warning",
          source: "sql",
          message: "This statement has no effect.",
          location: { file: "schema.sql", line: 2, column: 13, end_line: 2, end_column: 18 },
        },
      ],
    },
  );
}
