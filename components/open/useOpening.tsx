import { TriangleAlert } from "lucide-react";
import { type ReactNode, useMemo, useRef, useState } from "react";
import type { ExampleApp } from "../../content/examples";
import { sentences } from "../../lib/core/words";
import { isSameProject, tablesIn, withNewerCopy } from "../state/projects";
import type { Work } from "../state/storage";
import { fromText, hasFixes, hasOwnText } from "../state/workspace";
import type { WorkspaceStore } from "../state/workspace-store";
import { Button } from "../ui/Button";
import { Prose } from "../ui/Prose";
import { Strip } from "../ui/Strip";
import { FileInputs, type Picker } from "./FileInputs";
import { ProjectChoice } from "./ProjectChoice";
import { ReplaceDialog } from "./ReplaceDialog";
import type { Given, Opened } from "./read-files";
import { SchemaGuide } from "./SchemaGuide";

export interface Opener extends Picker {
  /** Asks first if the user's own work would be lost. `title` names the new work in that question. */
  open(work: Work, title: string): void;
  showGuide(): void;
}

type Step =
  | { readonly kind: "guide" }
  | { readonly kind: "confirm"; readonly work: Work; readonly title: string }
  | Extract<Opened, { kind: "several" | "refused" }>;

/** Every way to open another workspace, with the dialogs and messages that go with them. */
export function useOpening(store: WorkspaceStore, examples: readonly ExampleApp[]): [Opener, ReactNode] {
  const [step, setStep] = useState<Step | null>(null);
  const picker = useRef<Picker>(null);

  const opener = useMemo(() => {
    function replace(work: Work, title: string): void {
      setStep(null);
      store.open(work, `Opened ${title} in place of your work.`);
    }
    function update(work: Work): void {
      setStep(null);
      const older = store.ownWorkspace;
      const done = sentences(
        "Opened a newer copy. Your answers are kept, and Compare shows what changed.",
        hasFixes(older) && "The fixes that were applied here are left out, so that this is about the project itself.",
      );
      store.open({ ...work, workspace: withNewerCopy(older, work.workspace) }, done);
    }
    function open(work: Work, title: string): void {
      if (hasOwnText(store.ownWorkspace, examples)) setStep({ kind: "confirm", work, title });
      else replace(work, title);
    }
    /** For a schema alone, which may be a newer copy of the one that is open. */
    function openSchema(work: Work, title: string): void {
      const older = store.ownWorkspace;
      const isNewer =
        hasOwnText(older, examples) && isSameProject(tablesIn(older.files), tablesIn(work.workspace.files));
      if (isNewer) update(work);
      else open(work, title);
    }
    function show(opened: Opened): void {
      if (opened.kind === "work") (opened.work.account ? openSchema : open)(opened.work, opened.title);
      else if (opened.kind === "intent") {
        const { name, text } = opened.file;
        setStep(null);
        store.apply(`Opened ${name} as the intent.`, { intent: text, intentName: name, useIntent: true });
      } else setStep(opened);
    }
    async function take(given: readonly Given[]): Promise<void> {
      // Load the zip and TOML readers only when they are needed.
      if (given.length > 0) show(await (await import("./read-files")).readFiles(given));
    }
    const pick: Picker["pick"] = (what) => picker.current?.pick(what);
    return { open, openSchema, replace, update, show, take, pick, showGuide: () => setStep({ kind: "guide" }) };
  }, [store, examples]);

  const close = (): void => setStep(null);
  const guide = (
    <Button look="compact" onClick={opener.showGuide}>
      Check my app
    </Button>
  );
  return [
    opener,
    <>
      <FileInputs ref={picker} onGiven={opener.take} />
      {step?.kind === "refused" && (
        <Strip icon={TriangleAlert} isAlert actions={guide} onDismiss={close}>
          <Prose text={step.message} />
        </Strip>
      )}
      {step?.kind === "guide" && (
        <SchemaGuide
          onCheck={(text) => opener.openSchema({ workspace: fromText(text), account: null }, "the pasted schema")}
          onClose={close}
        />
      )}
      {step?.kind === "several" && (
        <ProjectChoice
          projects={step.projects}
          onChoose={(project) => opener.show(step.choose(project))}
          onClose={close}
        />
      )}
      {step?.kind === "confirm" && (
        <ReplaceDialog
          title={step.title}
          atStake={store.ownWorkspace}
          onReplace={() => opener.replace(step.work, step.title)}
          onUpdate={step.work.account ? () => opener.update(step.work) : undefined}
          onClose={close}
        />
      )}
    </>,
  ];
}
