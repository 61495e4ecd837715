import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { BASELINE_NAME } from "../../lib/features/baseline/file";
import { inertJson } from "../../lib/render/escape";
import { DIFF_FAIL_ON, diffExitStatus, EXIT, type ExitStatus } from "../../lib/render/exit-status";
import { renderDiffAnnotations } from "../../lib/render/github";
import { renderDiffMarkdown } from "../../lib/render/markdown/diff";
import { renderDiff } from "../../lib/render/terminal/diff";
import type { CliCommand } from "../command";
import { readDiffInputs } from "../diff-inputs";
import { cannot, UsageError } from "../errors";
import { commitTree } from "../files/git";
import { formatOf } from "../format";
import { write } from "../host";
import { checkRequestOf, type Inputs } from "../inputs";
import { oneOf } from "../options";
import { printNote, terminalOptions } from "../printer";
import { pathsFromRepositoryRoot } from "../repository";
import { SCHEMA_HELP, SCHEMA_OPTIONS, STDIN, schemaArguments } from "../schema-arguments";
import { supervised } from "../supervised";

const FORMATS = ["terminal", "json", "markdown", "github"] as const;

const OPTIONS = {
  ...SCHEMA_OPTIONS,
  format: { type: "string" },
  json: { type: "boolean" },
  base: { type: "string" },
  baseline: { type: "string" },
  "annotations-file": { type: "string" },
  "fail-on": { type: "string" },
  "allow-incomplete": { type: "boolean" },
} as const;

const HELP = `  OLD and NEW are each a SQL file, a folder or a zip. One may be - for standard input.
  With --db or --base, give only NEW. No rule of an intent affects the comparison,
  but the output says where the intent or the baseline is loosened.

Options
  --base REF            OLD is the same path in this git commit.
  --baseline FILE       NEW's baseline. The default is ${BASELINE_NAME}, if any.
  --format FORMAT       terminal (the default), json, markdown or github.
  --json                The same as --format json.
  --annotations-file FILE
                        Also write GitHub's annotations to FILE, whatever the format.
  --fail-on LEVEL       wider (the default), harm, unknown or never.
  --allow-incomplete    Pass although part of a schema failed to load.
${SCHEMA_HELP}

Examples
  hedgerow diff old.sql new.sql
  hedgerow diff --base main . --fail-on harm
  git show main:schema.sql | hedgerow diff - schema.sql
  hedgerow diff --db "$DATABASE_URL" supabase/migrations

Exit status
  0  no access was found to widen
  1  access widens, or under --fail-on unknown that can't be ruled out. Under
     --fail-on harm, only access to others' existing rows, or to a secret or
     personal column, counts.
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
      failOn: oneOf("--fail-on", values["fail-on"], DIFF_FAIL_ON) ?? "wider",
      allowIncomplete: values["allow-incomplete"] ?? false,
    };
    if (values.db !== undefined && values.base !== undefined) throw new UsageError("--db contradicts --base");
    const given = values.db !== undefined ? "--db" : values.base !== undefined ? "--base" : null;
    if (paths.length !== (given ? 1 : 2)) {
      const wanted = given ? `one schema beside ${given}, which is NEW` : "two schemas, OLD and NEW";
      throw new UsageError(`diff needs ${wanted}`, "Try `hedgerow diff old.sql new.sql`.");
    }
    if (values.base !== undefined && paths.includes(STDIN))
      throw new UsageError("--base needs a path in the repository, not standard input");
    const args = schemaArguments("diff", values, paths);
    const base = values.base === undefined ? undefined : { ...host, tree: commitTree(host.cwd, values.base) };
    const {
      old,
      new: current,
      loosened,
    } = await readDiffInputs({ ...args, baselinePath: values.baseline }, host, base);
    const summaryOf = (label: string, { summary }: Inputs): string[] =>
      summary.filter((line) => !line.startsWith("Intent:")).map((line) => line.replace(/^Schema:/, () => label));
    const summary = [...summaryOf(base ? `Old (${values.base}):` : "Old:", old), ...summaryOf("New:", current)];
    await printNote(format === "terminal" ? stdout : stderr, host, args, summary);

    const request = { old: checkRequestOf(old, args), new: checkRequestOf(current, args) };
    const compared = await supervised(host, args, (engine, progressOptions) =>
      engine.run("diff", request, progressOptions),
    );
    const report = { ...compared, loosened: [...compared.loosened, ...loosened] };
    const annotations = (): string => renderDiffAnnotations(report, policy.failOn, pathsFromRepositoryRoot(host.cwd));
    const file = values["annotations-file"];
    if (file !== undefined) await writeFile(resolve(host.cwd, file), annotations()).catch(cannot("write", file));
    if (format === "github") await write(stdout, annotations());
    else if (format === "json") await write(stdout, `${inertJson(report)}\n`);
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
