import { CircleHelp, Info, type LucideIcon, ShieldAlert, ShieldCheck, Unplug } from "lucide-react";
import type { ReactNode } from "react";
import type { Verdict } from "../../lib/core/types";

interface Look {
  readonly word: string;
  readonly icon: LucideIcon;
  readonly text: string;
  readonly fill: string;
}

export const VERDICTS: Readonly<Record<Verdict | "INFO", Look>> = {
  VULNERABLE: { word: "Vulnerable", icon: ShieldAlert, text: "text-danger", fill: "bg-danger-soft" },
  BROKEN: { word: "Broken", icon: Unplug, text: "text-danger", fill: "bg-danger-soft" },
  UNKNOWN: { word: "Unknown", icon: CircleHelp, text: "text-caution", fill: "bg-caution-soft" },
  ISOLATED: { word: "Isolated", icon: ShieldCheck, text: "text-safe", fill: "bg-safe-soft" },
  INFO: { word: "Notice", icon: Info, text: "text-muted", fill: "bg-hover" },
};

export function VerdictMark({ verdict, wordClassName }: { verdict: Verdict; wordClassName?: string }): ReactNode {
  const { word, icon: Icon, text } = VERDICTS[verdict];
  return (
    <span className={`inline-flex items-center gap-1 font-medium text-xs ${text}`}>
      <Icon aria-hidden size={14} className="shrink-0" />
      <span className={wordClassName}>{word}</span>
    </span>
  );
}
