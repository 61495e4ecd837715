import type { ReactNode } from "react";

type Props = { title: string; count?: number; note?: ReactNode; actions?: ReactNode; children: ReactNode };

export function ReportSection({ title, count, note, actions, children }: Props): ReactNode {
  return (
    <section aria-label={title} tabIndex={-1} className="flex scroll-mt-4 flex-col gap-3 outline-none!">
      <div className="flex flex-wrap items-end justify-between gap-x-4 gap-y-2">
        <div className="min-w-0 flex-1 basis-64">
          <h2 className="font-semibold text-lg tracking-tight">
            {title} {count !== undefined && <span className="font-normal text-muted tabular-nums">{count}</span>}
          </h2>
          {note && <p className="text-[13px] text-muted leading-5">{note}</p>}
        </div>
        {actions}
      </div>
      {children}
    </section>
  );
}
