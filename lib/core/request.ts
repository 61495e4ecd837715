/** What `check` is asked. It is public: fields may be added, never changed. */

export type Platform = "supabase" | "postgres";

export interface SourceFile {
  readonly name: string;
  readonly text: string;
}

export interface CheckRequest {
  /** Applied in the order given. */
  readonly files: readonly SourceFile[];
  /**
   * SQL to apply after `files`, such as a fix, under the default search path. It has no say in how they are read: in
   * their form, their platform or their grants.
   */
  readonly appended?: readonly SourceFile[];
  /** The text of an intent file. */
  readonly intent?: string;
  /** What locations in the intent give as their file. The default is `hedgerow.intent`. */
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
