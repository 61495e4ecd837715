import type { ReactNode } from "react";
import type { Location } from "../../lib/core/types";
import { isCodeFile } from "../../lib/schema/input/app-sources";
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
  // No editor shows the app's code.
  if (isCodeFile(location.file))
    return (
      <code title={location.file} className="text-muted text-xs">
        {placeOf(location)}
      </code>
    );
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
