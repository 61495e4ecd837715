import type { ReactNode } from "react";
import type { Witness } from "../../lib/core/types";

export type People = Witness["people"];

const UUID = /([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/i;

export function isUuid(text: string): boolean {
  return UUID.exec(text)?.[0] === text;
}

export function personName(id: string, people: People): string | undefined {
  return Object.hasOwn(people, id) ? people[id] : undefined;
}

export function NameTag({ id, name }: { id: string; name: string }): ReactNode {
  return (
    <span title={id} className="whitespace-nowrap rounded bg-accent-soft px-1 text-accent">
      {name}
    </span>
  );
}

/** Text in which each known uuid is shown by its name. Shorter ids could be part of anything, so they stay. */
export function NamedIds({ text, people }: { text: string; people: People }): ReactNode {
  return text.split(UUID).map((part, index) => {
    const name = index % 2 === 1 ? personName(part, people) : undefined;
    return name === undefined ? part : <NameTag key={index} id={part} name={name} />;
  });
}
