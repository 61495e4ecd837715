import { CircleCheck, Undo2 } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "./Button";
import { Prose } from "./Prose";
import { Strip } from "./Strip";

type Props = { done: string; onUndo: () => void; onDismiss: () => void };

export function UndoStrip({ done, onUndo, onDismiss }: Props): ReactNode {
  const undo = (
    <Button look="compact" icon={Undo2} onClick={onUndo}>
      Undo
    </Button>
  );
  return (
    <Strip icon={CircleCheck} actions={undo} onDismiss={onDismiss}>
      <Prose text={done} />
    </Strip>
  );
}
