import { type Case, TRUTH_HELPERS } from "./cases";
import type { NativePostgres, PsqlResult } from "./native-postgres";

/** Runs a twin's `truth.sql`, which tries the attack and the rightful use, on the faulty app after a migration. */
export function truthAfter(postgres: NativePostgres, app: Case, migration: string, truth: string): Promise<PsqlResult> {
  return postgres.withSchema(`${app.schema}\n;`, (run) => run([migration, TRUTH_HELPERS, truth].join("\n")), {
    platform: app.platform,
  });
}
