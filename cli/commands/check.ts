import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import type { CheckRequest, Report } from "../../lib/core/types";
import { count } from "../../lib/core/words";
import { acceptAll, withBaseline } from "../../lib/features/baseline/baseline";
import { linkTo, MAX_LINK_LENGTH } from "../../lib/features/share/link";
import { inertJson } from "../../lib/render/escape";
import { EXIT, type ExitPolicy, type ExitStatus, exitStatus, FAIL_ON } from "../../lib/render/exit-status";
import { renderAnnotations } from "../../lib/render/github";
import { renderHtml } from "../../lib/render/html";
import { renderMarkdown } from "../../lib/render/markdown";
import { projectNameOf } from "../../lib/render/overview/summary";
import { renderSarif } from "../../lib/render/sarif";
import { renderTerminal } from "../../lib/render/terminal";
import { CATALOG_QUERY } from "../../lib/schema/input/catalog-query";
import { readBaseline, readBaselineIfAny, writeBaseline } from "../baseline-file";
import type { CliCommand } from "../command";
import { cannot, UsageError } from "../errors";
import { formatOf } from "../format";
import { type Host, write } from "../host";
import { checkRequestOf, type Inputs, readInputs } from "../inputs";
import { oneOf } from "../options";
import { printNote, terminalOptions } from "../printer";
import { pathsFromRepositoryRoot } from "../repository";
import { SCHEMA_HELP, SCHEMA_OPTIONS, type SchemaArguments, STDIN, schemaArguments } from "../schema-arguments";
import { makeProofFolder, writeProofs } from "../smtlib-files";
import { supervised } from "../supervised";
import { version } from "../version";

const FORMATS = ["terminal", "json", "sarif", "markdown", "html", "github"] as const;

const OPTIONS = {
  ...SCHEMA_OPTIONS,
  format: { type: "string" },
  json: { type: "boolean" },
  sarif: { type: "boolean" },
  "sarif-file": { type: "string" },
  "annotations-file": { type: "string" },
  baseline: { type: "string" },
  "write-baseline": { type: "string" },
  playground: { type: "string" },
  "fail-on": { type: "string" },
  "allow-incomplete": { type: "boolean" },
  smtlib: { type: "string" },
  "print-query": { type: "boolean" },
} as const;

const HELP = `  PATH is a SQL file, a project or migrations folder, a zip, or - for standard input.
  A file may also hold a dump, or the result of the catalog query. Several paths
  are applied in the order given.

Options
${SCHEMA_HELP}
  --format FORMAT       terminal (the default), json, sarif, markdown, html or github.
  --json                The same as --format json.
  --sarif               The same as --format sarif.
  --sarif-file FILE     Also write SARIF to FILE, whatever the format.
  --annotations-file FILE
                        Also write GitHub's annotations to FILE, whatever the format.
  --write-baseline FILE Record today's problems and questions in FILE as accepted.
  --baseline FILE       Fail only on what FILE doesn't accept.
  --playground URL      In Markdown, link each finding to this playground. The
                        links hold the schema. HEDGEROW_PLAYGROUND does the same.
  --fail-on LEVEL       vulnerable (the default), unknown or never.
  --allow-incomplete    Pass although part of the schema failed to load.
  --smtlib DIR          Write each proof to DIR, for any SMT solver to check.
  --print-query         Print the catalog query, to run in a SQL editor, and stop.

Examples
  hedgerow check .
  hedgerow check schema.sql --intent app.intent
  hedgerow check supabase/migrations --fail-on unknown
  hedgerow check . --baseline hedgerow.baseline.json
  hedgerow check --db "$DATABASE_URL"
  pg_dump --schema-only mydb | hedgerow check - --json

Exit status
  0  nothing failed
  1  a verdict is VULNERABLE or BROKEN, or UNKNOWN under --fail-on unknown.
     With a baseline, only what is new or worse counts.
  2  the question could not be asked: bad usage, an unreadable file, a bad intent,
     no table, or an incomplete schema without --allow-incomplete
`;

interface CheckArguments extends SchemaArguments, ExitPolicy {
  readonly format: (typeof FORMATS)[number];
  readonly playground: string | undefined;
  readonly sarifFile: string | undefined;
  readonly annotationsFile: string | undefined;
  readonly baselineFile: string | undefined;
  readonly writesBaseline: boolean;
  readonly smtlibFolder: string | undefined;
}

