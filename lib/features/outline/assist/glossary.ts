/** The intent language's own words, each with its help. The help puts code between backticks. */

export type Glossary = ReadonlyMap<string, string>;

const glossary = (entries: Record<string, string>): Glossary => new Map(Object.entries(entries));

export const SECTION_HELP = glossary({
  "@roles": "Named conditions that any rule can use, such as `admin = is_admin()`.",
  "@trusted": "Functions, views and writes whose effects are meant. A proof says when it relies on them.",
  "@callers": "Whether anyone can sign up, and on plain Postgres the database roles that callers act as.",
  "@answers": "Your answers to Hedgerow's questions, each `yes` or `no`.",
  "@hedgerow": "The version of the intent format.",
});

export const TABLE_KEYS = glossary({
  tenant: "The column that says whose row it is. `owner` is about this column.",
  identity: "How a caller owns the value in the `tenant` column. The default is `uid`.",
  select: "Who may read a row.",
  insert: "Who may add a row.",
  update: "Who may change a row. It must hold before and after, unless it uses `old.` and `new.`.",
  delete: "Who may delete a row.",
  all: "The rule for every command that has none of its own.",
  locked: "Columns that callers can neither change nor choose. `unless RULE` exempts some callers.",
  fixed: "Columns that callers may choose on insert and never change. `unless RULE` exempts some callers.",
  visible: "`COLUMNS to RULE`: columns that more callers may read than `select` permits.",
});

export const SECTION_KEYS: ReadonlyMap<string, Glossary> = new Map([
  ["@roles", glossary({})],
  [
    "@trusted",
    glossary({
      functions: "Functions that are meant to reach rows which the rules deny.",
      views: "Views that are meant to show rows which the rules deny.",
      writes: "Tables whose permitted writes are meant to give the caller more access.",
    }),
  ],
  [
    "@callers",
    glossary({
      roles: "The database roles that callers act as.",
      signup: "`closed` if only you can make accounts, and otherwise `open`.",
    }),
  ],
  ["@answers", glossary({})],
  ["@hedgerow", glossary({ version: "The version of the format that this file is written in." })],
]);

export const IDENTITIES = glossary({
  uid: "The `tenant` column holds the caller's `auth.uid()`.",
  jwt: "`jwt:a.b`: the `tenant` column holds that claim of the caller's token.",
  setting: "`setting:app.tenant_id`: the `tenant` column holds that setting.",
  member: "`member:T(x, u)`: `T` has a row whose `x` is the tenant and whose `u` is the caller.",
  parent: "`parent:T`: the `tenant` column references a row of `T` that the caller owns.",
});

export const RULE_WORDS = glossary({
  owner: "Whoever owns the row, by this section's `tenant` and `identity`.",
  public: "Anyone, signed in or not.",
  authenticated: "Any signed-in user.",
  nobody: "No caller at all.",
});

export const CONNECTIVES = glossary({
  unless: "Callers who meet the rule after it may set these columns.",
  to: "Callers who meet the rule after it may read these columns.",
  old: "The row before the update.",
  new: "The row after the update.",
});
