import { UNSUPERVISED } from "../../lib/core/progress";
import { type CellResult, COMMANDS, type Diagnostic } from "../../lib/core/types";
import { examine } from "../../lib/diagnose/check";
import { prepareAnalysis } from "../../lib/diagnose/prepare";
import { relationOf } from "../../lib/schema/catalog/lookup";
import { CellVerifier } from "../../lib/verify/checks/cell-verifier";
import { checkCell } from "../../lib/verify/checks/cells";
import { Gaps } from "../../lib/verify/checks/incomplete";
import { load } from "../support/sandbox";
import { type App, hasGap, intentOf, PRELUDE, schemaOf } from "./generator/model";

function requestFor(apps: readonly App[], textOf = schemaOf) {
  const files = [
    { name: "prelude.sql", text: PRELUDE },
    ...apps.map((app) => ({ name: `seed-${app.seed}.sql`, text: textOf(app) })),
  ];
  return { files, platform: "supabase", intent: apps.map(intentOf).join("\n") } as const;
}

/** A generated app is valid but for its gap, and no input should make the analysis fail. */
function expectNoFailure(apps: readonly App[], diagnostics: readonly Diagnostic[]): void {
  const mayFail = apps.some(({ parts }) => parts.some(({ real }) => real !== undefined));
  const failure = diagnostics.find(({ severity, source }) =>
    source === "analysis" ? true : severity === "error" && !(mayFail && source === "sql"),
  );
  if (failure) throw new Error(`${failure.message} (${failure.location?.file}:${failure.location?.line})`);
}

/** Hedgerow's verdict on each cell of an app, keyed by `table command`. */
export async function verdictsOn(app: App): Promise<Map<string, CellResult>> {
  const request = requestFor([app]);
  const { results, diagnostics } = (await examine(await load(request.files, request), request, UNSUPERVISED)).report;
  expectNoFailure([app], diagnostics);
  return new Map(results.map((result) => [`${result.table.replace("public.", "")} ${result.command}`, result]));
}

/** Makes a verifier try proofs alone, with no replay, and ends it at the first that fails. */
class ProofsOnly extends Set<string> {
  verifier: CellVerifier | null = null;

  override has(key: string): boolean {
    if (this.verifier?.open) throw new Error("There is no proof.");
    return key.startsWith("attack:");
  }
}

/** Those of the cells whose routes Hedgerow proves closed. Far cheaper than their verdicts, and all from one load. */
export async function provable(apps: readonly App[], cells: ReadonlySet<string>): Promise<Set<string>> {
  // One statement for each app spares a savepoint for each of its own.
  const request = requestFor(apps, (app) =>
    hasGap(app) ? schemaOf(app) : `do $app$ begin\n${schemaOf(app)}\nend $app$;`,
  );
  const abandoned = new ProofsOnly();
  const loaded = await load(request.files, request);
  const { analysis, diagnostics } = await prepareAnalysis(loaded, request, { ...UNSUPERVISED, abandoned });
  expectNoFailure(apps, diagnostics);
  if (!analysis) throw new Error("The intent did not resolve.");

  const gaps = new Gaps(analysis, loaded.failures);
  const proved = new Set<string>();
  for (const own of analysis.intent.tables.values()) {
    const table = relationOf(analysis.schema.catalog, own.table);
    for (const command of COMMANDS.filter((command) => cells.has(`${table.name} ${command}`))) {
      const verifier = new CellVerifier(analysis, { table, command, intent: own });
      abandoned.verifier = verifier;
      // If it failed in another way, the whole engine will show how.
      await checkCell(verifier).catch(() => {});
      if (!verifier.open && gaps.inTheWayOf(verifier).length === 0) proved.add(`${table.name} ${command}`);
    }
  }
  return proved;
}
