import { CloudOff, RotateCw } from "lucide-react";
import { type ComponentType, type ReactNode, useCallback, useState } from "react";
import type { Location } from "../../lib/core/types";
import type { SchemaOutline } from "../../lib/features/outline/types";
import { messageOf } from "../../workers/protocol";
import { Button } from "../ui/Button";
import { EmptyState } from "../ui/EmptyState";
import type { Language } from "../ui/syntax";
import type { Marks, Reveal } from "./marks";
import { StillText } from "./StillText";

export interface EditorProps {
  readonly file: string;
  readonly label: string;
  readonly language: Language;
  readonly text: string;
  readonly placeholder: string;
  readonly isReadOnly?: boolean;
  readonly marks: Marks;
  readonly reveal: Reveal | null;
  /** Lines to highlight and scroll to, without selecting them. */
  readonly highlighted?: Location;
  /** The names to complete and explain. */
  readonly outline?: SchemaOutline | null;
  /** Changes when the documents are replaced, which discards their undo history and scroll position. */
  readonly opened: number;
  readonly onChange: (text: string) => void;
}

type Loading =
  | { readonly kind: "loading" }
  | { readonly kind: "ready"; readonly Editor: ComponentType<EditorProps> }
  | { readonly kind: "failed"; readonly message: string };

/** Monaco is most of the page's weight and needs a browser, so it is fetched only when an editor comes into view. */
export function SourceEditor(props: EditorProps): ReactNode {
  const [loading, setLoading] = useState<Loading>({ kind: "loading" });

  const loadWhenShown = useCallback((box: HTMLElement | null) => {
    // The test of `window` keeps Monaco out of the server's bundle, where it would double the time of a build.
    if (typeof window === "undefined" || !box) return;
    const observer = new IntersectionObserver((entries) => {
      if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
      import("./MonacoEditor").then(
        ({ MonacoEditor }) => setLoading({ kind: "ready", Editor: MonacoEditor }),
        (error: unknown) => setLoading({ kind: "failed", message: messageOf(error) }),
      );
    });
    observer.observe(box);
    return () => observer.disconnect();
  }, []);

  if (loading.kind === "ready") return <loading.Editor {...props} />;
  if (loading.kind === "loading")
    return (
      <div ref={loadWhenShown} className="size-full">
        <StillText text={props.text} language={props.language} />
      </div>
    );
  // The bundler caches a failed chunk, so only a reload retries it. The user's text is saved.
  const retry = (
    <Button icon={RotateCw} onClick={() => location.reload()}>
      Try again
    </Button>
  );
  return (
    <div className="h-full overflow-y-auto">
      <EmptyState icon={CloudOff} title="The editor didn't load" actions={retry}>
        {loading.message}
      </EmptyState>
    </div>
  );
}
