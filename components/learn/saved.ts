/** What the browser keeps of each lesson. It has keys of its own, apart from the playground's workspace. */
import * as v from "valibot";
import { ConsoleStateSchema } from "../../lib/core/console-state";

/** Each format has its own keys, so an older page never writes over what a newer one saved. */
const PREFIX = "hedgerow.learn.1.";

const Count = v.pipe(v.number(), v.integer(), v.minValue(0));

const SCHEMAS = {
  progress: v.object({
    /** The index of the choice that was made. */
    predicted: v.nullable(Count),
    hasBrokenIn: v.boolean(),
    hasMended: v.boolean(),
    /** How many hints have been shown. */
    breakInHints: Count,
    mendHints: Count,
  }),
  edits: v.object({
    /** Null until the learner edits the schema, so that a later version of the lesson can still change it. */
    files: v.nullable(v.array(v.object({ name: v.string(), text: v.string() }))),
    console: v.pick(ConsoleStateSchema, ["sql", "runAs", "users"]),
  }),
};

type Part = keyof typeof SCHEMAS;
type Stored<P extends Part> = v.InferOutput<(typeof SCHEMAS)[P]>;
export type LessonProgress = Stored<"progress">;
export type Edits = Stored<"edits">;

export const NOT_BEGUN: LessonProgress = {
  predicted: null,
  hasBrokenIn: false,
  hasMended: false,
  breakInHints: 0,
  mendHints: 0,
};

export const STEP_COUNT = 3;

export function stepsDone({ predicted, hasBrokenIn, hasMended }: LessonProgress): number {
  return [predicted !== null, hasBrokenIn, hasMended].filter(Boolean).length;
}

/** Null if nothing readable is there, or if the browser forbids storage. */
export function readSaved<P extends Part>(lesson: string, part: P): Stored<P> | null {
  try {
    return v.parse(SCHEMAS[part], JSON.parse(localStorage.getItem(`${PREFIX}${lesson}.${part}`) ?? ""));
  } catch {
    return null;
  }
}

/** Throws if the browser's storage is full or forbidden. */
export function writeSaved<P extends Part>(lesson: string, part: P, value: Stored<P>): void {
  localStorage.setItem(`${PREFIX}${lesson}.${part}`, JSON.stringify(value));
}
