/** The stored form of a user's work: in a link, in a workspace file and in the browser. Fields may be added, never changed. */

import * as v from "valibot";
import { type ConsoleState, ConsoleStateSchema } from "../../core/console-state";
import { parseVersion } from "../../core/postgres-version";
import type { CheckRequest } from "../../core/types";

export const WORKSPACE_VERSION = 1;
const FORMAT = "hedgerow-workspace";

/** A request, with what the page shows beside it. */
export interface Workspace extends Omit<CheckRequest, "smtlib"> {
  /** When false, the intent's text is kept and left out of the check. */
  readonly useIntent?: boolean;
  /** The app's code is written only where this is true. The flag itself is never stored. */
  readonly sharesSources?: boolean;
  /** The id of the finding to open on. */
  readonly finding?: string;
  readonly console?: ConsoleState;
  /** An earlier state of the schema, to compare with. */
  readonly baseline?: Pick<CheckRequest, "files" | "appended">;
}

/** Its message is for the user. */
export class UnreadableWorkspace extends Error {
  override readonly name = "UnreadableWorkspace";
}

const Files = v.pipe(
  v.array(v.object({ name: v.string(), text: v.string() })),
  v.check((files) => new Set(files.map(({ name }) => name)).size === files.length, "Two files have the same name"),
);

const Envelope = v.object({ format: v.literal(FORMAT), version: v.pipe(v.number(), v.integer(), v.minValue(1)) });

const Fields = v.object({
  files: Files,
  appended: v.optional(Files),
  looseFiles: v.optional(Files),
  generatedTypes: v.optional(v.object({ name: v.string(), text: v.string() })),
  intent: v.optional(v.string()),
  intentName: v.optional(v.string()),
  useIntent: v.optional(v.boolean()),
  platform: v.optional(v.picklist(["supabase", "postgres"])),
  defaultGrants: v.optional(v.boolean()),
  exposedSchemas: v.optional(v.array(v.string())),
  extraSearchPath: v.optional(v.array(v.string())),
  signup: v.optional(v.picklist(["open", "closed"])),
  accessTokenHook: v.nullish(v.string()),
  postgresVersion: v.optional(
    v.pipe(
      v.string(),
      v.check((text) => parseVersion(text) !== null),
    ),
  ),
  edgeFunctions: v.optional(v.array(v.string())),
  sources: v.optional(Files),
  finding: v.optional(v.string()),
  console: v.optional(ConsoleStateSchema),
  baseline: v.optional(v.object({ files: Files, appended: v.optional(Files) })),
});

/** Only the format's own fields are written. */
export function writeWorkspace(workspace: Workspace, indent = 0): string {
  const keys = Object.keys(Fields.entries).filter((key) => key !== "sources" || workspace.sharesSources);
  const fields = keys.map((key) => [key, workspace[key as keyof Workspace]]);
  return JSON.stringify({ format: FORMAT, version: WORKSPACE_VERSION, ...Object.fromEntries(fields) }, null, indent);
}

/** `what` names the text in an error, as in "This link". */
export function readWorkspace(text: string, what: string): Workspace {
  const data = parseJson(text.replace(/^\ufeff/, ""));
  if (!v.is(Envelope, data)) throw new UnreadableWorkspace(`${what} is damaged, or is not a Hedgerow workspace.`);
  if (data.version > WORKSPACE_VERSION) throw newerFormat(what, data.version);
  const { success, output, issues } = v.safeParse(Fields, data);
  const names = new Set(success ? output.files.map(({ name }) => name) : []);
  if (success && !output.appended?.some(({ name }) => names.has(name))) return output;
  const field = issues ? v.getDotPath(issues[0]) : "appended";
  throw new UnreadableWorkspace(`${what} is damaged: its field "${field}" can't be read.`);
}

/** Whether a text claims to be a workspace, be it whole or not. */
export function looksLikeWorkspace(text: string): boolean {
  return new RegExp(`^\\s*\\{\\s*"format"\\s*:\\s*"${FORMAT}"`).test(text);
}

export function newerFormat(what: string, version: number): UnreadableWorkspace {
  return new UnreadableWorkspace(
    `${what} is in format ${version}, and this Hedgerow reads format ${WORKSPACE_VERSION}. Open it in a newer version.`,
  );
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}
