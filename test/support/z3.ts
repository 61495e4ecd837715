import { createRequire } from "node:module";
import { smtLibScript } from "../../lib/smt/smtlib";

interface Z3Module {
  HEAPU8: Uint8Array;
  _malloc(size: number): number;
  _free(pointer: number): void;
  _Z3_mk_config(): number;
  _Z3_del_config(config: number): void;
  _Z3_mk_context(config: number): number;
  _Z3_del_context(context: number): void;
  ccall(name: string, result: string | null, types: string[], args: number[]): string;
}

const ANSWERS = new Set(["sat", "unsat", "unknown"]);

let loading: Promise<Z3Module> | undefined;

/** The package's documented API starts threads that keep the process alive. Synchronous calls start none. */
function loadZ3(): Promise<Z3Module> {
  loading ??= createRequire(import.meta.url)("z3-solver/build/z3-built.js")() as Promise<Z3Module>;
  return loading;
}

/** Runs an SMT-LIB script in a new context, and returns one answer for each `check-sat`. Throws on any other output. */
export async function z3Answers(script: string): Promise<string[]> {
  const lines = evaluate(await loadZ3(), script)
    .split("\n")
    .filter((line) => line !== "");
  const complaints = lines.filter((line) => !ANSWERS.has(line));
  if (complaints.length > 0) throw new Error(`Z3: ${complaints.slice(0, 5).join("\n")}`);
  return lines;
}

/** One answer for each block of `toSmtLib`. On many small queries Z3 is faster without its relevancy heuristic. */
export function z3AnswersToBlocks(blocks: readonly string[]): Promise<string[]> {
  return z3Answers(`(set-option :smt.relevancy 0)\n${smtLibScript(blocks)}`);
}

function evaluate(z3: Z3Module, script: string): string {
  const config = z3._Z3_mk_config();
  const context = z3._Z3_mk_context(config);
  z3._Z3_del_config(config);
  // `ccall` would copy a string argument to the stack, which a long script overflows.
  const bytes = new TextEncoder().encode(`${script}\0`);
  const pointer = z3._malloc(bytes.length);
  z3.HEAPU8.set(bytes, pointer);
  try {
    z3.ccall("set_noop_error_handler", null, ["number"], [context]);
    return z3.ccall("Z3_eval_smtlib2_string", "string", ["number", "number"], [context, pointer]);
  } finally {
    z3._free(pointer);
    z3._Z3_del_context(context);
  }
}
