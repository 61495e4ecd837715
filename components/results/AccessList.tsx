import type { ReactNode } from "react";
import type { AccessSummary, TableOutline } from "../../lib/features/outline/types";
import { reportName } from "../../lib/program/intent/names";
import type { Outlined } from "../state/useOutline";
import { Bullets } from "../ui/FieldList";
import { Prose } from "../ui/Prose";

export function outlineOf(table: string, { outline, status }: Outlined): TableOutline | undefined {
  return status === "current" ? outline?.tables.find((one) => reportName(one) === table) : undefined;
}

type Props = { access: readonly AccessSummary[] | undefined; status: Outlined["status"] };

/** What each kind of caller can do, by grants and policies. */
export function AccessList({ access, status }: Props): ReactNode {
  if (status === "reading") return <p className="text-muted">Read once the check has finished…</p>;
  if (!access) return <p className="text-muted">This table's policies could not be read.</p>;
  if (access.length === 0) return <p className="text-muted">No role is known to be a caller.</p>;

  return access.map(({ extent, sentence, conditions, limits }) => (
    <div key={sentence} className={extent === "none" ? "text-muted" : ""}>
      <p>
        <Prose text={conditions.length === 1 ? `${sentence} ${conditions[0]}.` : sentence} />
        {conditions.length > 1 && " any of these holds:"}
      </p>
      {conditions.length > 1 && <Bullets items={conditions} />}
      {limits.length > 0 && (
        <p>
          <Prose text={limits.join(" ")} />
        </p>
      )}
    </div>
  ));
}
