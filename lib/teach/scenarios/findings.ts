/** Scores an investigation. The right answer is what the prover finds on the starting project. */
import * as v from "valibot";
import { type CellResult, COMMANDS, type Report } from "../../core/types";
import { CHECKS, checkOf, errorsIn, type Objection } from "./checks";
import { FINDINGS_FILE } from "./layout";
import type { ScenarioCheck } from "./results";
import { BadScenario, type Files, type Scenario } from "./types";

const FindingsSchema = v.object({
  exposed: v.array(v.object({ table: v.string(), command: v.pipe(v.string(), v.toLowerCase(), v.picklist(COMMANDS)) })),
});

function cellName({ table, command }: Pick<CellResult, "table" | "command">): string {
  const name = table.trim().replaceAll('"', "").toLowerCase();
  return `${name.includes(".") ? name : `public.${name}`} ${command}`;
}

function namedIn(text: string | undefined): Set<string> | Objection {
  if (text === undefined) return { note: `There is no ${FINDINGS_FILE}.` };
  try {
    const { success, output, issues } = v.safeParse(FindingsSchema, JSON.parse(text.replace(/^\ufeff/, "")));
    if (success) return new Set(output.exposed.map(cellName));
    return { note: `${FINDINGS_FILE}, at ${v.getDotPath(issues[0]) ?? "the top"}: ${issues[0].message}` };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return { note: `${FINDINGS_FILE} is not JSON: ${error.message}` };
  }
}

export function* findingsChecks({ id }: Scenario, files: Files, report: Report): Generator<ScenarioCheck> {
  const [error] = errorsIn(report.diagnostics);
  if (error) throw new BadScenario(id, error.note);
  const named = namedIn(files[FINDINGS_FILE]);
  yield checkOf(CHECKS.readable, named instanceof Set ? [] : [named], `${FINDINGS_FILE} was read.`);
  if (!(named instanceof Set)) return;

  const cells = new Map(report.results.map((cell) => [cellName(cell), cell]));
  const missed = [...cells].flatMap(([name, cell]): Objection[] => {
    if (cell.verdict === "UNKNOWN") return [{ note: `${name}: ${cell.detail}`, unknown: true }];
    if (cell.verdict !== "VULNERABLE" || named.has(name)) return [];
    const finding = report.findings.find(
      ({ verdict, table, command }) => verdict === "VULNERABLE" && table === cell.table && command === cell.command,
    );
    return [{ note: `${name}: ${finding?.title}`, exploit: finding?.reproduction }];
  });
  yield checkOf(CHECKS.missed, missed, "Every table and command that was left out is proved safe.");

  const accused = [...named].flatMap((name): Objection[] => {
    const verdict = cells.get(name)?.verdict;
    if (verdict === "VULNERABLE" || verdict === "UNKNOWN") return [];
    return [{ note: verdict ? `${name} lets no caller past its rule.` : `${name} names no table of the project.` }];
  });
  yield checkOf(CHECKS.accused, accused, "An attack was replayed on each that is named.");
}
