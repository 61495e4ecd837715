import { RotateCw, ServerCrash } from "lucide-react";
import { Component, type ReactNode } from "react";
import { messageOf } from "../../workers/protocol";
import { Button } from "./Button";
import { EmptyState } from "./EmptyState";

type State = { message: string | null };

/** An error boundary, so that a view that fails to load or render doesn't take the editors down. */
export class Boundary extends Component<{ children: ReactNode }, State> {
  override state: State = { message: null };

  static getDerivedStateFromError(error: unknown): State {
    return { message: messageOf(error) };
  }

  override render(): ReactNode {
    if (this.state.message === null) return this.props.children;
    const reload = (
      <Button icon={RotateCw} onClick={() => location.reload()}>
        Reload
      </Button>
    );
    return (
      <EmptyState icon={ServerCrash} title="This view failed" actions={reload}>
        {this.state.message}
      </EmptyState>
    );
  }
}
