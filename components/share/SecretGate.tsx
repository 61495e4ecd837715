import { KeyRound } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import { findSecrets } from "../../lib/features/share/secrets";
import type { Workspace } from "../../lib/features/share/workspace";
import { LocationLink, placeOf } from "../results/LocationLink";
import { intentFileOf, sourcesOf } from "../state/workspace";
import { Button } from "../ui/Button";
import { formatCount } from "../ui/words";

const MOST_LISTED = 4;

type Props = { workspace: Workspace; isInEditor?: boolean; children: ReactNode };

/** Hides the sharing controls until the user has seen the parts of the workspace that look like keys. */
export function SecretGate({ workspace, isInEditor, children }: Props): ReactNode {
  const [isAccepted, setAccepted] = useState(false);
  const [editable, others] = useMemo(() => {
    const { intent = "", console, baseline, sources = [], sharesSources } = workspace;
    return [
      findSecrets([...sourcesOf(workspace), { name: intentFileOf(workspace), text: intent }]),
      findSecrets([
        { name: "console", text: JSON.stringify(console ?? "").replaceAll('\\"', '"') },
        ...(sharesSources ? sources : []),
        ...(baseline ? sourcesOf(baseline) : []).map(({ name, text }) => ({ name: `baseline ${name}`, text })),
      ]),
    ];
  }, [workspace]);
  const secrets = [...editable, ...others];
  if (secrets.length === 0 || isAccepted) return children;

  return (
    <div role="alert" className="flex flex-col items-start gap-2 rounded-md bg-caution-soft p-3">
      <h3 className="flex items-center gap-1.5 font-semibold">
        <KeyRound aria-hidden size={14} className="text-caution" />
        This holds{" "}
        {secrets.length === 1 ? "something that looks like a key" : `${secrets.length} things that look like keys`}
      </h3>
      <ul className="w-full">
        {secrets.slice(0, MOST_LISTED).map((secret, index) => (
          <li key={index} className="flex flex-wrap items-baseline justify-between gap-x-3">
            <span className="first-letter:uppercase">
              {secret.kind} <code className="text-xs">{secret.hint}</code>
            </span>
            {isInEditor && editable.includes(secret) ? (
              <LocationLink location={secret.location} />
            ) : (
              <code className="text-xs">{placeOf(secret.location)}</code>
            )}
          </li>
        ))}
        {secrets.length > MOST_LISTED && <li>and {formatCount(secrets.length - MOST_LISTED, "other")}</li>}
      </ul>
      <p>Whoever gets the link or the file could use it. Take it out of the SQL first.</p>
      <Button look="compact" onClick={() => setAccepted(true)}>
        Share it anyway
      </Button>
    </div>
  );
}
