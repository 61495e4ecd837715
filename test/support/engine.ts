import { nodeAssets } from "../../cli/assets";
import type { CellResult, CheckRequest, Command, Finding, Report } from "../../lib/core/types";
import { createEngine, type Engine } from "../../lib/engine/engine";
import type { TestResults, TestsRequest } from "../../lib/features/testgen/types";

let shared: Promise<Engine> | undefined;

/** One engine for all the test files that a worker runs. */
export function sharedEngine(): Promise<Engine> {
  shared ??= nodeAssets().then(createEngine);
  return shared;
}

export type RequestOptions = Omit<CheckRequest, "files" | "intent">;

/** The whole report on a text, which is loaded as `schema.sql`. */
export async function analyse(sql: string, intent?: string, options: RequestOptions = {}): Promise<Report> {
  return (await sharedEngine()).check({ ...options, files: [{ name: "schema.sql", text: sql }], intent });
}

export async function runTests(sql: string, options: Omit<TestsRequest, "files"> = {}): Promise<TestResults> {
  const request = { ...options, files: [{ name: "schema.sql", text: sql }] };
  return (await sharedEngine()).run({ operation: "runTests", request });
}

/** The verdicts on a schema, as `verdictsOf` gives them. Throws on an error in the input, which would hide them. */
export async function check(sql: string, intent?: string, options?: RequestOptions): Promise<Record<string, string>> {
  const report = await analyse(sql, intent, options);
  const errors = report.diagnostics.filter(({ severity }) => severity === "error");
  if (errors.length > 0) throw new Error(errors.map(({ message }) => message).join("\n"));
  return verdictsOf(report);
}

/** Such as `{ "notes select": "ISOLATED", "storage.objects insert": "UNKNOWN needs-intent" }`. */
export function verdictsOf({ results }: Report): Record<string, string> {
  return Object.fromEntries(results.map((cell) => [cellName(cell), verdictOf(cell)]));
}

export function verdictOf({ verdict, reason }: CellResult): string {
  return reason ? `${verdict} ${reason}` : verdict;
}

/** `table command`, with the schema unless it is `public`. */
export function cellName({ table, command }: { table: string | null; command: Command | null }): string {
  return `${table?.replace(/^public\./, "")} ${command}`;
}

/** The finding behind a cell's verdict. Notices are not among them. */
export function findingOn({ findings }: Report, cell: string): Finding | undefined {
  return findings.find((finding) => finding.verdict !== "INFO" && cellName(finding) === cell);
}
