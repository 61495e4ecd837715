import { Wrench } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { FindingRow } from "../../lib/render/overview/causes";
import { storyOf } from "../../lib/render/overview/story";
import { useActions } from "../actions";
import { FindingPicker } from "../results/CauseList";
import { FindingBody } from "../results/FindingBody";
import { Button } from "../ui/Button";
import { Disclosure } from "../ui/Disclosure";
import { Bullets, FieldList, LabelledField } from "../ui/FieldList";
import { Prose } from "../ui/Prose";
import { VERDICTS } from "../ui/verdicts";
import { formatCount } from "../ui/words";
import { CodeNotes } from "./CodeNotes";

type Props = { problem: FindingRow; isStale: boolean /** The finding that a link opens on. */; linked?: string };

/** A problem as a short story, with its SQL and rows folded beneath. */
export function ProblemCard({ problem, isStale, linked }: Props): ReactNode {
  const { fix: proveFix } = useActions();
  const { title, severity, findings, consequences, uses = [] } = problem;
  const { who, does, gets, why, fix } = storyOf(problem);
  const { icon: Icon, text, fill } = VERDICTS[findings[0].verdict];
  const isLinked = findings.some(({ id }) => id === linked);

  return (
    <article
      data-selected={isLinked ? "" : undefined}
      className="flex scroll-mt-4 flex-col gap-3 rounded-xl border @xl:p-5 p-4"
    >
      <div className="flex flex-wrap items-start justify-between gap-x-6 gap-y-2">
        <div className="min-w-0 flex-1 basis-72">
          <span
            className={`inline-flex items-center gap-1 rounded-full px-2 py-0.5 font-medium text-xs ${text} ${fill}`}
          >
            <Icon aria-hidden size={13} />
            {findings[0].verdict === "BROKEN" ? "Broken" : "Leak"}, {severity} severity
          </span>
          <h3 className="wrap-anywhere mt-1.5 font-semibold text-[15px] leading-6">
            <Prose text={title} />
          </h3>
        </div>
        <Button icon={Wrench} disabled={isStale} onClick={() => proveFix(findings[0])}>
          Fix this
        </Button>
      </div>
      <FieldList>
        <Line label="Who" text={who} />
        {does.length > 1 ? (
          <LabelledField label="What they do">
            <ol className="list-decimal pl-4 marker:text-muted">
              {does.map((step, index) => (
                <li key={index}>
                  <Prose text={step} />
                </li>
              ))}
            </ol>
          </LabelledField>
        ) : (
          <Line label="What they do" text={does[0] ?? ""} />
        )}
        <Line label="What they get" text={gets}>
          {consequences.length > 0 && (
            <Disclosure summary={`All that it opens (${consequences.length})`}>
              <Bullets items={consequences} />
            </Disclosure>
          )}
        </Line>
        <Line label="Why" text={why} />
        <Line label="The fix" text={fix}>
          {uses.length > 0 && (
            <Disclosure summary={`The app uses this access in ${formatCount(uses.length, "place")}`}>
              <CodeNotes notes={uses} />
            </Disclosure>
          )}
        </Line>
      </FieldList>
      <div className="flex flex-col gap-3 border-t pt-3 text-[13px] leading-5">
        <Disclosure summary="The SQL and the rows" startsOpen={isLinked}>
          <Evidence cause={problem} isStale={isStale} linked={linked} />
        </Disclosure>
      </div>
    </article>
  );
}

function Line({ label, text, children }: { label: string; text: string; children?: ReactNode }): ReactNode {
  if (text === "") return null;
  return (
    <LabelledField label={label}>
      <p>
        <Prose text={text} />
      </p>
      {children}
    </LabelledField>
  );
}

/** Each finding of a problem or a question, one at a time. */
export function Evidence({
  cause: { findings },
  isStale,
  linked,
}: Omit<Props, "problem"> & { cause: FindingRow }): ReactNode {
  const [chosen, setChosen] = useState(linked);
  const shown = findings.find(({ id }) => id === chosen) ?? findings[0];
  return (
    <>
      {findings.length > 1 && (
        <FindingPicker findings={findings} shown={shown} onSelect={(finding) => setChosen(finding?.id)} />
      )}
      <FindingBody finding={shown} detail={shown.detail} isStale={isStale} />
    </>
  );
}
