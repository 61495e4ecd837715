import { inertJson } from "../../lib/render/escape";
import { diffExitStatus, EXIT, type ExitStatus } from "../../lib/render/exit-status";
import { renderDiffMarkdown } from "../../lib/render/markdown/diff";
import { renderDiff } from "../../lib/render/terminal/diff";
import type { CliCommand } from "../command";
import { UsageError } from "../errors";
import { formatOf } from "../format";
import { write } from "../host";
import { checkRequestOf, type Inputs, readInputs } from "../inputs";
import { oneOf } from "../options";
import { note, terminalOptions } from "../printer";
import { SCHEMA_HELP, SCHEMA_OPTIONS, schemaArguments } from "../schema-arguments";
import { supervised } from "../supervised";

const FORMATS = ["terminal", "json", "markdown"] as const;

const OPTIONS = {
  ...SCHEMA_OPTIONS,
  format: { type: "string" },
  json: { type: "boolean" },
  "fail-on": { type: "string" },
  "allow-incomplete": { type: "boolean" },
} as const;

const HELP = `  OLD and NEW are each a SQL file, a folder or a zip. One may be - for standard input.
  With --db, the database is OLD. Of an intent, only [@callers] is read.

Options
  --format FORMAT       terminal (the default), json or markdown.
  --json                The same as --format json.
  --fail-on LEVEL       wider (the default), unknown or never.
  --allow-incomplete    Pass although part of a schema failed to load.
${SCHEMA_HELP}

Examples
  hedgerow diff old.sql new.sql
  git show main:schema.sql | hedgerow diff - schema.sql
  hedgerow diff --db "$DATABASE_URL" supabase/migrations

Exit status
  0  no access was found to widen
  1  access widens, or under --fail-on unknown that can't be ruled out
  2  the question could not be asked: bad usage, an unreadable file, no table,
     or an incomplete schema without --allow-incomplete
`;

export const diffCommand: CliCommand<typeof OPTIONS> = {
  operands: "OLD NEW",
  summary: "Say who gains or loses access between two schemas.",
  options: OPTIONS,
  help: HELP,
  async run(values, paths, host): Promise<ExitStatus> {
    const { stdout, stderr } = host;
    const format = formatOf(values, FORMATS);
    const policy = {
      failOn: oneOf("--fail-on", values["fail-on"], ["wider", "unknown", "never"]) ?? "wider",
      allowIncomplete: values["allow-incomplete"] ?? false,
    };
    if (paths.length !== (values.db === undefined ? 2 : 1)) {
      const wanted = values.db === undefined ? "two schemas, OLD and NEW" : "one schema beside --db, which is NEW";
      throw new UsageError(`diff needs ${wanted}`, "Try `hedgerow diff old.sql new.sql`.");
    }
    const args = schemaArguments("diff", values, paths);
    const current = await readInputs({ ...args, paths: paths.slice(-1), databaseUrl: undefined }, host);
    // An intent given by --intent applies to both schemas. It is read once, because it may be standard input.
    const read = await readInputs({ ...args, paths: paths.slice(0, -1), intentPath: undefined }, host);
    const old = args.intentPath === undefined ? read : { ...read, intent: current.intent };
    const summaryOf = (label: string, { summary }: Inputs): string[] =>
      summary.filter((line) => !line.startsWith("Intent:")).map((line) => line.replace(/^Schema:/, label));
    const summary = [...summaryOf("Old:", old), ...summaryOf("New:", current)];
    await note(format === "terminal" ? stdout : stderr, host, args, summary);

    const request = { old: checkRequestOf(old, args), new: checkRequestOf(current, args) };
    const report = await supervised(host, args.timeoutMs, (engine, progressOptions) =>
      engine.run("diff", request, progressOptions),
    );
    if (format === "json") await write(stdout, `${inertJson(report)}\n`);
    else if (format === "markdown") await write(stdout, renderDiffMarkdown(report));
    else
      await write(
        stdout,
        `\n${renderDiff(report, terminalOptions(stdout, host, args), { old: old.files, new: current.files })}`,
      );

    const status = diffExitStatus(report, policy);
    if (status === EXIT.notAsked && report.results.length > 0)
      await write(stderr, "hedgerow: part of a schema is missing. To pass all the same, add --allow-incomplete.\n");
    return status;
  },
};
