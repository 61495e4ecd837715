/** The argument of `check`. It is public: fields may be added, never changed. */

export type Platform = "supabase" | "postgres";

export interface SourceFile {
  readonly name: string;
  readonly text: string;
}

/** Facts about the user's server that its SQL doesn't give. A Supabase project's config has them. */
export interface ServerSettings {
  /** Whether new objects in `public` are granted to Supabase's API roles. The default is true. */
  readonly defaultGrants?: boolean;
  /** The schemas that Supabase's API serves: `api.schemas`. The name `*` stands for every schema. */
  readonly exposedSchemas?: readonly string[];
  /** The other schemas in which the API finds computed fields: `api.extra_search_path`. */
  readonly extraSearchPath?: readonly string[];
  /** Whether anyone can get an account. The default is `open`. */
  readonly signup?: "open" | "closed";
  /** The custom access token hook, as an unquoted `schema.name`. Null if there is known to be none. */
  readonly accessTokenHook?: string | null;
  /** Such as `17` or `17.4`. The default is the version that a dump or catalog names, or else every one from 15 on. */
  readonly postgresVersion?: string;
}

export interface CheckRequest extends ServerSettings {
  /** Applied in the order given. */
  readonly files: readonly SourceFile[];
  /**
   * SQL to apply after `files`, such as a fix, under the default search path. It doesn't affect the detection of their
   * form, platform or grants.
   */
  readonly appended?: readonly SourceFile[];
  /**
   * SQL beside the migrations, which may have been run by hand. What it adds is applied after `files`. It can give
   * attacks, and no proof rests on it.
   */
  readonly looseFiles?: readonly SourceFile[];
  /** The output of `supabase gen types`. Tables and columns that the SQL lacks are guessed from it. */
  readonly generatedTypes?: SourceFile;
  /** The text of an intent file. */
  readonly intent?: string;
  /** The file name for locations in the intent. The default is `hedgerow.intent`. */
  readonly intentName?: string;
  /** Detected if absent. */
  readonly platform?: Platform;
  /** The names of the project's edge functions. They are not checked, and the report says so. */
  readonly edgeFunctions?: readonly string[];
  /** The app's JavaScript and TypeScript, with each file's path as its name. It is read, and never run. */
  readonly sources?: readonly SourceFile[];
  /** Adds the SMT-LIB text to each proof. */
  readonly smtlib?: boolean;
}
