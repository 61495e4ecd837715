import { ChevronDown, TriangleAlert } from "lucide-react";
import { type KeyboardEvent, memo, type ReactNode, use, useEffect, useRef } from "react";
import type { ReportedFinding } from "../../lib/core/types";
import { shortTable } from "../../lib/core/words";
import type { FindingRow } from "../../lib/render/overview/causes";
import { furtherDetail } from "../../lib/render/overview/causes";
import { isGraveNotice } from "../../lib/render/overview/summary";
import { useActions } from "../actions";
import { Bullets } from "../ui/FieldList";
import { Prose } from "../ui/Prose";
import { useGrowing } from "../ui/useGrowing";
import { VERDICTS } from "../ui/verdicts";
import { formatCount } from "../ui/words";
import { AnswerButtons, AnswerLines } from "./Answers";
import { IsExercise } from "./exercise";
import { FindingBody } from "./FindingBody";
import { placeOf } from "./LocationLink";

export interface ListProps {
  /** The id of the finding that is open. */
  readonly selected: string | undefined;
  /** Whether the text has changed since these findings were made. */
  readonly isStale: boolean;
  readonly onSelect: (finding: ReportedFinding | null) => void;
}

/** A delay, so that the rows that the pointer only crosses aren't highlighted. */
const HOVER_MS = 150;

export function CauseList({
  causes,
  step,
  ...list
}: ListProps & { causes: readonly FindingRow[]; step: number }): ReactNode {
  const open = causes.findIndex(({ findings }) => findings.some(({ id }) => id === list.selected));
  const [shown, more] = useGrowing(causes, { step, atLeast: open + 1 });
  return (
    <ul>
      {shown.map((cause, index) => (
        <CauseRow key={cause.id} {...list} cause={cause} selected={index === open ? list.selected : undefined} />
      ))}
      {more && <li className="border-b">{more}</li>}
    </ul>
  );
}

const CauseRow = memo(function CauseRow({
  cause,
  selected,
  isStale,
  onSelect,
}: ListProps & { cause: FindingRow }): ReactNode {
  const { highlight } = useActions();
  const answers = use(IsExercise) ? undefined : cause.answers;
  const open = cause.findings.find(({ id }) => id === selected);
  const finding = open ?? cause.findings[0];
  const hover = useRef<ReturnType<typeof setTimeout>>(undefined);
  const lightUp = (): void => {
    clearTimeout(hover.current);
    if (!isStale) hover.current = setTimeout(() => highlight(finding), HOVER_MS);
  };
  const putOut = (): void => {
    clearTimeout(hover.current);
    highlight(null);
  };
  useEffect(() => () => clearTimeout(hover.current), []);

  return (
    <li data-selected={open ? "" : undefined} className="border-b">
      <button
        type="button"
        data-cause
        aria-expanded={open !== undefined}
        className="focus-inside flex w-full items-start gap-2 px-4 py-2 text-left hover:bg-chrome"
        onClick={() => onSelect(open ? null : finding)}
        onKeyDown={moveFocus}
        onPointerEnter={lightUp}
        onPointerLeave={putOut}
        onFocus={lightUp}
        onBlur={putOut}
      >
        <CauseHeading cause={cause} />
        <ChevronDown aria-hidden size={14} className={`mt-0.75 shrink-0 text-muted ${open ? "rotate-180" : ""}`} />
      </button>
      {answers && <AnswerButtons title={cause.title} answers={answers} className="pr-4 pb-2.5 pl-10" />}
      {open && (
        <div className="flex flex-col gap-3 px-4 pb-4 @lg:pl-10">
          <CauseDetail cause={cause} />
          {cause.findings.length > 1 && <FindingPicker findings={cause.findings} shown={open} onSelect={onSelect} />}
          <FindingBody
            finding={open}
            detail={cause.findings.length > 1 ? furtherDetail(cause, open) : ""}
            isStale={isStale}
          />
          {answers && <AnswerLines answers={answers} />}
        </div>
      )}
    </li>
  );
});

const WARNING = { icon: TriangleAlert, word: "Warning", text: "text-caution" };

function CauseHeading({ cause: { title, severity, findings } }: { cause: FindingRow }): ReactNode {
  const [{ verdict, rule, table, command, location }] = findings;
  const { icon: Icon, word, text } = isGraveNotice(findings[0]) ? WARNING : VERDICTS[verdict];
  const kind = verdict === "UNKNOWN" ? "Question" : rule === "lockout" ? "Lock-out" : word;
  const hasSeverity = verdict === "VULNERABLE" || verdict === "BROKEN";
  const tables = new Set(findings.map((finding) => finding.table));
  const commands = [...new Set(findings.map((finding) => finding.command ?? command))].join(", ");

  return (
    <>
      <Icon aria-hidden size={16} className={`mt-0.5 shrink-0 ${text}`} />
      <span className="wrap-anywhere min-w-0 flex-1">
        <span className={`block leading-5 ${verdict === "INFO" ? "text-[13px]" : "font-medium"}`}>
          <Prose text={title} />
        </span>{" "}
        <span className="flex flex-wrap gap-x-3 text-muted text-xs leading-5">
          <span className={`font-medium ${text}`}>{hasSeverity ? `${kind}, ${severity} severity` : kind}</span>{" "}
          {tables.size > 1 ? (
            <span>{formatCount(tables.size, "table")}</span>
          ) : (
            table !== null && (
              <code>
                {shortTable(table)} {commands}
              </code>
            )
          )}{" "}
          {location && <code>{placeOf(location)}</code>}
        </span>
      </span>
    </>
  );
}

function CauseDetail({ cause }: { cause: FindingRow }): ReactNode {
  const { findings, consequences } = cause;
  const detail = findings.length > 1 ? cause.detail : `${cause.detail} ${furtherDetail(cause, findings[0])}`;
  return (
    <div className="wrap-anywhere flex flex-col gap-1.5 text-[13px] leading-5">
      <p className="whitespace-pre-line text-muted">
        <Prose text={detail} />
      </p>
      {consequences.length > 0 && <Bullets items={consequences} />}
    </div>
  );
}

type PickerProps = Pick<ListProps, "onSelect"> & { findings: readonly ReportedFinding[]; shown: ReportedFinding };

export function FindingPicker({ findings, shown, onSelect }: PickerProps): ReactNode {
  return (
    <label className="flex items-center gap-3 border-t pt-3 font-medium text-muted text-xs">
      <span className="shrink-0 @lg:w-24">{findings.length} examples</span>
      <select
        className="h-7 min-w-0 flex-1 truncate rounded-md border border-edge bg-raised px-1.5 font-normal text-[13px] text-ink"
        value={shown.id}
        onChange={({ target }) => onSelect(findings.find(({ id }) => id === target.value) ?? shown)}
      >
        {findings.map(({ id, table, command, title }) => (
          <option key={id} value={id}>
            {table === null ? title : `${shortTable(table)} ${command ?? ""}: ${title}`}
          </option>
        ))}
      </select>
    </label>
  );
}

/** The arrow keys move from one list into the next. */
function moveFocus(event: KeyboardEvent<HTMLButtonElement>): void {
  if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
  event.preventDefault();
  const rows = [...document.querySelectorAll<HTMLElement>("[data-cause]")];
  rows[rows.indexOf(event.currentTarget) + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
}
