import { useEffect, useState } from "react";
import type { Activity } from "../../lib/core/progress";
import type { Operation, RequestOf, ResultOf } from "../../lib/engine/operations";
import { messageOf } from "../../workers/protocol";
import { CheckStopped } from "../../workers/supervisor";
import { useActions } from "../actions";

export type OperationState<T> =
  | { readonly kind: "running"; readonly activity: Activity | null }
  | { readonly kind: "done"; readonly result: T }
  | { readonly kind: "failed"; readonly message: string };

const PROGRESS_MS = 120;
const WAITING = { kind: "running", activity: null } as const;

/**
 * Runs an operation on the page's engine, once for each request object. A check goes first: it stops the operation,
 * which starts again when `isReady`. `retry` does the same after a failure.
 */
export function useOperation<O extends Operation>(
  operation: O,
  request: RequestOf<O>,
  isReady: boolean,
): [OperationState<ResultOf<O>>, retry: () => void] {
  const { operate } = useActions();
  const [known, setKnown] = useState<{ request: RequestOf<O>; state: OperationState<ResultOf<O>> } | null>(null);
  const state = known?.request === request ? known.state : WAITING;
  const isDue = isReady && state.kind === "running";

  useEffect(() => {
    if (!isDue) return;
    let isWanted = true;
    let shownAt = 0;
    const show = (next: OperationState<ResultOf<O>>): void => {
      if (isWanted) setKnown({ request, state: next });
    };
    const onActivity = (activity: Activity): void => {
      if (performance.now() - shownAt < PROGRESS_MS) return;
      shownAt = performance.now();
      show({ kind: "running", activity });
    };
    operate(operation, request, { onActivity, supersede: true }).then(
      (result) => show({ kind: "done", result }),
      (error: unknown) => error instanceof CheckStopped || show({ kind: "failed", message: messageOf(error) }),
    );
    return () => {
      isWanted = false;
    };
  }, [operate, operation, request, isDue]);

  return [state, () => setKnown(null)];
}
