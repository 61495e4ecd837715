import { parseArgs } from "node:util";
import { UsageError } from "./errors";

export type Options = Readonly<Record<string, { readonly type: "string" | "boolean"; readonly short?: string }>>;
export type Values<O extends Options> = {
  readonly [Name in keyof O]?: O[Name]["type"] extends "string" ? string : boolean;
};

export const SEE_HELP = "Run `hedgerow --help` for the options and examples.";

/** Node's strict mode rejects the same mistakes, but its messages are written for programmers. */
export function parseOptions<O extends Options>(
  args: readonly string[],
  options: O,
): { values: Values<O>; positionals: string[] } {
  const { values, positionals, tokens } = parseArgs({ args: [...args], options, strict: false, tokens: true });
  const types = new Map(Object.entries(options).map(([name, { type }]) => [name, type]));
  const seen = new Set<string>();
  for (const token of tokens) {
    if (token.kind !== "option") continue;
    const { name, rawName, value, inlineValue } = token;
    const type = types.get(name);
    if (type === undefined) throw new UsageError(`unknown option ${rawName}`, SEE_HELP);
    if (type === "boolean") {
      if (value !== undefined) throw new UsageError(`${rawName} takes no value`);
      continue;
    }
    if (!value || (!inlineValue && /^-./.test(value))) throw new UsageError(`${rawName} needs a value`, SEE_HELP);
    if (seen.has(name)) throw new UsageError(`${rawName} can be given only once`);
    seen.add(name);
  }
  return { values: values as Values<O>, positionals };
}

export function oneOf<const T extends string>(
  flag: string,
  value: string | undefined,
  choices: readonly T[],
): T | undefined {
  const choice = choices.find((candidate) => candidate === value);
  if (value === undefined || choice !== undefined) return choice;
  throw new UsageError(`${flag} takes ${choices.slice(0, -1).join(", ")} or ${choices.at(-1)}, not "${value}"`);
}
