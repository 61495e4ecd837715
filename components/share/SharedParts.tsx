import type { ReactNode } from "react";
import type { Workspace } from "../../lib/features/share/workspace";
import { hasFixes, isBlank } from "../state/workspace";
import { formatCount } from "../ui/words";

export type OptionalPart = "baseline" | "console" | "sources";

/** The workspace as it is shared. The console's earlier sessions never are. */
export function sharedPart(workspace: Workspace, leftOut: readonly OptionalPart[]): Workspace {
  const { baseline, console } = workspace;
  return {
    ...workspace,
    sharesSources: !leftOut.includes("sources"),
    baseline: leftOut.includes("baseline") ? undefined : baseline,
    console: console && !leftOut.includes("console") ? { ...console, setAside: undefined } : undefined,
  };
}

type Props = { workspace: Workspace; leftOut: readonly OptionalPart[]; onChange: (leftOut: OptionalPart[]) => void };

/** Everything that a link or a workspace file holds. */
export function SharedParts({ workspace, leftOut, onChange }: Props): ReactNode {
  const { files, looseFiles = [], generatedTypes, edgeFunctions = [], intent, baseline, console, sources } = workspace;
  const always = [
    `The schema: ${formatCount(files.length + looseFiles.length, "file")} of SQL, with their names and your options`,
    generatedTypes && "The project's generated types",
    edgeFunctions.length > 0 && "The names of the edge functions",
    hasFixes(workspace) && "The fixes that you applied",
    !isBlank(intent) && "The intent, with your answers",
  ].filter((part) => typeof part === "string");
  const optional = [
    ["baseline", baseline, "The baseline: an earlier version of the schema"],
    ["console", console, "The console: its SQL, users and rows"],
    ["sources", sources, `The app's code: ${formatCount(sources?.length ?? 0, "file")}`],
  ] as const;

  return (
    <ul aria-label="What the link holds">
      {always.map((part) => (
        <Part key={part} label={part} isShared />
      ))}
      {optional.map(
        ([part, isThere, label]) =>
          isThere && (
            <Part
              key={part}
              label={label}
              isShared={!leftOut.includes(part)}
              onChange={(isShared) =>
                onChange(isShared ? leftOut.filter((other) => other !== part) : [...leftOut, part])
              }
            />
          ),
      )}
    </ul>
  );
}

function Part({
  label,
  isShared,
  onChange,
}: {
  label: string;
  isShared: boolean;
  onChange?: (isShared: boolean) => void;
}): ReactNode {
  return (
    <li>
      <label className="flex items-start gap-2 py-0.5">
        <input
          type="checkbox"
          className="mt-1 accent-accent"
          checked={isShared}
          disabled={!onChange}
          onChange={({ target }) => onChange?.(target.checked)}
        />
        {label}
      </label>
    </li>
  );
}
