import type { ReactNode } from "react";
import type { CodeNote } from "../../lib/core/types";
import { placeOf } from "../results/LocationLink";
import { Prose } from "../ui/Prose";
import { useGrowing } from "../ui/useGrowing";

/** Places in the app's code, each with a sentence. */
export function CodeNotes({ notes }: { notes: readonly CodeNote[] }): ReactNode {
  const [shown, more] = useGrowing(notes, { step: 8 });
  return (
    <ul className="wrap-anywhere">
      {shown.map(({ location, detail }, index) => (
        <li key={index}>
          <code className="text-muted text-xs" title={location.file}>
            {placeOf(location)}
          </code>{" "}
          <Prose text={detail} />
        </li>
      ))}
      {more && <li className="-mx-4">{more}</li>}
    </ul>
  );
}
