import { GitCompareArrows, History, Pin, PinOff } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import type { Workspace } from "../../lib/features/share/workspace";
import { useActions } from "../actions";
import { type CheckState, isChecking } from "../state/checker";
import { useOperation } from "../state/useOperation";
import { hasSql, sameSchema } from "../state/workspace";
import { Bar } from "../ui/Bar";
import { Button } from "../ui/Button";
import { EmptyState } from "../ui/EmptyState";
import { Working } from "../ui/Working";
import type { ViewProps } from "../views";
import { ComparisonResult } from "./ComparisonResult";

type Baseline = NonNullable<Workspace["baseline"]>;

/** Who gains or loses access between a pinned state of the schema and the editor. */
export function CompareView({ work: { workspace }, check, isShown }: ViewProps): ReactNode {
  const { apply } = useActions();
  const { baseline } = workspace;
  const pin = (): void =>
    apply("Pinned the schema as the baseline.", ({ files, appended }) => ({ baseline: { files, appended } }));

  if (!baseline) {
    const action = (
      <Button look="primary" icon={Pin} disabled={!hasSql(workspace)} onClick={pin}>
        Pin this schema
      </Button>
    );
    return (
      <EmptyState icon={GitCompareArrows} title="See who gains or loses access" actions={action}>
        Pin the schema as it is now, then edit it or paste a newer one over it. No intent is needed.
      </EmptyState>
    );
  }
  const isUnchanged = sameSchema({ ...check.request, ...sourcesIn(baseline) }, check.request);
  return (
    <>
      <Bar title="Against the baseline">
        <Button look="small" icon={Pin} disabled={isUnchanged} onClick={pin}>
          Pin again
        </Button>
        <Button
          look="small"
          icon={History}
          disabled={isUnchanged}
          onClick={() => apply("Went back to the baseline.", () => sourcesIn(baseline))}
        >
          Go back
        </Button>
        <Button
          look="small"
          icon={PinOff}
          aria-label="Unpin"
          onClick={() => apply("Unpinned the baseline.", () => ({ baseline: undefined }))}
        />
      </Bar>
      {isUnchanged || !hasSql(workspace) ? (
        <EmptyState icon={Pin} title="Nothing to compare yet">
          Edit the schema, apply a fix or paste a newer version. What that changes will show here.
        </EmptyState>
      ) : (
        <Compared baseline={baseline} check={check} isShown={isShown} />
      )}
    </>
  );
}

/** Always sets `appended`, so that the editor's appended files are replaced even if the baseline has none. */
function sourcesIn({ files, appended }: Baseline): Baseline {
  return { files, appended };
}

function Compared({
  baseline,
  check: { request, phase },
  isShown,
}: {
  baseline: Baseline;
  check: CheckState;
  isShown: boolean;
}): ReactNode {
  const asked = useMemo(() => ({ old: { ...request, ...sourcesIn(baseline) }, new: request }), [request, baseline]);
  const [state, retry] = useOperation("diff", asked, isShown && !isChecking({ phase }));
  return state.kind === "done" ? (
    <ComparisonResult report={state.result} />
  ) : (
    <Working title="Comparing" state={state} onRetry={retry} />
  );
}
