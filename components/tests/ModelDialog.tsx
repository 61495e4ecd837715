import { Play } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { TestsRequest } from "../../lib/features/testgen/types";
import { useOperation } from "../state/useOperation";
import { Button } from "../ui/Button";
import { CodeFrame } from "../ui/CodeBlock";
import { CopyButton } from "../ui/CopyButton";
import { Dialog } from "../ui/Dialog";
import { Working } from "../ui/Working";

type Props = { request: TestsRequest; isReady: boolean; onReply: (reply: string) => void; onClose: () => void };

/** The page talks to no model, so the user carries the prompt there and the reply back. */
export function ModelDialog({ request, isReady, onReply, onClose }: Props): ReactNode {
  const [state, retry] = useOperation("testPrompts", request, isReady);
  const [reply, setReply] = useState("");
  const prompts = state.kind === "done" ? state.result.map(({ text }) => text) : [];
  const prompt = [
    ...prompts,
    ...(prompts.length > 1 ? ["Give the tests of all these tables in one JSON array."] : []),
  ].join("\n\n");
  return (
    <Dialog title="Ask a model for more cases" isWide onClose={onClose}>
      <p>
        This page sends nothing. Copy the prompt into a chat with any model, and paste its reply here. The prompt has
        definitions, policies and rules, and no rows.
      </p>
      {state.kind !== "done" ? (
        <Working title="Writing the prompt" state={state} onRetry={retry} />
      ) : prompt === "" ? (
        <p role="alert">There is no prompt, as the schema or the intent has an error.</p>
      ) : (
        <CodeFrame actions={<CopyButton text={prompt} what="the prompt" />}>{prompt}</CodeFrame>
      )}
      <textarea
        aria-label="The model's reply"
        placeholder="Paste the reply"
        rows={5}
        className="rounded-md border border-edge bg-surface px-2.5 py-1.5 font-mono text-xs"
        value={reply}
        onChange={({ target }) => setReply(target.value)}
      />
      <div className="flex flex-wrap items-center justify-between gap-2">
        <p className="text-muted">A case that contradicts the intent is marked, and can't fail the run.</p>
        <Button look="primary" icon={Play} disabled={reply.trim() === ""} onClick={() => onReply(reply)}>
          Run with these cases
        </Button>
      </div>
    </Dialog>
  );
}
