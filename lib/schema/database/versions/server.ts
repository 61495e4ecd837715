/** Decides which versions of PostgreSQL the user's server may be. */
import { EVERY_SERVER, MAJORS, parseVersion, type ServerVersions } from "../../../core/postgres-version";
import type { InputNotes } from "../../input/forms/notes";

/** `stated` is the version that a dump or a catalog result names. The request's own version comes first. */
export function serverVersionsOf(
  requested: string | undefined,
  stated: string | null,
  notes: InputNotes,
): ServerVersions {
  const [asked, found] = [parseVersion(requested ?? ""), parseVersion(stated ?? "")];
  const version = asked ?? found;
  if (!version) return EVERY_SERVER;
  const { major } = version;
  if (!MAJORS.includes(major)) {
    const message = `The server is PostgreSQL ${major}, and proofs hold only on ${MAJORS[0]} to ${MAJORS.at(-1)}.`;
    notes.report("warning", message, null);
    return EVERY_SERVER;
  }
  if (found && found.major !== major) {
    const message = `The schema came from PostgreSQL ${found.major}, and was checked for PostgreSQL ${major}, as asked.`;
    notes.report("warning", message, null);
  }
  const minor = version.minor ?? (found?.major === major ? found.minor : null);
  notes.assumptions.add(`The server is PostgreSQL ${major}${minor === null ? "" : `.${minor}`}.`);
  return { majors: [major], minor };
}
