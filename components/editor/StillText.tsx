import type { ReactNode } from "react";
import { Highlighted } from "../ui/CodeBlock";
import type { Language } from "../ui/syntax";

/** More lines than any screen shows. */
const LINES = 120;

/** The text, laid out as the editor will lay it out, for the moment before Monaco arrives. */
export function StillText({ text, language }: { text: string; language: Language }): ReactNode {
  const lines = text.split("\n", LINES);
  return (
    <div aria-busy className="flex size-full overflow-hidden pt-2 font-mono text-sm leading-5">
      <pre aria-hidden className="w-[42px] shrink-0 text-right text-comment">
        {lines.map((_, index) => index + 1).join("\n")}
      </pre>
      <pre className="pl-4">
        <Highlighted text={lines.join("\n")} language={language} />
      </pre>
    </div>
  );
}
