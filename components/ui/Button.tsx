import type { LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";

const LOOKS = {
  primary: "h-8 px-3 text-[13px] bg-accent text-on-accent enabled:hover:brightness-110",
  outline: "h-8 px-3 text-[13px] border border-edge bg-raised enabled:hover:bg-hover",
  compact:
    "h-7 px-2.5 text-xs border border-edge bg-raised enabled:hover:bg-hover aria-pressed:border-accent aria-pressed:bg-accent-soft! aria-pressed:text-accent",
  quiet: "h-8 px-2.5 text-[13px] enabled:hover:bg-hover",
  small: "h-6 px-1.5 text-xs text-muted enabled:hover:bg-hover enabled:hover:text-ink",
};

const FRAME =
  "inline-flex shrink-0 items-center justify-center gap-1.5 whitespace-nowrap rounded-md font-medium font-sans";

type Props = ComponentProps<"button"> & { look?: keyof typeof LOOKS; icon?: LucideIcon };

export function Button({ look = "outline", icon: Icon, className = "", children, ...rest }: Props): ReactNode {
  return (
    <button type="button" className={`${FRAME} disabled:opacity-40 ${LOOKS[look]} ${className}`} {...rest}>
      {Icon && <Icon aria-hidden size={look === "small" || look === "compact" ? 13 : 14} />}
      {children}
    </button>
  );
}

/** A link that looks like a button. A link is never `:enabled`, so it has a hover of its own. */
export function LinkButton({
  look = "outline",
  className = "",
  ...rest
}: ComponentProps<"a"> & Pick<Props, "look">): ReactNode {
  const hover = look === "primary" ? "hover:brightness-110" : "hover:bg-hover";
  return <a className={`${FRAME} ${LOOKS[look]} ${hover} ${className}`} {...rest} />;
}
