import { Crosshair } from "lucide-react";
import type { ReactNode } from "react";
import type { WitnessRow } from "../../lib/core/types";
import { isUuid, NamedIds, NameTag, type People, personName } from "../ui/NamedIds";
import { focusableIfScrolling } from "../ui/scrolling";

const NUMBER = /^-?\d+(\.\d+)?$/;

type Props = {
  caption?: string;
  rows: readonly { readonly row: WitnessRow; readonly target?: boolean }[];
  people: People;
};

export function RowTable({ caption, rows, people }: Props): ReactNode {
  const columns = [...new Set(rows.flatMap(({ row }) => Object.keys(row)))];
  const hasTarget = rows.some(({ target }) => target);
  const valueIn = (row: WitnessRow, column: string): string | null | undefined =>
    Object.hasOwn(row, column) ? row[column] : undefined;
  const align = (column: string): string =>
    rows.some(({ row }) => NUMBER.test(valueIn(row, column) ?? "")) ? "text-right tabular-nums" : "text-left";

  return (
    <figure className="min-w-0 max-w-full font-mono text-xs leading-5">
      {caption && <figcaption className="font-medium">{caption}</figcaption>}
      <div ref={focusableIfScrolling} className="w-fit max-w-full overflow-x-auto rounded-md border">
        <table aria-label={caption} className="whitespace-pre print:whitespace-pre-wrap">
          <thead className="bg-chrome text-muted">
            <tr>
              {hasTarget && <td />}
              {columns.map((column) => (
                <th key={column} className={`px-2 py-px font-normal ${align(column)}`}>
                  {column}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map(({ row, target }, index) => (
              <tr key={index} className={`border-t ${target ? "font-medium" : ""}`}>
                {hasTarget && <td className="pl-2">{target && <TargetMark />}</td>}
                {columns.map((column) => (
                  <td key={column} className={`px-2 py-0.5 ${align(column)}`}>
                    <CellValue value={valueIn(row, column)} people={people} />
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </figure>
  );
}

function TargetMark(): ReactNode {
  return (
    <span className="flex w-max items-center gap-1 rounded bg-ink px-1.5 font-medium font-sans text-[11px] text-surface leading-4">
      <Crosshair aria-hidden size={11} className="shrink-0" />
      target
    </span>
  );
}

export function CellValue({ value, people }: { value: string | null | undefined; people: People }): ReactNode {
  if (value === undefined) return <Absent>default</Absent>;
  if (value === null) return <Absent>NULL</Absent>;
  if (value === "") return <Absent>empty</Absent>;
  const name = personName(value, people);
  if (name !== undefined) return <NameTag id={value} name={name} />;
  if (isUuid(value)) return <span title={value}>{`${value.slice(0, 4)}…${value.slice(-4)}`}</span>;
  return <NamedIds text={value} people={people} />;
}

function Absent({ children }: { children: string }): ReactNode {
  return <i className="rounded border border-edge border-dashed px-1 font-sans text-[11px] text-muted">{children}</i>;
}
