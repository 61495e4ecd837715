import type { ExitStatus } from "../lib/render/exit-status";
import type { Host } from "./host";
import type { Options, Values } from "./options";

/** One word after `hedgerow`. */
export interface CliCommand<O extends Options = Options> {
  /** What follows the word, such as `PATH...`. */
  readonly operands: string;
  readonly summary: string;
  readonly options: O;
  /** What `hedgerow WORD --help` prints under the usage line. It lists every option. */
  readonly help: string;
  run(values: Values<O>, operands: readonly string[], host: Host): Promise<ExitStatus>;
}
