import { Play } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { Button } from "../ui/Button";

export function CheckButton({ className = "", onRun }: { className?: string; onRun: () => void }): ReactNode {
  useEffect(() => {
    function runOnShortcut(event: KeyboardEvent): void {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
      if (event.target instanceof Element && event.target.closest("dialog, [data-own-shortcut]")) return;
      event.preventDefault();
      event.stopPropagation();
      onRun();
    }
    // Listen in the capture phase, or the editor would insert a line first.
    addEventListener("keydown", runOnShortcut, { capture: true });
    return () => removeEventListener("keydown", runOnShortcut, { capture: true });
  }, [onRun]);

  return (
    <Button
      look="primary"
      icon={Play}
      className={`ml-1 ${className}`}
      title="Ctrl+Enter or ⌘+Enter"
      aria-keyshortcuts="Control+Enter Meta+Enter"
      onClick={onRun}
    >
      Check
    </Button>
  );
}
