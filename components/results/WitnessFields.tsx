import type { ReactNode } from "react";
import type { Witness } from "../../lib/core/types";
import { shortTable } from "../../lib/core/words";
import { CodeBlock, Highlighted } from "../ui/CodeBlock";
import { CopyButton } from "../ui/CopyButton";
import { LabelledField } from "../ui/FieldList";
import { NamedIds } from "../ui/NamedIds";
import { Prose } from "../ui/Prose";
import { RowTable } from "./RowTable";

/** The replay as a story: the rows, the caller, what they send, and what comes back. */
export function WitnessFields({ witness, isAttack }: { witness: Witness; isAttack: boolean }): ReactNode {
  const { seed, steps, returned, effect, precondition, people } = witness;
  const tables = [...new Set(seed.map(({ table }) => table))];

  return (
    <>
      <LabelledField label="Rows before">
        {tables.length === 0 && <p className="text-muted">None are needed.</p>}
        <div className="flex flex-wrap gap-x-3 gap-y-1.5 empty:hidden">
          {tables.map((table) => (
            <RowTable
              key={table}
              caption={shortTable(table)}
              rows={seed.filter((row) => row.table === table)}
              people={people}
            />
          ))}
        </div>
      </LabelledField>
      <LabelledField label="Caller">
        <Caller witness={witness} />
      </LabelledField>
      <LabelledField label={isAttack ? "Attack" : "Steps"}>
        <ol className="flex flex-col gap-2">
          {steps.map(({ description, query }, index) => (
            <li key={index} className="flex flex-col gap-1">
              <p>
                <span className="mr-1.5 font-semibold text-muted tabular-nums">{index + 1}.</span>
                <Prose text={description} people={people} />
              </p>
              <CodeBlock
                text={query}
                people={people}
                actions={<CopyButton text={query} what={`step ${index + 1}`} />}
              />
            </li>
          ))}
        </ol>
      </LabelledField>
      <LabelledField label="Postgres said">
        <p>
          <code className="mr-2 rounded bg-hover px-1.5 py-0.5 font-medium text-xs">{returned.status}</code>
          <Prose text={effect} people={people} />
        </p>
        {returned.rows.length > 0 && <RowTable rows={returned.rows.map((row) => ({ row }))} people={people} />}
      </LabelledField>
      {precondition !== null && (
        <LabelledField label="Works when">
          <code className="text-xs leading-5">
            <Highlighted text={precondition} people={people} />
          </code>
        </LabelledField>
      )}
    </>
  );
}

function Caller({ witness: { session, people } }: { witness: Witness }): ReactNode {
  const claims = Object.entries(session.claims ?? {}).filter(
    ([key, value]) => key !== "role" || value !== session.role,
  );
  const facts = [
    ["role", session.role],
    ...claims.map(([key, value]) => [`jwt.${key}`, typeof value === "string" ? value : JSON.stringify(value)] as const),
    ...Object.entries(session.settings ?? {}),
  ] as const;

  return (
    <ul className="flex flex-wrap gap-x-4 font-mono text-xs leading-5">
      {facts.map(([key, value]) => (
        <li key={key}>
          <span className="text-muted">{key}</span> <NamedIds text={value === "" ? "''" : value} people={people} />
        </li>
      ))}
    </ul>
  );
}
