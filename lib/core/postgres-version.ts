/** The versions of PostgreSQL that a proof must hold on. */

export const OLDEST_MAJOR = 15;
/** The version that runs the schema and the replays. */
export const SANDBOX_MAJOR = 19;
export const MAJORS: readonly number[] = Array.from(
  { length: SANDBOX_MAJOR - OLDEST_MAJOR + 1 },
  (_, index) => OLDEST_MAJOR + index,
);

export interface PostgresVersion {
  readonly major: number;
  /** Null stands for every minor release. */
  readonly minor: number | null;
}

/** Reads `17` or `17.4`. Null for any other text. */
export function parseVersion(text: string): PostgresVersion | null {
  const [, major, minor] = /^([1-9]\d)(?:\.(\d{1,3}))?$/.exec(text) ?? [];
  return major === undefined ? null : { major: Number(major), minor: minor === undefined ? null : Number(minor) };
}

export function isSupportedVersion(text: string): boolean {
  return MAJORS.includes(parseVersion(text)?.major ?? 0);
}

/** Completes "must be …" in an error about a version. */
export const VERSION_FORMAT = `a version from ${OLDEST_MAJOR} to ${SANDBOX_MAJOR}, such as 17 or 17.4`;
