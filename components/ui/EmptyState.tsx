import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

type Props = { icon: LucideIcon; title: string; children: ReactNode; actions?: ReactNode };

/** A placeholder for results or an editor, which says why they are missing. */
export function EmptyState({ icon: Icon, title, children, actions }: Props): ReactNode {
  return (
    <div role="status" className="flex flex-col items-center gap-2 px-6 py-12 text-center">
      <span className="mb-1 grid size-10 place-items-center rounded-full bg-hover text-muted">
        <Icon aria-hidden size={20} />
      </span>
      <h2 className="font-semibold text-base">{title}</h2>
      <div className="wrap-anywhere flex max-w-md flex-col items-center gap-2 text-[13px] text-muted leading-5">
        {children}
      </div>
      {actions && <div className="mt-2 flex flex-wrap justify-center gap-2">{actions}</div>}
    </div>
  );
}
