import type { ReactNode } from "react";

export function NumberedStep({ n, title, children }: { n: number; title: string; children: ReactNode }): ReactNode {
  return (
    <li className="flex gap-3">
      <span className="grid size-5 shrink-0 place-items-center rounded-full bg-accent-soft font-semibold text-accent text-xs">
        {n}
      </span>
      <div className="flex min-w-0 flex-1 flex-col gap-1.5">
        <h3 className="font-semibold">{title}</h3>
        {children}
      </div>
    </li>
  );
}
