import { Check, type LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";

const ROW = "focus-inside flex w-full items-start gap-2.5 rounded-md px-2.5 py-1.5 text-left";

type Face = { icon?: LucideIcon; label: string; hint: string; isCurrent?: boolean };

export function MenuItem({ icon, label, hint, isCurrent, ...button }: ComponentProps<"button"> & Face): ReactNode {
  return (
    <button
      type="button"
      aria-current={isCurrent}
      className={`${ROW} enabled:hover:bg-hover disabled:opacity-50`}
      {...button}
    >
      <ItemFace icon={icon} label={label} hint={hint} isCurrent={isCurrent} />
    </button>
  );
}

export function MenuLink({ href, ...face }: Face & { href: string }): ReactNode {
  return (
    <a href={href} aria-current={face.isCurrent} className={`${ROW} hover:bg-hover`}>
      <ItemFace {...face} />
    </a>
  );
}

function ItemFace({ icon: Icon, label, hint, isCurrent }: Face): ReactNode {
  return (
    <>
      {Icon && <Icon aria-hidden size={15} className="mt-0.5 shrink-0 text-muted" />}
      <span className="flex-1">
        <span className="block font-medium text-[13px]">{label}</span>{" "}
        <span className="block text-muted text-xs">{hint}</span>
      </span>
      {isCurrent && <Check aria-hidden size={14} className="shrink-0 self-center text-accent" />}
    </>
  );
}
