import { inertJson, inertScript } from "../../lib/render/escape";
import { EXIT, type ExitStatus } from "../../lib/render/exit-status";
import { renderFixSummary } from "../../lib/render/terminal/fix";
import type { CliCommand } from "../command";
import { isInteractive, write } from "../host";
import { checkRequestOf, readInputs } from "../inputs";
import { printNote, terminalOptions } from "../printer";
import { SCHEMA_HELP, SCHEMA_OPTIONS, schemaArguments, secondsAsMs } from "../schema-arguments";
import { supervised } from "../supervised";

const OPTIONS = {
  ...SCHEMA_OPTIONS,
  only: { type: "string" },
  lockouts: { type: "boolean" },
  budget: { type: "string" },
  json: { type: "boolean" },
} as const;

const HELP = `  Prints one migration on standard output, and changes no file. Its statements have
  been checked again with the schema. What could not be proved is a comment.

Options
  --only ID             Fix one problem or finding, by its id in \`check --json\`.
  --lockouts            Also open what the intent permits and the schema refuses.
  --budget SECONDS      Stop then, and print what is proved so far. The default is 120,
                        or eight times as long as the check if that is more.
  --json                Print the migration with each fix, its proof and its prompt.
${SCHEMA_HELP}

Examples
  hedgerow fix .
  hedgerow fix schema.sql --intent app.intent > fix.sql

Exit status
  0  every finding has a proved fix, or there is nothing to fix
  1  some finding got only advice
  2  the question could not be asked
`;

export const fixCommand: CliCommand<typeof OPTIONS> = {
  operands: "PATH...",
  summary: "Print a migration that is proved to mend the problems.",
  options: OPTIONS,
  help: HELP,
  async run(values, paths, host): Promise<ExitStatus> {
    const { stdout, stderr } = host;
    const args = schemaArguments("fix", values, paths);
    const budget = values.budget === undefined ? undefined : secondsAsMs("--budget", values.budget) / 1000;
    const inputs = await readInputs(args, host);
    await printNote(stderr, host, args, inputs.summary);
    const request = {
      ...checkRequestOf(inputs, args),
      findings: values.only === undefined ? undefined : [values.only],
      lockouts: values.lockouts,
      budget,
    };
    const result = await supervised(host, args, (engine, progressOptions) =>
      engine.run("fix", request, progressOptions),
    );

    // Control characters are escaped only for a terminal. A file needs the identifiers exactly as they are.
    const migration = isInteractive(stdout, host.env) ? inertScript(result.migration) : result.migration;
    await write(stdout, values.json ? `${inertJson(result)}\n` : migration);
    await write(
      stderr,
      renderFixSummary(result, terminalOptions(stderr, host, args, [...inputs.files, inputs.intent])),
    );
    if (!result.asked) return EXIT.notAsked;
    return result.counts.advice > 0 ? EXIT.failed : EXIT.clean;
  },
};
