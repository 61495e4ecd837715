import type { ReactNode } from "react";
import { Prose } from "./Prose";

/** Labelled parts, with the labels beside them where there is room and above them where there is not. */
export function FieldList({ children }: { children: ReactNode }): ReactNode {
  return <dl className="flex flex-col gap-2.5 text-[13px] leading-5">{children}</dl>;
}

type FieldProps = { label: string; className?: string; children: ReactNode };

export function LabelledField({ label, className = "", children }: FieldProps): ReactNode {
  return (
    <div className={`grid @lg:grid-cols-[6rem_minmax(0,1fr)] grid-cols-1 gap-x-3 gap-y-1 ${className}`}>
      <dt className="font-medium text-muted text-xs leading-5">{label}</dt>
      <dd className="wrap-anywhere flex min-w-0 flex-col gap-1.5">{children}</dd>
    </div>
  );
}

export function Bullets({ items }: { items: readonly string[] }): ReactNode {
  return (
    <ul className="list-disc pl-4 marker:text-faint">
      {[...new Set(items)].map((item) => (
        <li key={item}>
          <Prose text={item} />
        </li>
      ))}
    </ul>
  );
}
