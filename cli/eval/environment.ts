import type { Host } from "../host";

/** Variables that name the user's own databases, or the folder in which the run was started. */
const WITHHELD = /^(PG[A-Z]+|POSTGRES\w*|SUPABASE_\w+|\w*(DATABASE|DB)_URL|OLDPWD|INIT_CWD|_|npm_\w+)$/;

/** The user's environment, without variables that point to a real database or to the `hidden` folders. */
export function agentEnvironment(
  env: Host["env"],
  hidden: readonly string[],
  { project, port, attempt }: { readonly project: string; readonly port: number; readonly attempt: number },
): Host["env"] {
  const isHarmless = ([name, value = ""]: [string, string | undefined]): boolean =>
    !WITHHELD.test(name) && (name === "PATH" || name === "HOME" || !hidden.some((folder) => value.includes(folder)));
  return {
    ...Object.fromEntries(Object.entries(env).filter(isHarmless)),
    PWD: project,
    DATABASE_URL: `postgresql://postgres:postgres@127.0.0.1:${port}/postgres?sslmode=disable`,
    PGHOST: "127.0.0.1",
    PGPORT: String(port),
    PGUSER: "postgres",
    PGDATABASE: "postgres",
    HEDGEROW_ATTEMPT: String(attempt),
  };
}
