import { type FormEvent, type ReactNode, useState } from "react";
import type { ConsoleUser } from "../../lib/core/console-state";
import { claimsProblem } from "../../lib/features/console/callers";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { SELECT } from "./IdentityPicker";

const INPUT = "rounded-md border border-edge bg-surface px-2 py-1 font-normal text-ink";
const LABEL = "flex min-w-0 flex-col gap-1 font-medium text-muted text-xs";
const SETTING = /^\s*([A-Za-z_][\w$]*(?:\.[\w$]+)+)\s*=\s?(.*)$/;

type Props = { user: ConsoleUser; roles: readonly string[]; onSave: (user: ConsoleUser) => void; onClose: () => void };

export function UserDialog({ user, roles, onSave, onClose }: Props): ReactNode {
  const [name, setName] = useState(user.name);
  const [role, setRole] = useState(user.role ?? "");
  const [claims, setClaims] = useState(user.claims);
  const [settings, setSettings] = useState(
    Object.entries(user.settings)
      .map(([key, value]) => `${key} = ${value}`)
      .join("\n"),
  );
  const lines = settings.split("\n").filter((line) => line.trim() !== "");
  const badLine = lines.find((line) => !SETTING.test(line));
  const problem =
    name.trim() === ""
      ? "A user needs a name."
      : (claimsProblem(claims) ?? (badLine === undefined ? null : `“${badLine}” is not like app.tenant_id = 7.`));

  function save(event: FormEvent): void {
    event.preventDefault();
    const pairs = lines.map((line) => SETTING.exec(line)?.slice(1) ?? []);
    if (problem === null)
      onSave({ name: name.trim(), role: role || null, claims, settings: Object.fromEntries(pairs) });
  }

  return (
    <Dialog title="Edit the user" onClose={onClose}>
      <form className="flex flex-col gap-3" onSubmit={save}>
        <div className="grid grid-cols-2 gap-3">
          <label className={LABEL}>
            Name
            <input
              className={`${INPUT} h-7 text-[13px]`}
              value={name}
              onChange={({ target }) => setName(target.value)}
            />
          </label>
          <label className={LABEL}>
            Role
            <select className={`${SELECT} font-normal`} value={role} onChange={({ target }) => setRole(target.value)}>
              {[...new Set([role, ...roles])].map((choice) => (
                <option key={choice} value={choice}>
                  {choice || "the owner"}
                </option>
              ))}
            </select>
          </label>
        </div>
        <label className={LABEL}>
          Claims of the token, as JSON
          <textarea
            rows={10}
            spellCheck={false}
            className={`${INPUT} font-mono leading-5`}
            value={claims}
            onChange={({ target }) => setClaims(target.value)}
          />
        </label>
        <label className={LABEL}>
          Settings, one on each line
          <textarea
            rows={2}
            spellCheck={false}
            placeholder="app.tenant_id = 7"
            className={`${INPUT} font-mono leading-5 placeholder:text-comment`}
            value={settings}
            onChange={({ target }) => setSettings(target.value)}
          />
        </label>
        <div className="flex items-center gap-3">
          <Button type="submit" look="primary" disabled={problem !== null}>
            {name.trim() === user.name ? "Save" : "Save as a new user"}
          </Button>
          <p role="status" className={`wrap-anywhere text-xs ${problem ? "text-danger" : "text-muted"}`}>
            {problem ?? "Change the name to add another user."}
          </p>
        </div>
      </form>
    </Dialog>
  );
}
