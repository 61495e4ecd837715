import { X } from "lucide-react";
import type { ReactNode } from "react";
import { COMMANDS } from "../../lib/core/types";
import { code, listed, shortTable } from "../../lib/core/words";
import type { Outlined } from "../state/useOutline";
import { Bar } from "../ui/Bar";
import { Button } from "../ui/Button";
import { FieldList, LabelledField } from "../ui/FieldList";
import { Prose } from "../ui/Prose";
import { AccessList, outlineOf } from "./AccessList";
import { LocationLink } from "./LocationLink";

const LABELS = { select: "Read", insert: "Add", update: "Change", delete: "Delete" };
const MOST_DOORS = 8;

type Props = { table: string; outlined: Outlined; onClose: () => void };

export function TableDetail({ table, outlined, onClose }: Props): ReactNode {
  const facts = outlineOf(table, outlined);
  return (
    <section aria-label="Chosen table">
      <Bar title={<code>{shortTable(table)}</code>} note="What its grants and policies allow">
        <Button look="small" icon={X} onClick={onClose}>
          All findings
        </Button>
      </Bar>
      <div className="border-b px-4 py-3 @lg:pl-10">
        <FieldList>
          {(facts ? COMMANDS : COMMANDS.slice(0, 1)).map((command) => (
            <LabelledField key={command} label={facts ? LABELS[command] : "Access"}>
              <AccessList access={facts?.access?.[command]} status={outlined.status} />
            </LabelledField>
          ))}
          {facts && facts.sideDoors.length > 0 && (
            <LabelledField label="Other ways in">
              <p>
                <Prose
                  text={`Callers can also use ${listed(facts.sideDoors.map(code), MOST_DOORS)}, which can reach this table without its policies. The verdicts take that into account.`}
                />
              </p>
            </LabelledField>
          )}
          {facts && facts.policies.length > 0 && (
            <LabelledField label="Policies">
              <ul>
                {facts.policies.map(({ name, command, location }) => (
                  <li key={name} className="flex flex-wrap items-baseline gap-x-2">
                    {name} <code className="text-muted text-xs">{command}</code>
                    {location && <LocationLink location={location} />}
                  </li>
                ))}
              </ul>
            </LabelledField>
          )}
        </FieldList>
      </div>
    </section>
  );
}
