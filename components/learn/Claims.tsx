import { type ReactNode, useState } from "react";
import type { Claim, LessonStatement } from "../../lib/teach/learn/types";
import { Prose } from "../ui/Prose";
import { Sample } from "./Sample";

type Props = { claims: readonly Claim[]; onTry?: (attempt: LessonStatement) => void };

/** Each paragraph, with the statements that show it a click away. */
export function Claims({ claims, onTry }: Props): ReactNode {
  return claims.map((claim) => <Paragraph key={claim.says} claim={claim} onTry={onTry} />);
}

function Paragraph({ claim: { says, shownBy }, onTry }: Pick<Props, "onTry"> & { claim: Claim }): ReactNode {
  const [isShown, setShown] = useState(false);
  return (
    <div className="flex flex-col gap-2">
      <p>
        <Prose text={says} />{" "}
        <button
          type="button"
          aria-expanded={isShown}
          className="whitespace-nowrap rounded-sm font-medium text-accent text-xs hover:underline"
          onClick={() => setShown(!isShown)}
        >
          {isShown ? "Hide" : "Show me"}
        </button>
      </p>
      {isShown && shownBy.map((trial, index) => <Sample key={index} attempt={trial} onTry={onTry} />)}
    </div>
  );
}
