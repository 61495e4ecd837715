/** The screens for when there are no verdicts. None of them may look like good news. */

import { CircleStop, DatabaseZap, FileText, FileWarning, Play, RotateCw, ServerCrash, Table2 } from "lucide-react";
import type { ReactNode } from "react";
import type { Activity } from "../../lib/core/progress";
import { useActions } from "../actions";
import { Button } from "../ui/Button";
import { EmptyState } from "../ui/EmptyState";
import { LocationLink } from "./LocationLink";

export function NotRun(): ReactNode {
  return (
    <EmptyState icon={FileText} title="Not run" actions={<WaysIn />}>
      There is no schema yet. Drop your project's folder or zip on this page, paste its SQL, or choose an example.
    </EmptyState>
  );
}

export function NoTables({ hasErrors }: { hasErrors: boolean }): ReactNode {
  return (
    <EmptyState icon={Table2} title="No tables" actions={<WaysIn />}>
      {hasErrors
        ? "No table loaded, so nothing was checked. The errors below say why."
        : "This SQL creates no table, so nothing was checked. Policies need their CREATE TABLE statements too."}
    </EmptyState>
  );
}

/** In an exercise the intent can't be at fault, and no other schema can be opened. */
export function NothingLeft(): ReactNode {
  return (
    <EmptyState icon={Table2} title="Nothing was checked">
      The schema has lost a table or a column that the intent is about. Mend the errors, undo your edit, or start the
      lesson over.
    </EmptyState>
  );
}

function WaysIn(): ReactNode {
  const { showGuide } = useActions();
  return (
    <Button look="primary" icon={DatabaseZap} onClick={showGuide}>
      Check my app
    </Button>
  );
}

export function BadSql(): ReactNode {
  return (
    <EmptyState icon={FileWarning} title="The SQL has an error">
      Nothing was checked. Mend the first error below: the others often follow from it.
    </EmptyState>
  );
}

export function BadIntent(): ReactNode {
  const { checkWithoutIntent } = useActions();
  const action = (
    <Button look="primary" onClick={checkWithoutIntent}>
      Check without this intent
    </Button>
  );
  return (
    <EmptyState icon={FileWarning} title="The intent has an error" actions={action}>
      Nothing was checked. Mend it, or if it was written for another schema, let Hedgerow infer the rules.
    </EmptyState>
  );
}

export function Stopped({ activity }: { activity: Activity | null }): ReactNode {
  const { run } = useActions();
  const action = (
    <Button icon={Play} onClick={() => run()}>
      Check again
    </Button>
  );
  return (
    <EmptyState icon={CircleStop} title="Stopped" actions={action}>
      <p>The check didn't finish, so leaks may remain unseen.</p>
      {activity && (
        <p>
          Its last step: <code className="text-ink text-xs">{activity.label}</code>{" "}
          {activity.location && <LocationLink location={activity.location} />}
        </p>
      )}
    </EmptyState>
  );
}

export function Failed({ message }: { message: string }): ReactNode {
  const { run } = useActions();
  const action = (
    <Button look="primary" icon={RotateCw} onClick={() => run()}>
      Try again
    </Button>
  );
  return (
    <EmptyState icon={ServerCrash} title="The check failed" actions={action}>
      {message}
    </EmptyState>
  );
}
