import { Crosshair, type LucideIcon, Table2, UserRound, VenetianMask } from "lucide-react";
import { Fragment, type ReactNode } from "react";
import type { Finding, Witness } from "../../lib/core/types";
import { VERDICTS } from "../ui/verdicts";
import { pictureOf } from "./picture";

const ROLES: Readonly<Record<string, string>> = { anon: "not signed in", authenticated: "signed in" };

/** The caller, each step as an arrow, the row that the last one reaches, and the person that it leads to. */
export function AttackPicture({ finding, witness }: { finding: Finding; witness: Witness }): ReactNode {
  const { caller, footholds, preparations, reach, sample, owner } = pictureOf(finding, witness);
  const { text, fill } = VERDICTS[finding.verdict];
  const isRefused = finding.verdict === "BROKEN" || finding.rule === "lockout";
  const role = Object.hasOwn(ROLES, caller.role) ? ROLES[caller.role] : `as ${caller.role}`;

  return (
    <figure
      aria-label="The steps in a picture"
      className="flex break-inside-avoid @xl:flex-row flex-col items-center rounded-lg border bg-chrome p-3 text-xs leading-4.5"
    >
      <Node
        icon={finding.verdict === "VULNERABLE" ? VenetianMask : UserRound}
        title={caller.name ?? (caller.role === "anon" ? "a visitor" : "the caller")}
      >
        {role}
        {footholds.length > 0 && <span className="block">has a row in {footholds[0]}</span>}
      </Node>
      {preparations.map(({ verb, object }, index) => (
        <Fragment key={index}>
          <Arrow step={index + 1} label={verb} />
          <Node icon={Table2} title={object} isCode />
        </Fragment>
      ))}
      <Arrow step={preparations.length + 1} label={reach.verb} note={reach.through} tone={text} />
      <Node icon={Crosshair} title={reach.table} isCode className={`border-current! ${text} ${fill}`}>
        {isRefused
          ? "refused"
          : sample.map((value) => (
              <code key={value} className="block max-w-44 truncate text-[11px]">
                {value}
              </code>
            ))}
      </Node>
      {owner && (
        <>
          <Arrow label="tied to" note={owner.via.length > 0 ? `via ${owner.via.join(", ")}` : null} />
          <Node icon={UserRound} title={owner.name} />
        </>
      )}
    </figure>
  );
}

type NodeProps = { icon: LucideIcon; title: string; isCode?: boolean; className?: string; children?: ReactNode };

function Node({ icon: Icon, title, isCode, className = "bg-surface", children }: NodeProps): ReactNode {
  return (
    <div className={`wrap-anywhere min-w-16 rounded-md border border-edge px-2.5 py-1.5 text-center ${className}`}>
      <Icon aria-hidden size={16} className="mx-auto mb-0.5" />
      <span className={`block font-semibold ${isCode ? "font-mono" : ""}`}>{title}</span>
      {children && <span className="block text-muted">{children}</span>}
    </div>
  );
}

type ArrowProps = { step?: number; label: string; note?: string | null; tone?: string };

/** The arrow points right where there is room, and down otherwise. One with no step is a dashed line. */
function Arrow({ step, label, note, tone = "text-muted" }: ArrowProps): ReactNode {
  const isStep = step !== undefined;
  return (
    <div
      className={`grid @max-xl:h-11 @max-xl:w-full @xl:min-w-20 @xl:flex-1 @max-xl:grid-cols-[1fr_auto_1fr] @xl:grid-rows-[1fr_auto_1fr] gap-x-2 gap-y-0.5 ${tone}`}
    >
      <span className="flex @xl:items-end items-center @xl:justify-center justify-end gap-1 whitespace-nowrap @xl:px-1.5 font-medium">
        {isStep && (
          <span className="grid size-4.5 place-items-center rounded-full border border-current text-[10px] leading-none">
            {step}
          </span>
        )}{" "}
        {label}
      </span>
      <span aria-hidden className="flex @xl:flex-row flex-col items-center">
        <span className={`flex-1 border-current! @xl:border-t @max-xl:border-l ${isStep ? "" : "border-dashed"}`} />
        {isStep && (
          <span className="size-2 @max-xl:rotate-90 bg-current [clip-path:polygon(0_0,100%_50%,0_100%)] [print-color-adjust:exact]" />
        )}
      </span>
      <code className="wrap-anywhere @max-xl:self-center @xl:px-1.5 @xl:text-center text-[11px] text-muted">
        {note}
      </code>
    </div>
  );
}
