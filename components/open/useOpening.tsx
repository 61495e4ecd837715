import { TriangleAlert } from "lucide-react";
import { type ReactNode, useMemo, useRef, useState } from "react";
import type { ExampleApp } from "../../content/examples";
import type { Work } from "../state/storage";
import { fromText, hasOwnText } from "../state/workspace";
import type { WorkspaceStore } from "../state/workspace-store";
import { Button } from "../ui/Button";
import { Prose } from "../ui/Prose";
import { Strip } from "../ui/Strip";
import { FileInputs, type Picker } from "./FileInputs";
import { ReplaceDialog } from "./ReplaceDialog";
import type { Given } from "./read-files";
import { SchemaGuide } from "./SchemaGuide";

export interface Opener extends Picker {
  /** Asks first if the user's own work would be lost. `title` names the new work in that question. */
  open(work: Work, title: string): void;
  showGuide(): void;
}

type Step =
  | { readonly kind: "guide" }
  | { readonly kind: "confirm"; readonly work: Work; readonly title: string }
  | { readonly kind: "refused"; readonly message: string };

/** Every way to open another workspace, with the dialogs and messages that go with them. */
export function useOpening(store: WorkspaceStore, examples: readonly ExampleApp[]): [Opener, ReactNode] {
  const [step, setStep] = useState<Step | null>(null);
  const picker = useRef<Picker>(null);

  const opener = useMemo(() => {
    function open(work: Work, title: string): void {
      const isAtStake = hasOwnText(store.ownWorkspace, examples);
      setStep(isAtStake ? { kind: "confirm", work, title } : null);
      if (!isAtStake) store.open(work);
    }
    async function take(given: readonly Given[]): Promise<void> {
      if (given.length === 0) return;
      // Load the zip and TOML readers only when they are needed.
      const opened = await (await import("./read-files")).readFiles(given);
      if (opened.kind === "work") return open(opened.work, opened.title);
      setStep(opened.kind === "refused" ? opened : null);
      if (opened.kind === "refused") return;
      const { name, text } = opened.file;
      store.apply(`Opened ${name} as the intent.`, { intent: text, intentName: name, useIntent: true });
    }
    const pick: Picker["pick"] = (what) => picker.current?.pick(what);
    return { open, take, pick, showGuide: () => setStep({ kind: "guide" }) };
  }, [store, examples]);

  const close = (): void => setStep(null);
  const guide = (
    <Button look="compact" onClick={opener.showGuide}>
      Get my schema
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
          onCheck={(text) => opener.open({ workspace: fromText(text), account: null }, "the pasted schema")}
          onClose={close}
        />
      )}
      {step?.kind === "confirm" && (
        <ReplaceDialog
          title={step.title}
          atStake={store.ownWorkspace}
          onReplace={() => {
            close();
            store.open(step.work);
          }}
          onClose={close}
        />
      )}
    </>,
  ];
}
