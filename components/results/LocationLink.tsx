import type { ReactNode } from "react";
import type { Location } from "../../lib/core/types";
import { useActions } from "../actions";
import { shortFile } from "../ui/words";

const LONGEST_NAME = 28;

/** Long names keep their start, because a generated migration's name is a timestamp followed by a uuid. */
export function placeOf({ file, line }: Location): string {
  const name = shortFile(file);
  return `${name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 4)}…` : name}:${line}`;
}

export function LocationLink({ location }: { location: Location }): ReactNode {
  const { goTo } = useActions();
  return (
    <button
      type="button"
      title={location.file}
      className="whitespace-nowrap rounded-sm font-mono text-accent text-xs hover:underline"
      onClick={() => goTo(location)}
    >
      {placeOf(location)}
    </button>
  );
}
