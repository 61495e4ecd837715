import { Braces, Download, FileCheck2, FileText, Printer, ShieldAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Report } from "../../lib/core/types";
import type { Workspace } from "../../lib/features/share/workspace";
import { renderMarkdown } from "../../lib/render/markdown";
import { renderSarif } from "../../lib/render/sarif";
import { intentFileOf, isBlank } from "../state/workspace";
import { download } from "../ui/download";
import { MenuItem } from "../ui/MenuItem";
import { Popover } from "../ui/Popover";
import { shortFile } from "../ui/words";

const FORMATS = [
  [
    FileText,
    "Markdown",
    "Every finding, for an issue or a document",
    "md",
    (report: Report) => renderMarkdown(report, { maxBytes: Infinity }),
  ],
  [
    Braces,
    "JSON",
    "The whole report, as the CLI gives it",
    "json",
    (report: Report) => `${JSON.stringify(report, null, 2)}\n`,
  ],
  [ShieldAlert, "SARIF", "For code scanning", "sarif", (report: Report) => renderSarif(report)],
] as const;

/** `report` is null unless it is for the current text. */
export function ExportMenu({ report, workspace }: { report: Report | null; workspace: Workspace }): ReactNode {
  return (
    <Popover label="Export" icon={Download} width={300}>
      {(close) => {
        const closing = (work: () => void) => (): void => {
          close();
          work();
        };
        return (
          <>
            {!report && <p className="px-2.5 py-1.5 text-muted text-xs">A report needs a finished check.</p>}
            {FORMATS.map(([icon, label, hint, extension, render]) => (
              <MenuItem
                key={label}
                icon={icon}
                label={label}
                hint={hint}
                disabled={!report}
                onClick={closing(() => report && download(render(report), `hedgerow-report.${extension}`))}
              />
            ))}
            <MenuItem
              icon={Printer}
              label="Print"
              hint="Every finding, on paper or as a PDF"
              disabled={!report}
              onClick={closing(() => print())}
            />
            <hr className="my-1" />
            <MenuItem
              icon={FileCheck2}
              label="Intent file"
              hint="With your answers, for your repository"
              disabled={isBlank(workspace.intent)}
              onClick={closing(() => download(workspace.intent ?? "", shortFile(intentFileOf(workspace))))}
            />
          </>
        );
      }}
    </Popover>
  );
}
