/** Makes the sandbox build the user's schema where versions of PostgreSQL would build different ones. */
import { groupsOf } from "../../../core/collections";
import { NAME_THE_VERSION, SANDBOX_MAJOR, type ServerVersions } from "../../../core/postgres-version";
import type { Omission } from "../../input/forms/notes";
import type { LoadStep } from "../plan";
import type { SandboxSession } from "../session";
import { asksSandbox, branchesOn } from "./branches";

export interface VersionDifferences {
  /** The major versions, grouped by the schema that they build. The sandbox holds that of the first group. */
  readonly groups: readonly (readonly number[])[];
  readonly omissions: readonly Omission[];
}

/** From 16 on, a membership keeps the INHERIT that its member had when it was granted. On 15 it follows the member. */
const STALE_MEMBERSHIP =
  "member operator(pg_catalog.=) role.oid and inherit_option operator(pg_catalog.<>) role.rolinherit";
const LAST_MINOR = 99;
/** From this version on, DROP NOT NULL on a parent leaves a NOT NULL that a child or a partition declares itself. */
const CHILDREN_KEEP_NOT_NULL_SINCE = 18;

/** Call this once the steps have been applied. `probes` are those among them that ask for the version. */
export async function adoptServerVersion(
  session: SandboxSession,
  { majors, minor }: ServerVersions,
  steps: readonly LoadStep[],
  probes: readonly LoadStep[],
): Promise<VersionDifferences> {
  const inherit = majors[0] === 15 ? await inheritanceChange(session, steps) : undefined;
  if (inherit) {
    await session.rows(`update pg_catalog.pg_auth_members set inherit_option = role.rolinherit
      from pg_catalog.pg_authid role where ${STALE_MEMBERSHIP}`);
  }
  const branches = (probe: LoadStep, minors: readonly number[]): Set<string> =>
    new Set(majors.flatMap((major) => minors.map((one) => branchesOn(probe, major, one))));
  const minors = minor === null ? [0, LAST_MINOR] : [minor];
  const omission = ({ statement }: LoadStep, message: string): Omission => ({
    message,
    location: statement.location,
    table: null,
  });
  const omissions = probes.flatMap((probe) => {
    if (asksSandbox(probe))
      return omission(
        probe,
        `This asks for the server's version in a way that gets the sandbox's, PostgreSQL ${SANDBOX_MAJOR}. Check the database's own catalog instead.`,
      );
    const which = majors.length > 1 ? "version" : "minor version";
    return branches(probe, minors).size > 1
      ? omission(probe, `This depends on the server's ${which}. ${NAME_THE_VERSION}`)
      : [];
  });
  if (inherit && majors.length > 1)
    omissions.push(
      omission(
        inherit,
        `On PostgreSQL 15 this also applies to earlier grants, and from 16 on it doesn't. ${NAME_THE_VERSION}`,
      ),
    );
  const dropped = majors.some((major) => major < CHILDREN_KEEP_NOT_NULL_SINCE) && (await keptNotNull(session, steps));
  if (dropped)
    omissions.push(
      omission(
        dropped,
        `Before PostgreSQL ${CHILDREN_KEEP_NOT_NULL_SINCE}, this may also drop the NOT NULL of a child table, which the sandbox keeps. Check the database's own catalog instead.`,
      ),
    );
  const schemaOn = (major: number): string =>
    JSON.stringify([
      inherit && major === 15,
      probes.map((probe) => minors.map((one) => branchesOn(probe, major, one))),
    ]);
  return { groups: groupsOf(majors, schemaOn), omissions };
}

/** The statement that changed a role's INHERIT after it was granted a role, if that leaves the versions different. */
async function inheritanceChange(session: SandboxSession, steps: readonly LoadStep[]): Promise<LoadStep | undefined> {
  const change = steps.findLast(({ statement }) =>
    /\balter\s+(role|user)\b[^;]*\b(no)?inherit\b/i.test(statement.text),
  );
  // PostgreSQL 15 has no WITH INHERIT, so SQL that uses it is not for that version.
  if (
    !change ||
    steps.some(
      ({ head, statement }) => head.verb === "grant" && /\binherit\s+(true|false|option)\b/i.test(statement.text),
    )
  )
    return undefined;
  const stale = await session.rows(
    `select 1 as found from pg_catalog.pg_auth_members, pg_catalog.pg_authid role where ${STALE_MEMBERSHIP}`,
  );
  return stale.length > 0 ? change : undefined;
}

/** A DROP NOT NULL that names a column which is nullable in a parent and NOT NULL in its child. */
async function keptNotNull(session: SandboxSession, steps: readonly LoadStep[]): Promise<LoadStep | undefined> {
  const drops = steps.filter(({ statement }) => /\bdrop\s+not\s+null\b/i.test(statement.text));
  if (drops.length === 0) return undefined;
  const kept = await session.rows(`select child.attname as name from pg_catalog.pg_inherits
    join pg_catalog.pg_attribute child on child.attrelid operator(pg_catalog.=) inhrelid
    join pg_catalog.pg_attribute parent using (attname)
    where parent.attrelid operator(pg_catalog.=) inhparent and child.attnotnull and not parent.attnotnull`);
  return drops.find(({ statement }) =>
    kept.some(({ name }) => name && statement.text.toLowerCase().includes(name.toLowerCase())),
  );
}
