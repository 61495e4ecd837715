import { Check, EyeOff, type LucideIcon, Minus, X } from "lucide-react";
import type { ReactNode } from "react";
import type { Fate, GateResult, RowAccount } from "../../../lib/diagnose/explain/types";
import { LocationLink } from "../../results/LocationLink";
import { CellValue, RowTable } from "../../results/RowTable";
import { DisclosureRow } from "../../ui/DisclosureRow";
import { Bullets } from "../../ui/FieldList";
import type { People } from "../../ui/NamedIds";
import { Prose } from "../../ui/Prose";
import { MarkedClause, TruthMark } from "./MarkedClause";

const FATES: Readonly<Record<Fate, readonly [word: string, icon: LucideIcon, tone: string]>> = {
  allowed: ["Allowed", Check, "text-safe"],
  hidden: ["Hidden", EyeOff, "text-caution"],
  refused: ["Refused", X, "text-danger"],
  failed: ["Error", X, "text-danger"],
  dropped: ["Dropped", Minus, "text-muted"],
  unreached: ["Unreached", Minus, "text-muted"],
};
const PREVIEWED_COLUMNS = 5;

/** What happened to one row, and on demand each policy that applied to it. */
export function RowStory({
  row,
  people,
  startsOpen,
}: {
  row: RowAccount;
  people: People;
  startsOpen: boolean;
}): ReactNode {
  const { before, after, fate, sentence, notes, gates } = row;
  const [word, Icon, tone] = FATES[fate];
  return (
    <li className="border-t">
      <DisclosureRow
        arrow="leading"
        className="items-center gap-1.5 py-1 hover:bg-chrome"
        startsOpen={startsOpen}
        summary={
          <>
            <span className={`flex w-20 shrink-0 items-center gap-1 font-medium text-xs ${tone}`}>
              <Icon aria-hidden size={13} className="shrink-0" />
              {word}
            </span>{" "}
            <code className="min-w-0 truncate text-xs">
              {Object.entries(before ?? after ?? {})
                .slice(0, PREVIEWED_COLUMNS)
                .map(([column, value]) => (
                  <span key={column} className="mr-2">
                    <span className="text-muted">{column}</span> <CellValue value={value} people={people} />{" "}
                  </span>
                ))}
            </code>
          </>
        }
      >
        <div className="flex flex-col gap-2 pb-3 pl-5">
          <p className="wrap-anywhere">
            <Prose text={sentence} people={people} />
          </p>
          {before && after && (
            <RowTable
              caption="As the policies saw it, before and after"
              rows={[{ row: before }, { row: after }]}
              people={people}
            />
          )}
          {notes.length > 0 && <Bullets items={notes} />}
          {gates.map((gate) => (
            <Gate key={`${gate.command} ${gate.version} ${gate.onFailure}`} gate={gate} people={people} />
          ))}
        </div>
      </DisclosureRow>
    </li>
  );
}

function Gate({
  gate: { question, because, verdict, policies, command },
  people,
}: {
  gate: GateResult;
  people: People;
}): ReactNode {
  return (
    <div className="flex flex-col gap-1.5">
      <p>
        <span className="font-medium">
          {question} {{ pass: "Yes.", fail: "No.", error: "It raised an error." }[verdict]}
        </span>{" "}
        {because && (
          <span className="text-muted">
            It is asked because <Prose text={because} />.
          </span>
        )}
      </p>
      {policies.length === 0 && (
        <p className="text-muted">
          No policy for {command.toUpperCase()} applies to this role, and that denies every row.
        </p>
      )}
      {policies.map(({ name, permissive, keyword, text, location, result }) => (
        <div key={`${name} ${keyword}`} className="flex flex-col gap-1">
          <p className="wrap-anywhere flex flex-wrap items-center gap-x-2 text-xs leading-5">
            <TruthMark truth={result.truth} />
            <span className="font-medium">{name}</span>
            <span className="text-muted">
              {keyword}
              {!permissive && ", restrictive"}
            </span>
            {location && <LocationLink location={location} />}
          </p>
          <MarkedClause text={text} result={result} people={people} />
        </div>
      ))}
    </div>
  );
}
