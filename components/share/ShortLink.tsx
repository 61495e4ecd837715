import { Scissors } from "lucide-react";
import { type ReactNode, useState } from "react";
import { CHAT_LINK_LENGTH, linkTo, MAX_LINK_LENGTH } from "../../lib/features/share/link";
import type { NarrowRequest } from "../../lib/features/share/narrow";
import type { Workspace } from "../../lib/features/share/workspace";
import { messageOf } from "../../workers/protocol";
import { useActions } from "../actions";
import { Button } from "../ui/Button";
import { CodeBlock } from "../ui/CodeBlock";
import { Disclosure } from "../ui/Disclosure";
import { Prose } from "../ui/Prose";
import { formatCount } from "../ui/words";
import { LinkBox } from "./LinkBox";
import { SecretGate } from "./SecretGate";

type Progress =
  | { readonly kind: "offered" | "working" }
  | { readonly kind: "failed"; readonly message: string }
  | { readonly kind: "made"; readonly workspace: Workspace; readonly link: string };

const NO_SMALLER = "No small part of the schema gave the same finding. Send the workspace file instead.";

/** A link to one finding, with only the SQL that it needs. */
export function ShortLink({ subject }: { subject: NarrowRequest }): ReactNode {
  const { operate } = useActions();
  const [progress, setProgress] = useState<Progress>({ kind: "offered" });

  async function make(): Promise<void> {
    setProgress({ kind: "working" });
    try {
      const workspace = await operate("narrow", subject);
      const link = workspace ? linkTo(location.href, workspace) : "";
      const isUsable = workspace && link.length <= MAX_LINK_LENGTH;
      setProgress(isUsable ? { kind: "made", workspace, link } : { kind: "failed", message: NO_SMALLER });
    } catch (error) {
      setProgress({ kind: "failed", message: messageOf(error) });
    }
  }

  return (
    <section aria-label="Only this finding" className="flex flex-col gap-2 border-t pt-3">
      <h3 className="font-semibold">Only this finding</h3>
      <p className="wrap-anywhere -mt-1 text-muted">
        <Prose text={subject.finding.title} />
      </p>
      {progress.kind === "made" ? (
        <SecretGate workspace={progress.workspace}>
          <LinkBox link={progress.link} what="the short link" />
          <p role="status" className="text-muted text-xs">
            {formatCount(progress.link.length, "character")}, and checked to give the same finding.
            {progress.link.length > CHAT_LINK_LENGTH && " That is still long for a chat tool."}
          </p>
          <Disclosure summary="The SQL that it holds">
            <CodeBlock text={progress.workspace.files[0]?.text ?? ""} />
          </Disclosure>
        </SecretGate>
      ) : progress.kind === "failed" ? (
        <p role="alert">{progress.message}</p>
      ) : (
        <Button icon={Scissors} className="w-44" disabled={progress.kind === "working"} onClick={make}>
          {progress.kind === "working" ? "Cutting it down…" : "Make a short link"}
        </Button>
      )}
    </section>
  );
}
