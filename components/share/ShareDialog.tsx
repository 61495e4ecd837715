import { type ReactNode, useMemo, useState } from "react";
import type { Finding, Report } from "../../lib/core/types";
import { CHAT_LINK_LENGTH, linkTo, MAX_EXPANDED_BYTES, MAX_LINK_LENGTH } from "../../lib/features/share/link";
import { type Workspace, writeWorkspace } from "../../lib/features/share/workspace";
import { toRequest } from "../state/workspace";
import { Dialog } from "../ui/Dialog";
import { formatCount } from "../ui/words";
import { LinkBox } from "./LinkBox";
import { SaveWorkspace } from "./SaveWorkspace";
import { SecretGate } from "./SecretGate";
import type { OptionalPart } from "./SharedParts";
import { SharedParts, sharedPart } from "./SharedParts";
import { ShortLink } from "./ShortLink";

type Props = { workspace: Workspace; report: Report | null; finding: Finding | undefined; onClose: () => void };

export function ShareDialog({ workspace, report, finding, onClose }: Props): ReactNode {
  const [leftOut, setLeftOut] = useState<readonly OptionalPart[]>(["sources"]);
  const shared = useMemo(
    () => ({ ...sharedPart(workspace, leftOut), finding: finding?.id }),
    [workspace, leftOut, finding],
  );
  const link = useMemo(() => {
    if (new Blob([writeWorkspace(shared)]).size > MAX_EXPANDED_BYTES) return null;
    const address = linkTo(location.href, shared);
    return address.length <= MAX_LINK_LENGTH ? address : null;
  }, [shared]);
  const isLong = link === null || link.length > CHAT_LINK_LENGTH;

  return (
    <Dialog title="Share" onClose={onClose}>
      <p className="text-muted">
        <b className="font-medium text-ink">The link contains your schema</b>, and anyone who has it can read all of
        this. Nothing is uploaded.{finding && " It opens on the selected finding."}
      </p>
      <SharedParts workspace={workspace} leftOut={leftOut} onChange={setLeftOut} />
      <SecretGate key={leftOut.join()} workspace={shared} isInEditor>
        {link !== null && <LinkBox link={link} what="the link" />}
        {isLong && (
          <p className="rounded-md bg-caution-soft px-3 py-2">
            {link === null
              ? "This workspace is too large for a link."
              : `At ${formatCount(link.length, "character")}, this link is too long for most chat tools.`}{" "}
            Send a workspace file, or {finding && report ? "only the finding" : "select a finding to send only that"}.
          </p>
        )}
        <div className="flex flex-wrap items-center justify-between gap-2">
          <p className="text-muted">A file holds the same, at any size.</p>
          <SaveWorkspace workspace={shared} />
        </div>
      </SecretGate>
      {isLong && finding && report && (
        <ShortLink subject={{ request: toRequest(workspace), finding, platform: report.platform }} />
      )}
    </Dialog>
  );
}
