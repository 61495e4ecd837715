import type { ReactNode } from "react";
import type { Workspace } from "../../lib/features/share/workspace";
import { SaveWorkspace } from "../share/SaveWorkspace";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";

type Props = {
  title: string;
  atStake: Workspace;
  onReplace: () => void;
  onUpdate: (() => void) | undefined;
  onClose: () => void;
};

export function ReplaceDialog({ title, atStake, onReplace, onUpdate, onClose }: Props): ReactNode {
  return (
    <Dialog title="Replace your work?" onClose={onClose}>
      <p className="wrap-anywhere text-muted">
        This browser holds work of your own, and {title} would take its place. The Open menu can bring it back until you
        open something else, and a workspace file at any time.
      </p>
      {onUpdate && (
        <Button look="compact" className="self-start" onClick={onUpdate}>
          It is a newer copy: keep my answers
        </Button>
      )}
      <div className="mt-1 flex flex-wrap justify-end gap-2">
        <Button onClick={onClose}>Keep my work</Button>
        <SaveWorkspace workspace={{ ...atStake, sharesSources: true }} />
        <Button look="primary" onClick={onReplace}>
          Replace
        </Button>
      </div>
    </Dialog>
  );
}
