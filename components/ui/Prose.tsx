import type { ReactNode } from "react";
import { Named, type People } from "./Named";

/** Text from the engine. Code is between backticks, and nothing else is markup. */
export function Prose({ text, people = {} }: { text: string; people?: People }): ReactNode {
  return text.split(/`([^`\n]+)`/).map((part, index) =>
    index % 2 === 0 ? (
      <Named key={index} text={part} people={people} />
    ) : (
      <code key={index} className="rounded bg-hover px-0.75 text-[0.92em]">
        <Named text={part} people={people} />
      </code>
    ),
  );
}
