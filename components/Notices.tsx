import { CircleCheck, Link2, RefreshCw, TriangleAlert, Undo2 } from "lucide-react";
import type { ReactNode } from "react";
import type { WorkspaceState, WorkspaceStore } from "./state/workspace-store";
import { Button } from "./ui/Button";
import { Prose } from "./ui/Prose";
import { Strip } from "./ui/Strip";

type Props = { store: WorkspaceStore; work: WorkspaceState };

export function LinkNotice({ store, work: { link, linkError }, onKeep }: Props & { onKeep: () => void }): ReactNode {
  if (linkError !== null) {
    return (
      <Strip icon={TriangleAlert} isAlert onDismiss={() => store.dismissLinkError()}>
        {linkError} What you see below is not from the link.
      </Strip>
    );
  }
  if (link === "") return null;
  const actions = (
    <>
      <Button look="compact" onClick={onKeep}>
        Keep it
      </Button>
      <Button look="compact" onClick={() => store.visit("")}>
        Back to my work
      </Button>
    </>
  );
  return (
    <Strip icon={Link2} actions={actions}>
      A shared link. Your own work is untouched.
    </Strip>
  );
}

export function UpdateNotice({ onUpdate }: { onUpdate: () => void }): ReactNode {
  const reload = (
    <Button look="compact" onClick={onUpdate}>
      Reload
    </Button>
  );
  return (
    <Strip icon={RefreshCw} actions={reload}>
      A new version of Hedgerow is ready.
    </Strip>
  );
}

export function UndoNotice({ store, work: { history } }: Props): ReactNode {
  const step = history.at(-1);
  if (!step) return null;
  const undo = (
    <Button look="compact" icon={Undo2} onClick={() => store.undo()}>
      Undo
    </Button>
  );
  return (
    <Strip icon={CircleCheck} actions={undo} onDismiss={() => store.forgetHistory()}>
      <Prose text={step.done} />
    </Strip>
  );
}
