import type { ReactNode } from "react";
import { NamedIds, type People } from "./NamedIds";

/** Text from the engine. Code is between backticks, and nothing else is markup. */
export function Prose({ text, people = {} }: { text: string; people?: People }): ReactNode {
  return text.split(/`([^`\n]+)`/).map((part, index) =>
    index % 2 === 0 ? (
      <NamedIds key={index} text={part} people={people} />
    ) : (
      <code key={index} className="rounded bg-hover px-0.75 text-[0.92em]">
        <NamedIds text={part} people={people} />
      </code>
    ),
  );
}
