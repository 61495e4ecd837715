import { SlidersHorizontal } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { MAJORS } from "../../lib/core/postgres-version";
import type { Workspace } from "../../lib/features/share/workspace";
import { Popover } from "../ui/Popover";

const PLATFORMS = [
  [undefined, "Detect", "Supabase, unless the SQL grants only to its own roles"],
  ["supabase", "Supabase", "With anon, authenticated, auth and storage"],
  ["postgres", "Plain Postgres", "Callers are the roles that the SQL creates"],
] as const;

type Props = { workspace: Workspace; onChange: (change: Partial<Workspace>) => void };

export function OptionsMenu({ workspace, onChange }: Props): ReactNode {
  return (
    <Popover label="Options" icon={SlidersHorizontal}>
      {() => (
        <>
          <fieldset className="mb-1 border-b pb-1">
            <legend className="px-2.5 pt-1.5 pb-1 font-medium text-muted text-xs">Platform</legend>
            {PLATFORMS.map(([platform, label, hint]) => (
              <Choice
                key={label}
                type="radio"
                name="platform"
                label={label}
                hint={hint}
                checked={workspace.platform === platform}
                onChange={() => onChange({ platform })}
              />
            ))}
          </fieldset>
          <label className="flex items-center justify-between gap-2.5 px-2.5 py-1.5 font-medium text-[13px]">
            PostgreSQL version
            <select
              className="rounded-md border bg-transparent px-1.5 py-0.5 font-normal"
              value={workspace.postgresVersion ?? ""}
              onChange={(event) => onChange({ postgresVersion: event.target.value || undefined })}
            >
              <option value="">Detect, or all</option>
              {[...new Set([...MAJORS.map(String), workspace.postgresVersion ?? []].flat())].map((version) => (
                <option key={version}>{version}</option>
              ))}
            </select>
          </label>
          <Choice
            type="checkbox"
            label="Default grants"
            hint="Supabase grants new objects in public to its API roles. Turn this off if your project doesn't."
            disabled={workspace.platform === "postgres"}
            checked={workspace.defaultGrants ?? true}
            onChange={(event) => onChange({ defaultGrants: event.target.checked })}
          />
        </>
      )}
    </Popover>
  );
}

function Choice({ label, hint, ...input }: ComponentProps<"input"> & { label: string; hint: string }): ReactNode {
  return (
    <label className="flex items-start gap-2.5 rounded-md px-2.5 py-1.5 has-enabled:cursor-pointer has-disabled:opacity-50 has-enabled:hover:bg-hover">
      <input className="mt-0.75 shrink-0 accent-accent" {...input} />
      <span>
        <span className="block font-medium text-[13px]">{label}</span>
        <span className="block text-muted text-xs">{hint}</span>
      </span>
    </label>
  );
}
