/** How commands lay out and colour what they print. */
import picocolors from "picocolors";
import type { SourceFile } from "../lib/core/types";
import { inert } from "../lib/render/escape";
import type { TerminalOptions } from "../lib/render/terminal/view";
import { type Host, type OutputStream, wantsColor, write } from "./host";
import type { SchemaArguments } from "./schema-arguments";

type Style = Pick<SchemaArguments, "noColor" | "verbose">;

/** Prose is hard to read in longer lines than this. */
const MAX_WIDTH = 110;
const PIPED_WIDTH = 100;

export function terminalOptions(
  output: OutputStream,
  { env }: Host,
  { noColor, verbose }: Style,
  sources: readonly (SourceFile | undefined)[] = [],
): TerminalOptions {
  return {
    color: !noColor && wantsColor(output, env),
    width: Math.min(output.columns || PIPED_WIDTH, MAX_WIDTH),
    verbose,
    sources: sources.filter((source) => source !== undefined),
  };
}

/** Writes dim lines, which say what was read or written. */
export async function printNote(
  output: OutputStream,
  host: Host,
  style: Style,
  lines: readonly string[],
): Promise<void> {
  const { dim } = picocolors.createColors(terminalOptions(output, host, style).color);
  for (const line of lines) await write(output, `${dim(inert(line))}\n`);
}
