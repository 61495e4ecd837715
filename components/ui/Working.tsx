import { LoaderCircle, RotateCw, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { OperationState } from "../state/useOperation";
import { Button } from "./Button";
import { EmptyState } from "./EmptyState";

type Props = { title: string; state: Exclude<OperationState<unknown>, { kind: "done" }>; onRetry: () => void };

/** A placeholder for the result of an operation that is running or has failed. */
export function Working({ title, state, onRetry }: Props): ReactNode {
  if (state.kind === "failed") {
    const retry = (
      <Button icon={RotateCw} onClick={onRetry}>
        Try again
      </Button>
    );
    return (
      <EmptyState icon={TriangleAlert} title="That didn't finish" actions={retry}>
        {state.message}
      </EmptyState>
    );
  }
  return (
    <div className="flex flex-col items-center gap-2 px-6 py-12 text-center">
      <LoaderCircle aria-hidden size={20} className="text-accent motion-safe:animate-spin" />
      <p role="status" className="font-semibold text-base">
        {title}
      </p>
      <p className="w-full truncate text-[13px] text-muted">{state.activity?.label ?? "Getting ready"}</p>
    </div>
  );
}
