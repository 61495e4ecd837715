/** Limits on input size. The largest real project that was measured has 5.4 MB of SQL and 368 tables. */
export const LIMITS = {
  /** All the SQL of one request, in bytes as files and in characters as text. */
  inputSize: 50_000_000,
  files: 20_000,
  statements: 200_000,
  tables: 5_000,
  /** The depth of nested brackets in one statement. */
  nesting: 200,
  /** The compressed size of a zip, which may hold a whole app with its images. */
  zipSize: 500_000_000,
  zipEntries: 500_000,
  /** The app's JavaScript and TypeScript: one file, and all of it. Code past a limit is skipped, and the rest is read. */
  sourceFileSize: 1_000_000,
  sourcesSize: 30_000_000,
} as const;

export const megabytes = (bytes: number): string => `${Math.ceil(bytes / 100_000) / 10} MB`;

export const thousands = (count: number): string => count.toLocaleString("en-US");
