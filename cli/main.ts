import { parseArgs } from "node:util";
import { inert } from "../lib/render/escape";
import { EXIT, type ExitStatus } from "../lib/render/exit-status";
import { messageOf } from "../workers/protocol";
import { EngineFailure } from "../workers/supervisor";
import type { CliCommand } from "./command";
import { answerCommand } from "./commands/answer";
import { checkCommand } from "./commands/check";
import { diffCommand } from "./commands/diff";
import { evalCommand } from "./commands/eval";
import { fixCommand } from "./commands/fix";
import { initCommand } from "./commands/init";
import { mcpCommand } from "./commands/mcp";
import { testCommand } from "./commands/test";
import { UsageError } from "./errors";
import { helpOn, overview } from "./help";
import { type Host, write } from "./host";
import { parseOptions, SEE_HELP } from "./options";
import { version } from "./version";

export const CLI_COMMANDS: ReadonlyMap<string, CliCommand> = new Map(
  Object.entries({
    check: checkCommand,
    init: initCommand,
    answer: answerCommand,
    fix: fixCommand,
    diff: diffCommand,
    test: testCommand,
    mcp: mcpCommand,
    eval: evalCommand,
  }),
);

const ALWAYS = { help: { type: "boolean", short: "h" }, version: { type: "boolean" } } as const;

/** Never throws. An internal error exits 2, because 1 would tell a build that a leak was found. */
export async function main(args: readonly string[], host: Host): Promise<ExitStatus> {
  // `write` handles stream errors in its callback. Without a listener, Node would also raise them as uncaught.
  for (const output of [host.stdout, host.stderr]) output.on("error", () => {});
  try {
    return await run(args, host);
  } catch (error) {
    host.stderr.write(errorText(error));
    return EXIT.notAsked;
  }
}

export function errorText(error: unknown): string {
  if (error instanceof EngineFailure) return `hedgerow: ${inert(error.message)}\n`;
  if (!(error instanceof UsageError)) return `hedgerow: internal error: ${inert(messageOf(error))}\n`;
  return `hedgerow: ${inert(error.message)}\n${error.hint ? `${inert(error.hint)}\n` : ""}`;
}

async function run(args: readonly string[], host: Host): Promise<ExitStatus> {
  const print = (text: string): Promise<ExitStatus> => write(host.stdout, text).then(() => EXIT.clean);
  // Options may come before the command, so it is found by a parse that knows them all.
  const everyOption = Object.assign({}, ...[...CLI_COMMANDS.values()].map(({ options }) => options), ALWAYS);
  const glance = parseArgs({ args: [...args], options: everyOption, strict: false });
  const [first, second] = glance.positionals;
  const name = first === "help" ? second : first;
  const command = name === undefined ? undefined : CLI_COMMANDS.get(name);

  if (first === "help" || glance.values.help)
    return print(name && command ? helpOn(name, command) : overview(CLI_COMMANDS));
  if (glance.values.version) return print(`${version()}\n`);
  if (name === undefined) throw new UsageError("no command was given", `Try \`hedgerow check .\`. ${SEE_HELP}`);
  if (!command) {
    const isPath = /[./\\]|^-$/.test(name);
    throw new UsageError(`unknown command "${name}"`, isPath ? `Try \`hedgerow check ${name}\`.` : SEE_HELP);
  }
  const { values, positionals } = parseOptions(args, command.options);
  return command.run(values, positionals.slice(1), host);
}
