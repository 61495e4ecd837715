import type { ReactNode } from "react";
import { shortTable } from "../../lib/core/words";
import type { Change } from "../../lib/verify/compare/types";
import { LocationLink } from "../results/LocationLink";
import { WitnessFields } from "../results/WitnessFields";
import { Bar } from "../ui/Bar";
import { CodeBlock } from "../ui/CodeBlock";
import { CopyButton } from "../ui/CopyButton";
import { Disclosure } from "../ui/Disclosure";
import { DisclosureRow } from "../ui/DisclosureRow";
import { FieldList, LabelledField } from "../ui/FieldList";
import { Prose } from "../ui/Prose";
import { useGrowing } from "../ui/useGrowing";
import { ACCESS } from "./access";

export function ChangeList({ title, changes }: { title: string; changes: readonly Change[] }): ReactNode {
  const [shown, more] = useGrowing(changes, { step: 20 });
  if (changes.length === 0) return null;
  return (
    <section aria-label={title}>
      <Bar title={`${title} (${changes.length})`} note="Each was replayed on both schemas" />
      <ul>
        {shown.map((change) => (
          <ChangeRow key={`${change.title} ${change.table} ${change.command} ${change.route}`} change={change} />
        ))}
        {more && <li className="border-b">{more}</li>}
      </ul>
    </section>
  );
}

function ChangeRow({ change }: { change: Change }): ReactNode {
  const { direction, title, table, command, route, policy, location, witness, refusal, reproduction } = change;
  const { icon: Icon, text } = ACCESS[direction];
  const isGain = direction === "wider";
  return (
    <li className="border-b">
      <DisclosureRow
        arrow="down"
        className="items-start gap-2 px-4 py-2 hover:bg-chrome"
        summary={
          <>
            <Icon aria-hidden size={16} className={`mt-0.5 shrink-0 ${text}`} />
            <span className="wrap-anywhere min-w-0 flex-1 leading-5">
              <span className="block font-medium">
                <Prose text={title} />
              </span>{" "}
              <code className="text-muted text-xs">
                {shortTable(table)} {command}
              </code>
            </span>
          </>
        }
      >
        <div className="px-4 pb-4 @lg:pl-10">
          <FieldList>
            <LabelledField label="Through">
              <p>
                {route}
                {policy !== null && `, by the policy “${policy}”`}{" "}
                {isGain && location && <LocationLink location={location} />}
              </p>
            </LabelledField>
            <WitnessFields witness={witness} isAttack={false} />
            <LabelledField label={isGain ? "The baseline" : "Now"}>
              <p>
                <Prose text={refusal} people={witness.people} />
              </p>
            </LabelledField>
            <LabelledField label="Try it yourself">
              <Disclosure
                summary="As a SQL script that rolls back"
                actions={<CopyButton text={reproduction.allowed} what="the example" />}
              >
                <CodeBlock text={reproduction.allowed} />
              </Disclosure>
            </LabelledField>
          </FieldList>
        </div>
      </DisclosureRow>
    </li>
  );
}
