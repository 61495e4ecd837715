/** Finds, reads and writes baseline files. */
import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { count } from "../lib/core/words";
import { type AcceptedFindings, parseBaseline, printBaseline, UnreadableBaseline } from "../lib/features/baseline/file";
import { InputError } from "../lib/schema/input/error";
import { cannot, UsageError } from "./errors";
import { type InputHost, readSource, statOf } from "./inputs-on-disk";

const NOTHING_ACCEPTED: AcceptedFindings = { accepted: [], unknown: [] };

export async function readBaseline(path: string, place: InputHost): Promise<AcceptedFindings> {
  try {
    const { name, text } = await readSource(path, place);
    return parseBaseline(text, name);
  } catch (error) {
    throw error instanceof UnreadableBaseline || error instanceof InputError ? new UsageError(error.message) : error;
  }
}

/** A missing or empty file accepts nothing. */
export function readBaselineIfAny(path: string | undefined, place: InputHost): Promise<AcceptedFindings> {
  return path !== undefined && statOf(path, place)?.size
    ? readBaseline(path, place)
    : Promise.resolve(NOTHING_ACCEPTED);
}

/** Returns a line that says what was written. */
export async function writeBaseline(path: string, baseline: AcceptedFindings, { cwd }: InputHost): Promise<string> {
  await writeFile(resolve(cwd, path), printBaseline(baseline)).catch(cannot("write", path));
  return `Wrote ${path}, with ${count(baseline.accepted.length + baseline.unknown.length, "entry", "entries")}.`;
}
