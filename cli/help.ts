import type { CliCommand } from "./command";

export function overview(commands: ReadonlyMap<string, CliCommand>): string {
  const lines = [...commands].map(([name, { operands, summary }]) => `  ${`${name} ${operands}`.padEnd(16)}${summary}`);
  return `Hedgerow proves that Postgres row-level security keeps users out of each
other's rows, or replays the attack that gets in. It needs no database or network.

Usage
  hedgerow COMMAND [options]

Commands
${lines.join("\n")}

Examples
  hedgerow check .
  hedgerow check schema.sql --intent app.intent
  hedgerow fix supabase/migrations > fix.sql
  hedgerow diff old.sql new.sql
  hedgerow test .

\`hedgerow COMMAND --help\` lists a command's options. \`hedgerow --version\` shows the version.
`;
}

export function helpOn(name: string, { operands, summary, help }: CliCommand): string {
  return `${summary}\n\nUsage\n  hedgerow ${`${name} ${operands}`.trim()} [options]\n\n${help}`;
}
