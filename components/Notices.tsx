import { Link2, RefreshCw, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { useMemo } from "react";
import { writeWorkspace } from "../lib/features/share/workspace";
import type { WorkspaceState, WorkspaceStore } from "./state/workspace-store";
import { Button } from "./ui/Button";
import { Strip } from "./ui/Strip";
import { UndoStrip } from "./ui/UndoStrip";

type Props = { store: WorkspaceStore; work: WorkspaceState };

export function LinkNotice({ store, work, onKeep }: Props & { onKeep: () => void }): ReactNode {
  const { link, linkError, sent, workspace } = work;
  const isEdited = useMemo(
    () => sent !== null && writeWorkspace(sent) !== writeWorkspace(workspace),
    [sent, workspace],
  );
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
      {isEdited && (
        <Button look="compact" onClick={() => store.revertLink()}>
          Revert
        </Button>
      )}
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
      {isEdited ? "A shared link, with changes that you made." : "A shared link."} Your own work is untouched.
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
  return <UndoStrip done={step.done} onUndo={() => store.undo()} onDismiss={() => store.forgetHistory()} />;
}
