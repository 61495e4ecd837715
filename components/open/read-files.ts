import type { SourceFile } from "../../lib/core/types";
import { looksLikeWorkspace, readWorkspace } from "../../lib/features/share/workspace";
import { InputError } from "../../lib/schema/input/error";
import { type Entry, openProject } from "../../lib/schema/input/project";
import { messageOf } from "../../workers/protocol";
import type { Work } from "../state/storage";
import { formatCount } from "../ui/words";
import { readAll, walkEntry } from "./entries";

export type Opened =
  | { readonly kind: "work"; readonly work: Work; readonly title: string }
  | { readonly kind: "intent"; readonly file: SourceFile }
  | { readonly kind: "several"; readonly projects: readonly string[]; readonly choose: (project: string) => Opened }
  | { readonly kind: "refused"; readonly message: string };

/** A picked file, or a dropped file or folder. */
export type Given = File | FileSystemEntry;

/** Enough of a file to tell whether it is a workspace. */
const HEAD_BYTES = 100;

export async function readFiles(given: readonly Given[]): Promise<Opened> {
  try {
    const found = await Promise.all(
      given.map((one) =>
        one instanceof File ? [{ path: one.webkitRelativePath || one.name, file: one }] : walkEntry(one),
      ),
    );
    const entries = await readAll(found.flat());
    const [only] = entries.length === 1 ? entries : [];
    const decoder = new TextDecoder();
    if (only && looksLikeWorkspace(decoder.decode(only.bytes.subarray(0, HEAD_BYTES)))) {
      const workspace = readWorkspace(decoder.decode(only.bytes), only.path);
      return { kind: "work", work: { workspace, account: null }, title: only.path };
    }

    return projectIn(entries, []);
  } catch (error) {
    return error instanceof InputError ? refusal(error) : { kind: "refused", message: messageOf(error) };
  }
}

function projectIn(entries: readonly Entry[], skipped: readonly string[]): Opened {
  const project = openProject(entries, skipped);
  if (!project.ok) {
    const { projects } = project;
    if (!projects) return refusal(project);
    const choose = (chosen: string): Opened =>
      projectIn(entries, [...skipped, ...projects.filter((other) => other !== chosen)]);
    return { kind: "several", projects, choose };
  }
  const { files, intent, sources, options, config, leftOut } = project;
  if (intent && files.length === 0) return { kind: "intent", file: intent };
  const workspace = { files, intent: intent?.text ?? "", intentName: intent?.name, sources, ...options };
  const title = (entries.length === 1 && entries[0]?.path) || formatCount(files.length, "file");
  return { kind: "work", work: { workspace, account: { config, leftOut: [...leftOut] } }, title };
}

function refusal({ message, hint = "" }: Pick<InputError, "message" | "hint">): Opened {
  return { kind: "refused", message: `Nothing was opened: ${message}. ${hint}`.trim() };
}
