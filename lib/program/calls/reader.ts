/** Reads the app's code: its calls, its sign-in, and its use of the service key. */

import type { SourceFile } from "../../core/request";
import type { CodeNote } from "../../core/types";
import { sendsUserId } from "./access";
import { JsEvaluator } from "./evaluator";
import { CallFinder } from "./find-calls";
import { AppModules } from "./modules";
import { exposedKeys, unguardedKeys } from "./service-key";
import { CodeSides } from "./sides";
import type { AppCode } from "./types";

const MAY_CALL = /(?<!Array|Buffer)\.\s*(from|rpc|createBucket)\b/;
const MAY_USE_BUILDER =
  /\.(select|insert|upsert|update|delete|upload|download|remove|list|createSignedUrl|getPublicUrl)\(/;
const SIGN_IN = /\.\s*auth\b|\buse(Auth|User|Session|SupabaseUser)\b|auth-(ui|helpers)|@supabase\/ssr|\baccessToken\b/;

export function readSources(files: readonly SourceFile[], onParse: () => void): AppCode {
  const modules = new AppModules(files, onParse);
  const local = new JsEvaluator(modules);
  const context = { modules, local, global: new JsEvaluator(modules, local) };
  const sides = new CodeSides(modules);
  const finder = new CallFinder(context, sides);
  const failed: CodeNote[] = [];
  const search = (test: (text: string) => boolean): void => {
    for (const module of modules.matching(({ text }) => test(text))) {
      try {
        finder.search(module);
      } catch (error) {
        // Code that is nested deeply enough overflows the stack, and costs only its own file.
        if (!(error instanceof RangeError)) throw error;
        failed.push({
          location: { file: module.file.name, line: 1, column: 1 },
          detail: "The file is nested too deeply.",
        });
      }
    }
  };
  search((text) => MAY_CALL.test(text));
  // Only the result of a `.from()` that is stored or returned can be used in a file that has none of its own.
  if (finder.hasLooseBuilders) search((text) => !MAY_CALL.test(text) && MAY_USE_BUILDER.test(text));
  const { calls, unreadCalls, createdBuckets } = finder;
  return {
    calls,
    unreadCalls,
    createdBuckets,
    hasSignIn: calls.some(sendsUserId) || files.some(({ text }) => SIGN_IN.test(text)),
    exposedKeys: exposedKeys(context, sides),
    unguardedKeys: unguardedKeys(context),
    skippedFiles: [...modules.unparsed, ...failed],
  };
}
