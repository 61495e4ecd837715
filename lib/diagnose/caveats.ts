import type { Finding } from "../core/types";
import { code, sentences } from "../core/words";
import type { LoadedSchema } from "../schema/database/load";

/** Adds to a finding's detail what it rests on besides the migrations: a guessed table or column, or a loose file. */
export function withCaveats(detail: string, finding: Finding | undefined, { caveats }: LoadedSchema): string {
  if (!finding || finding.verdict === "INFO") return detail;
  const tables = new Set([finding.table, ...(finding.witness?.seed.map(({ table }) => table) ?? [])]);
  const guesses = [...caveats.tables].flatMap(([table, caveat]) => (tables.has(table) ? caveat : []));
  const file = finding.location?.file ?? "";
  const isLoose = caveats.looseFiles.has(file) && !guesses.some((guess) => guess.includes(file));
  return sentences(
    detail,
    ...guesses,
    isLoose && `This rests on ${code(file)}, which is no migration and may never have been run.`,
  );
}
