import { X } from "lucide-react";
import type { ReactNode } from "react";
import type { CellResult, Report, UnknownReason } from "../../lib/core/types";
import { shortTable } from "../../lib/core/words";
import { singleFindingRow } from "../../lib/render/overview/causes";
import type { Outlined } from "../state/useOutline";
import { Bar } from "../ui/Bar";
import { Button } from "../ui/Button";
import { CodeBlock } from "../ui/CodeBlock";
import { FieldList, LabelledField } from "../ui/FieldList";
import { Prose } from "../ui/Prose";
import { VerdictMark } from "../ui/verdicts";
import { AccessList, outlineOf } from "./AccessList";
import { CauseList, type ListProps } from "./CauseList";
import { ProofFields } from "./ProofFields";
import { findingsOn } from "./rows";

export const UNKNOWN_REASONS: Readonly<Record<UnknownReason, string>> = {
  "needs-intent": "Only you can say whether this access is meant.",
  unsupported: "It depends on something that Hedgerow can't model.",
  budget: "The search ended before it found a proof or an attack.",
  unconfirmed: "A possible attack was found, but Postgres didn't confirm it.",
  "incomplete-schema": "Part of the schema is missing or didn't load.",
};

type Props = {
  cell: CellResult;
  /** The report that the cell belongs to. Null while its check is unfinished. */
  report: Report | null;
  outlined: Outlined;
  list: ListProps;
  isChecking: boolean;
  onClose: () => void;
};

export function CellDetail({ cell, report, outlined, list, isChecking, onClose }: Props): ReactNode {
  const { table, command, verdict, intent, intent_source, reason, detail, proof } = cell;
  const causes = report ? findingsOn(report, cell).map(singleFindingRow) : [];
  const name = `${shortTable(table)} ${command}`;

  return (
    <section aria-label="Chosen cell">
      <Bar
        title={<code>{name}</code>}
        note={
          <span className="flex">
            <VerdictMark verdict={verdict} />
          </span>
        }
      >
        <Button look="small" icon={X} onClick={onClose}>
          All findings
        </Button>
      </Bar>
      <div className="border-b px-4 py-3 @lg:pl-10">
        <FieldList>
          <LabelledField label="Rule">
            <p className="text-muted">
              {intent_source === "declared"
                ? "Declared in the intent."
                : "Inferred from the schema. Declare it in the intent if it is wrong."}
            </p>
            <CodeBlock text={intent} language="intent" />
          </LabelledField>
          <LabelledField label="Policies allow">
            <AccessList access={outlineOf(table, outlined)?.access?.[command]} status={outlined.status} />
          </LabelledField>
          {reason !== null && (
            <LabelledField label="Why unknown">
              <p>
                {UNKNOWN_REASONS[reason]} <code className="whitespace-nowrap text-muted text-xs">{reason}</code>
              </p>
              {detail !== null && (
                <p className="whitespace-pre-line text-muted">
                  <Prose text={detail} />
                </p>
              )}
            </LabelledField>
          )}
          {proof && (
            <ProofFields
              proof={proof}
              assumptions={report?.assumptions ?? []}
              fileName={`${table}.${command}.smt2`}
              isChecking={isChecking}
            />
          )}
        </FieldList>
        {!report && (
          <p className="mt-3 text-muted text-xs">Findings and general assumptions come with a finished check.</p>
        )}
      </div>
      <CauseList causes={causes} step={20} {...list} />
    </section>
  );
}
