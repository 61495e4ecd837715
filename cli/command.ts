import type { ExitStatus } from "../lib/render/exit-status";
import type { Host } from "./host";
import type { Options, Values } from "./options";

/** A subcommand of `hedgerow`. */
export interface CliCommand<O extends Options = Options> {
  /** The operands in the usage line, such as `PATH...`. */
  readonly operands: string;
  readonly summary: string;
  readonly options: O;
  /** What `hedgerow COMMAND --help` prints under the usage line. It lists every option. */
  readonly help: string;
  run(values: Values<O>, operands: readonly string[], host: Host): Promise<ExitStatus>;
}
