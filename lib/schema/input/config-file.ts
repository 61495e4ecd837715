/** Parses a configuration file in TOML, JSON or JSON with comments. Errors carry their position. */
import { type ParseError, parse as parseJsonc, printParseErrorCode } from "jsonc-parser";
import { parse as parseToml, TomlError } from "smol-toml";
import type { SourceFile } from "../../core/types";
import { InputError } from "./error";
import { SourceText } from "./source";

const HINT = "Mend it, or use the SQL files alone.";

export const isConfigSection = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export function parseConfigFile(file: SourceFile): Record<string, unknown> {
  return /\.toml$/.test(file.name) ? tomlOf(file) : jsonOf(file);
}

/** An error about a setting's value, at the first line that names its key. */
export function invalidSetting({ name, text }: SourceFile, key: string, expected: string): InputError {
  const namesKey = new RegExp(`(^|[\\s"{.])${key}"?\\s*[=:]`);
  const line = Math.max(1, text.split("\n").findIndex((row) => !/^\s*(#|\/\/)/.test(row) && namesKey.test(row)) + 1);
  return new InputError(`${name}:${line}: ${key} must be ${expected}`, HINT, { file: name, line, column: 1 });
}

function tomlOf({ name, text }: SourceFile): Record<string, unknown> {
  try {
    return parseToml(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const reason = error.message.split("\n")[0]?.replace(/^Invalid TOML document: /, "");
    throw syntaxError(name, error, `TOML: ${reason}`);
  }
}

function jsonOf(file: SourceFile): Record<string, unknown> {
  const source = new SourceText(file);
  const errors: ParseError[] = [];
  let value: unknown;
  try {
    value = parseJsonc(source.text, errors, { allowTrailingComma: true });
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    throw syntaxError(file.name, source.position(0), "JSON: it is nested too deeply");
  }
  const [first] = errors;
  if (!first && isConfigSection(value)) return value;
  const reason = first ? printParseErrorCode(first.error).replace(/\B(?=[A-Z])/g, " ") : "object expected";
  throw syntaxError(file.name, source.position(first?.offset ?? 0), `JSON: ${reason.toLowerCase()}`);
}

function syntaxError(file: string, { line, column }: { line: number; column: number }, what: string): InputError {
  return new InputError(`${file}:${line}:${column} is not valid ${what}`, HINT, { file, line, column });
}