export const checkCommand: CliCommand<typeof OPTIONS> = {
  operands: "PATH...",
  summary: "Prove each table isolated, or replay an attack on it.",
  options: OPTIONS,
  help: HELP,
  run(values, paths, host): Promise<ExitStatus> {
    if (values["print-query"]) return write(host.stdout, CATALOG_QUERY).then(() => EXIT.clean);
    const playground = values.playground ?? (host.env.HEDGEROW_PLAYGROUND || undefined);
    if (playground !== undefined && !(/^https?:\/\//i.test(playground) && URL.canParse(playground)))
      throw new UsageError(`the playground's address must start with https:// or http://, and is "${playground}"`);
    if (values.baseline !== undefined && values["write-baseline"] !== undefined)
      throw new UsageError("--baseline contradicts --write-baseline");
    if (values["write-baseline"] === STDIN) throw new UsageError("--write-baseline must name a file");
    return runCheck(
      {
        format: formatOf(values, FORMATS),
        ...schemaArguments("check", values, paths),
        playground,
        failOn: oneOf("--fail-on", values["fail-on"], FAIL_ON) ?? "vulnerable",
        allowIncomplete: values["allow-incomplete"] ?? false,
        sarifFile: values["sarif-file"],
        annotationsFile: values["annotations-file"],
        baselineFile: values.baseline ?? values["write-baseline"],
        writesBaseline: values["write-baseline"] !== undefined,
        smtlibFolder: values.smtlib,
      },
      host,
    );
  },
};

async function runCheck(args: CheckArguments, host: Host): Promise<ExitStatus> {
  const { stdout, stderr } = host;
  const inputs = await readInputs(args, host);
  const { baselineFile, writesBaseline } = args;
  const earlier =
    baselineFile === undefined ? null : await (writesBaseline ? readBaselineIfAny : readBaseline)(baselineFile, host);
  const proofFolder = args.smtlibFolder && resolve(host.cwd, args.smtlibFolder);
  if (proofFolder) await makeProofFolder(proofFolder);

  // In a machine-readable format, standard output holds only the report.
  const notes = args.format === "terminal" ? stdout : stderr;
  await printNote(notes, host, args, inputs.summary);

  const request = { ...checkRequestOf(inputs, args), smtlib: args.verbose || proofFolder !== undefined };
  let report = await supervised(host, args, (engine, progressOptions) => engine.check(request, progressOptions));
  // A check that read nothing must not empty the baseline.
  if (baselineFile !== undefined && earlier && report.results.length > 0) {
    const accepted = writesBaseline ? acceptAll(report, earlier) : earlier;
    if (writesBaseline) await printNote(notes, host, args, [await writeBaseline(baselineFile, accepted, host)]);
    report = withBaseline(report, accepted, baselineFile);
  }
  if (proofFolder) {
    const written = await writeProofs(report, proofFolder);
    await printNote(notes, host, args, [`Proofs: ${count(written, "file")} in ${args.smtlibFolder}`]);
  }
  await write(stdout, rendered(report, request, inputs, args, host));
  for (const [format, file] of [
    ["sarif", args.sarifFile],
    ["github", args.annotationsFile],
  ] as const) {
    if (file === undefined) continue;
    const text = rendered(report, request, inputs, { ...args, format }, host);
    await writeFile(resolve(host.cwd, file), text).catch(cannot("write", file));
  }

  const status = exitStatus(report, args);
  if (status === EXIT.notAsked && exitStatus(report, { ...args, allowIncomplete: true }) === EXIT.clean) {
    await write(stderr, "hedgerow: part of the schema is missing. To pass all the same, add --allow-incomplete.\n");
  }
  return status;
}

function rendered(report: Report, request: CheckRequest, inputs: Inputs, args: CheckArguments, host: Host): string {
  const { files, intent } = inputs;
  const { playground } = args;
  switch (args.format) {
    case "terminal":
      return `\n${renderTerminal(report, terminalOptions(host.stdout, host, args, [...files, intent]))}`;
    case "json":
      return `${inertJson(report)}\n`;
    case "sarif":
      return renderSarif(report, {
        version: version(),
        pathFor: pathsFromRepositoryRoot(host.cwd),
        fallbackFile: files.at(-1)?.name,
      });
    case "html":
      return renderHtml(report, { project: projectNameOf(files) });
    case "github":
      return renderAnnotations(report, pathsFromRepositoryRoot(host.cwd));
    case "markdown": {
      // Test the link's length once, so that a schema too large for a link isn't compressed again for each finding.
      const fits = playground !== undefined && linkTo(playground, request).length < MAX_LINK_LENGTH;
      return renderMarkdown(report, {
        linkFor: ({ id }) => (fits ? linkTo(playground, { ...request, finding: id }) : null),
      });
    }
  }
}
