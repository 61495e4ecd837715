import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Report } from "../lib/core/types";
import { cannot } from "./errors";

export async function makeProofFolder(folder: string): Promise<void> {
  await mkdir(folder, { recursive: true }).catch(cannot("write", folder));
}

/** Writes `schema.table.command.smt2` for each proof, and returns how many. */
export async function writeProofs({ results }: Report, folder: string): Promise<number> {
  const taken = new Set<string>();
  for (const { table, command, proof } of results) {
    if (proof?.smtlib === undefined) continue;
    // A table may be called anything, including `../x`, and two may differ only in letter case.
    const stem = `${table.replace(/[^\p{L}\p{N}_.]|^\./gu, "_")}.${command}`;
    let name = stem;
    for (let copy = 2; taken.has(name.toLowerCase()); copy++) name = `${stem}-${copy}`;
    taken.add(name.toLowerCase());
    const path = join(folder, `${name}.smt2`);
    await writeFile(path, proof.smtlib).catch(cannot("write", path));
  }
  return taken.size;
}
