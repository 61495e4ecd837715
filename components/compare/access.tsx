import { CircleHelp, CircleMinus, CirclePlus, Equal, type LucideIcon, Shuffle } from "lucide-react";
import type { ReactNode } from "react";
import { ACCESS_MEANINGS } from "../../lib/features/diff/outcome";
import type { Access } from "../../lib/verify/compare/types";

export const ACCESS: Readonly<Record<Access, { word: string; icon: LucideIcon; text: string; fill: string }>> = {
  wider: { word: "Wider", icon: CirclePlus, text: "text-danger", fill: "bg-danger-soft" },
  both: { word: "Both", icon: Shuffle, text: "text-danger", fill: "bg-danger-soft" },
  unknown: { word: "Unknown", icon: CircleHelp, text: "text-caution", fill: "bg-caution-soft" },
  narrower: { word: "Narrower", icon: CircleMinus, text: "text-accent", fill: "bg-accent-soft" },
  same: { word: "Same", icon: Equal, text: "text-safe", fill: "bg-safe-soft" },
};

export function AccessMark({ access }: { access: Access }): ReactNode {
  const { word, icon: Icon, text } = ACCESS[access];
  return (
    <span
      title={`${word}: ${ACCESS_MEANINGS[access]}`}
      className={`flex items-center gap-x-1 font-medium text-xs ${text}`}
    >
      <Icon aria-hidden size={14} className="@max-lg:hidden shrink-0" />
      {word}
    </span>
  );
}
