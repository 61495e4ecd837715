/** The argument of `check`. It is public: fields may be added, never changed. */

export type Platform = "supabase" | "postgres";

export interface SourceFile {
  readonly name: string;
  readonly text: string;
}

export interface CheckRequest {
  /** Applied in the order given. */
  readonly files: readonly SourceFile[];
  /**
   * SQL to apply after `files`, such as a fix, under the default search path. It doesn't affect the detection of their
   * form, platform or grants.
   */
  readonly appended?: readonly SourceFile[];
  /** The text of an intent file. */
  readonly intent?: string;
  /** The file name for locations in the intent. The default is `hedgerow.intent`. */
  readonly intentName?: string;
  /** Detected if absent. */
  readonly platform?: Platform;
  /** Whether new objects in `public` are granted to Supabase's API roles. The default is true. */
  readonly defaultGrants?: boolean;
  /** The schemas that Supabase's API serves: `api.schemas` in config.toml. */
  readonly exposedSchemas?: readonly string[];
  /** The names of the project's edge functions. They are not checked, and the report says so. */
  readonly edgeFunctions?: readonly string[];
  /** Adds the SMT-LIB text to each proof. */
  readonly smtlib?: boolean;
}
