import { Wrench } from "lucide-react";
import { memo, type ReactNode, use, useMemo } from "react";
import type { Report } from "../../lib/core/types";
import type { FindingRow } from "../../lib/render/overview/causes";
import { causesOf } from "../../lib/render/overview/causes";
import { useActions } from "../actions";
import { Bar } from "../ui/Bar";
import { Button } from "../ui/Button";
import { matches } from "../ui/SearchBox";
import { CauseList, type ListProps } from "./CauseList";
import { IsExercise } from "./exercise";

const FINDING_SECTIONS = [
  { key: "problems", title: "Problems", note: "The most harmful first", step: 20 },
  { key: "questions", title: "Questions", note: "Only you know the answers, and they go in the intent", step: 20 },
  { key: "lockouts", title: "Lock-outs", note: "The intent allows these, and the database refuses", step: 5 },
  { key: "notices", title: "Notices", note: "Risky, but outside a proof", step: 5 },
] as const;

type Props = ListProps & { report: Report; search: string };

/** A report's findings by kind. The grid's search narrows them too. */
export const Lists = memo(function Lists({ report, search, ...list }: Props): ReactNode {
  const { fix } = useActions();
  const isExercise = use(IsExercise);
  const causes = useMemo(() => causesOf(report), [report]);
  const isFound = ({ findings }: FindingRow): boolean => findings.some(({ table }) => matches(table ?? "", search));

  return FINDING_SECTIONS.map(({ key, title, note, step }) => {
    const all = causes[key];
    const found = all.filter(isFound);
    if (all.length === 0) return null;
    return (
      <section key={key} aria-label={title}>
        <Bar title={`${title} (${found.length < all.length ? `${found.length} of ` : ""}${all.length})`} note={note}>
          {key === "problems" && !isExercise && (
            <Button
              look="small"
              icon={Wrench}
              className="text-accent!"
              disabled={list.isStale}
              onClick={() => fix("all")}
            >
              Fix all
            </Button>
          )}
        </Bar>
        <CauseList causes={found} step={step} {...list} />
      </section>
    );
  });
});
