import { type ReactNode, useEffect, useState } from "react";
import { flushSync } from "react-dom";
import { COMMANDS } from "../../lib/core/types";
import type { Checked } from "../state/checker";
import type { OpenSummary } from "../state/storage";
import { Bar } from "../ui/Bar";
import { Bullets } from "../ui/FieldList";
import { VerdictMark } from "../ui/verdicts";
import { shortTable } from "../ui/words";
import { CauseDetail, CauseHeading } from "./CauseList";
import { causesOf } from "./causes";
import { Diagnostics } from "./Diagnostics";
import { FindingBody } from "./FindingBody";
import { InputAccount } from "./InputAccount";
import { FINDING_SECTIONS } from "./Lists";
import { reportOutcome } from "./outcome";
import { gridRows } from "./rows";
import { Summary } from "./Summary";

type Props = { checked: Checked | null; account: OpenSummary | null };

/** What the browser prints in place of the playground. It is drawn only while printing, as it can be very long. */
export function PrintedReport({ checked, account }: Props): ReactNode {
  const [isPrinting, setPrinting] = useState(false);

  useEffect(() => {
    const mounted = new AbortController();
    addEventListener("beforeprint", () => flushSync(() => setPrinting(true)), { signal: mounted.signal });
    addEventListener("afterprint", () => setPrinting(false), { signal: mounted.signal });
    return () => mounted.abort();
  }, []);

  if (!isPrinting) return null;
  return (
    <article aria-label="Printed report" className="@container hidden [print-color-adjust:exact] print:block">
      <h1 className="px-4 font-semibold text-xl">Hedgerow report</h1>
      {checked ? <Contents checked={checked} account={account} /> : <p className="p-4">The check has not finished.</p>}
    </article>
  );
}

function Contents({ checked: { request, report }, account }: Props & { checked: Checked }): ReactNode {
  const causes = causesOf(report);
  const diagnostics = report.diagnostics.filter(({ severity }) => severity !== "info");
  return (
    <>
      {reportOutcome(report) === "verdicts" ? <Summary report={report} /> : <p className="p-4">Nothing was checked.</p>}
      <Diagnostics diagnostics={diagnostics} limit={diagnostics.length} />
      <table className="mx-4 my-3 w-[calc(100%-2rem)] text-left text-xs leading-6">
        <thead>
          <tr className="capitalize">
            {["table", ...COMMANDS].map((heading) => (
              <th key={heading}>{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {gridRows([], report.results).map(({ table, cells }) => (
            <tr key={table} className="border-t">
              <td className="wrap-anywhere font-mono">{shortTable(table)}</td>
              {COMMANDS.map((command) => (
                <td key={command}>{cells[command] && <VerdictMark verdict={cells[command].result.verdict} />}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {FINDING_SECTIONS.filter(({ key }) => causes[key].length > 0).map(({ key, title, note }) => (
        <section key={key}>
          <Bar title={title} note={note} />
          {causes[key].map((cause) => (
            <div key={cause.id} className="border-b px-4 py-3">
              <h3 className="mb-2 flex break-after-avoid gap-2">
                <CauseHeading cause={cause} />
              </h3>
              <div className="flex flex-col gap-3 pl-6">
                <CauseDetail cause={cause} />
                <FindingBody finding={cause.findings[0]} detail="" isStale />
              </div>
            </div>
          ))}
        </section>
      ))}
      <InputAccount request={request} account={account} report={report} />
      <Bar title="Assumptions" />
      <div className="px-4 py-3 text-[13px]">
        <Bullets items={report.assumptions} />
      </div>
    </>
  );
}
