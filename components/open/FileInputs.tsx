import { FolderDown } from "lucide-react";
import { type ChangeEvent, type ReactNode, type Ref, useEffect, useImperativeHandle, useRef, useState } from "react";
import type { Given } from "./read-files";

export interface Picker {
  pick(what: "files" | "folder"): void;
}

type Props = { ref: Ref<Picker>; what?: string; onGiven: (given: readonly Given[]) => void };

/** The file inputs: two pickers, and the whole window as a drop target. */
export function FileInputs({ ref, what = "a folder, a zip or SQL files", onGiven }: Props): ReactNode {
  const files = useRef<HTMLInputElement>(null);
  const folder = useRef<HTMLInputElement>(null);
  const [isOver, setOver] = useState(false);
  useImperativeHandle(ref, () => ({ pick: (what) => (what === "files" ? files : folder).current?.click() }), []);

  useEffect(() => {
    const mounted = new AbortController();
    const onFiles = (type: "dragover" | "dragleave" | "drop", handle: (event: DragEvent) => void): void =>
      addEventListener(
        type,
        (event) => {
          if (!event.dataTransfer?.types.includes("Files")) return;
          event.preventDefault();
          event.stopPropagation();
          handle(event);
        },
        { capture: true, signal: mounted.signal },
      );
    onFiles("dragover", () => setOver(true));
    onFiles("dragleave", ({ relatedTarget }) => setOver(relatedTarget !== null));
    onFiles("drop", ({ dataTransfer }) => {
      setOver(false);
      onGiven([...(dataTransfer?.items ?? [])].flatMap((item) => item.webkitGetAsEntry() ?? item.getAsFile() ?? []));
    });
    return () => mounted.abort();
  }, [onGiven]);

  function picked({ target }: ChangeEvent<HTMLInputElement>): void {
    onGiven([...(target.files ?? [])]);
    target.value = ""; // so that the same file can be picked again
  }

  return (
    <>
      <input ref={files} hidden type="file" multiple onChange={picked} />
      <input ref={folder} hidden type="file" {...{ webkitdirectory: "" }} onChange={picked} />
      {isOver && (
        <div className="pointer-events-none fixed inset-0 z-50 grid bg-surface/90 p-4">
          <div className="flex flex-col items-center justify-center gap-2 rounded-xl border-2 border-accent border-dashed">
            <FolderDown aria-hidden size={32} className="text-accent" />
            <p className="font-semibold text-lg">Drop {what}</p>
            <p className="text-muted">They are read in this tab, and sent nowhere.</p>
          </div>
        </div>
      )}
    </>
  );
}
