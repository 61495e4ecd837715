import { diffLines } from "diff";
import type { ReactNode } from "react";
import type { ObjectChange } from "../../lib/features/fix/types";
import { Highlighted } from "../ui/CodeBlock";
import { focusableIfScrolling } from "../ui/scrolling";

const asLines = (text: string): string => (text === "" ? "" : `${text.trimEnd()}\n`);

/** One policy, function or table, as it is and as the fix leaves it. */
export function ObjectDiff({ change: { kind, name, before, after } }: { change: ObjectChange }): ReactNode {
  const lines = diffLines(asLines(before), asLines(after)).flatMap(({ value, added, removed }) =>
    value
      .slice(0, -1)
      .split("\n")
      .map((text) => ({ text, added, removed })),
  );
  return (
    <figure
      aria-label={`The change to ${name}`}
      className="overflow-hidden rounded-md border font-mono text-xs leading-5"
    >
      <figcaption className="border-b bg-chrome px-2.5 py-0.5">
        <span className="text-muted">{kind}</span> {name}
      </figcaption>
      <div ref={focusableIfScrolling} className="max-h-64 overflow-y-auto py-1">
        {lines.map(({ text, added, removed }, index) => {
          const Line = added ? "ins" : removed ? "del" : "span";
          return (
            <Line
              key={index}
              className={`flex no-underline ${added ? "bg-safe-soft" : removed ? "bg-danger-soft" : ""}`}
            >
              <span className="w-6 shrink-0 select-none text-center text-muted">
                {added ? "+" : removed ? "−" : ""}
              </span>
              <code className="wrap-anywhere min-w-0 whitespace-pre-wrap pr-2">
                <Highlighted text={text} />
              </code>
            </Line>
          );
        })}
      </div>
    </figure>
  );
}
