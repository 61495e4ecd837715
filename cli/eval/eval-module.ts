/** Loads an EVAL.ts on any Node that Hedgerow supports, although Node 20 runs no TypeScript and we ship no compiler. */
import Module, { createRequire } from "node:module";
import { readEvaluation } from "../../lib/teach/scenarios/evaluation";
import { BadScenario, type Evaluation } from "../../lib/teach/scenarios/types";
import { messageOf } from "../../workers/protocol";

type Strip = (source: string) => string;

const NO_COMPILER =
  "Without a compiler, only `import type` and the types of top-level constants are understood. Install esbuild beside the scenarios, or use Node 22.13 or later";

/** Strips the simplest type annotations, and preserves line numbers. */
const withoutDeclaredTypes: Strip = (source) =>
  source
    .replace(/^import type [^;"']*["'].*["'];?/gm, (line) => line.replace(/./g, ""))
    .replace(/^((?:export )?const \w+): [^=\n]+=(?!>)/gm, "$1 =");

function compilerFor(path: string): Strip | null {
  try {
    const esbuild: typeof import("esbuild") = createRequire(path)("esbuild");
    return (source) => esbuild.transformSync(source, { loader: "ts", sourcefile: "EVAL.ts" }).code;
  } catch {
    return (Module as { stripTypeScriptTypes?: Strip }).stripTypeScriptTypes ?? null;
  }
}

/** Evaluates the source that was read earlier, so that an agent can't change it. `place` names the file in errors. */
export async function loadEvaluation(source: string, path: string, place: string): Promise<Evaluation> {
  const compile = compilerFor(path);
  let exported: object;
  try {
    const code = (compile ?? withoutDeclaredTypes)(source);
    exported = await import(`data:text/javascript;base64,${Buffer.from(code).toString("base64")}`);
  } catch (error) {
    const problem = messageOf(error).replace(/data:text\/javascript;[\w,+/=]+/g, "EVAL.ts");
    throw new BadScenario(place, !compile && error instanceof SyntaxError ? `${problem}. ${NO_COMPILER}` : problem);
  }
  return readEvaluation(exported, place);
}
