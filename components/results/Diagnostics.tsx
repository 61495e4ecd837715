import { CircleX, Info, TriangleAlert } from "lucide-react";
import { type ReactNode, use } from "react";
import type { Diagnostic } from "../../lib/core/types";
import { useActions } from "../actions";
import { Bar } from "../ui/Bar";
import { Prose } from "../ui/Prose";
import { useGrowing } from "../ui/useGrowing";
import { IsExercise } from "./exercise";
import { placeOf } from "./LocationLink";

const SEVERITIES = {
  error: { rank: 0, word: "Error", icon: CircleX, text: "text-danger" },
  warning: { rank: 1, word: "Warning", icon: TriangleAlert, text: "text-caution" },
  info: { rank: 2, word: "Note", icon: Info, text: "text-muted" },
};

/** A warning about the whole schema sums up the failed statements, so it goes before them. */
function rankOf({ severity, source, location }: Diagnostic): number {
  return severity === "warning" && source === "sql" && !location ? -1 : SEVERITIES[severity].rank;
}

/** `limit` is how many are listed until the user asks for the rest. */
export function Diagnostics({ diagnostics, limit }: { diagnostics: readonly Diagnostic[]; limit: number }): ReactNode {
  const isExercise = use(IsExercise);
  // Lessons hide the whole-schema warning, whose advice is for real projects.
  const sorted = diagnostics.filter((one) => !isExercise || rankOf(one) >= 0).sort((a, b) => rankOf(a) - rankOf(b));
  const [shown, more] = useGrowing(sorted, { step: limit });
  if (sorted.length === 0) return null;

  return (
    <section aria-label="Errors and warnings">
      <Bar title={`Errors and warnings (${sorted.length})`}>{more}</Bar>
      <ul>
        {shown.map((diagnostic, index) => (
          <li key={index} className="border-b">
            <Row diagnostic={diagnostic} />
          </li>
        ))}
      </ul>
    </section>
  );
}

const ROW = "flex w-full items-start gap-2 px-4 py-1.5 text-left text-[13px] leading-5";

function Row({ diagnostic: { severity, message, location } }: { diagnostic: Diagnostic }): ReactNode {
  const { goTo } = useActions();
  const { word, icon: Icon, text } = SEVERITIES[severity];
  const content = (
    <>
      <Icon aria-hidden size={14} className={`mt-0.75 shrink-0 ${text}`} />
      <span className="flex min-w-0 flex-1 @max-lg:flex-col justify-between gap-x-3">
        <span className="wrap-anywhere whitespace-pre-line">
          <span className={`font-medium ${text}`}>{word}</span> <Prose text={message} />
        </span>
        {location && <span className="shrink-0 font-mono text-muted text-xs leading-5">{placeOf(location)}</span>}
      </span>
    </>
  );
  if (!location) return <div className={ROW}>{content}</div>;
  return (
    <button type="button" className={`${ROW} focus-inside hover:bg-hover`} onClick={() => goTo(location)}>
      {content}
    </button>
  );
}
