/** A lesson is plain data. Each claim about Postgres comes with statements that show it, which the tests run. */

/** The learner plays alice or `anon`. The rows to protect are bob's. */
export type LessonActor = "alice" | "bob" | "anon" | "owner";

export type Expected =
  /** In any order. A row is its values as Postgres prints them, joined by ` | `. */
  | { readonly kind: "rows"; readonly rows: readonly string[] }
  | { readonly kind: "status"; readonly status: string }
  | { readonly kind: "error"; readonly code: string; readonly saying: string };

export interface LessonStatement {
  readonly as: LessonActor;
  /** What the user has put in their own `user_metadata`. */
  readonly metadata?: Readonly<Record<string, string>>;
  /** The result is that of the last statement. */
  readonly sql: string;
}

/** An experiment on the lesson's rows, which is undone afterwards. */
export interface LessonTrial extends LessonStatement {
  /** What the owner runs first. */
  readonly after?: string;
  readonly gives: Expected;
}

/** Prose puts code between backticks. */
export interface Claim {
  readonly says: string;
  readonly shownBy: readonly [LessonTrial, ...LessonTrial[]];
}

export interface LessonPrediction extends LessonStatement {
  readonly question: string;
  readonly choices: readonly { readonly label: string; readonly gives: Expected }[];
  /** The index of the choice that comes true. */
  readonly happens: number;
  /** Explains this statement's result, and gives nothing else away. */
  readonly why: string;
}

export type Goal =
  /** `secret` is a piece of text in the lesson's rows. */
  | { readonly kind: "read"; readonly secret: string }
  /** `stored` is a condition that the owner evaluates afterwards. */
  | { readonly kind: "write"; readonly stored: string };

/** Something that the app does, and must still be able to do after a mend. */
export interface Use extends LessonTrial {
  readonly does: string;
  /** For a write: a condition that the owner evaluates afterwards. A trigger can discard a write and keep its status. */
  readonly leaves?: string;
}

/** With no `from`, `to` goes at the end of the schema. */
export interface TextReplacement {
  readonly from?: string;
  readonly to: string;
}

/** What a lesson's database holds besides its schema. */
export interface LessonSeed {
  /** The owner's inserts. alice and bob have signed up already. */
  readonly rows: string;
  /** Claims beyond those that every token has. */
  readonly tokens?: Readonly<Record<"alice" | "bob", Readonly<Record<string, unknown>>>>;
}

export interface Lesson {
  /** The last part of its address, and its key in the browser's storage. */
  readonly id: string;
  readonly title: string;
  readonly summary: string;
  /** The app, and what its author wanted. Anything about Postgres belongs in a claim. */
  readonly story: string;
  /** These claims' trials run on the starting schema. */
  readonly ideas: readonly Claim[];
  readonly hasTruthTable?: boolean;
  readonly schema: string;
  readonly intent: string;
  readonly setting: LessonSeed;
  readonly prediction: LessonPrediction;
  readonly breakIn: {
    readonly task: string;
    readonly goal: Goal;
    readonly hints: readonly string[];
    readonly solution: LessonStatement;
  };
  readonly mend: { readonly task: string; readonly hints: readonly string[]; readonly uses: readonly Use[] };
  /** The discussion's trials run on the mended schema. */
  readonly answer: { readonly changes: readonly TextReplacement[]; readonly discussion: readonly Claim[] };
  /** What Supabase's services add around Postgres. They don't run here, so no test shows it. */
  readonly onSupabase?: string;
}
