import type { ReactNode } from "react";
import type { ConsoleUser, Identity } from "../../lib/core/console-state";

export const SELECT = "h-7 min-w-0 truncate rounded-md border border-edge bg-raised px-1.5 text-[13px] text-ink";

type Props = { label: string; value: Identity; users: readonly ConsoleUser[]; onChange: (identity: Identity) => void };

export function IdentityPicker({ label, value, users, onChange }: Props): ReactNode {
  const choices: [Identity, string][] = [
    ...users.map(({ name }): [Identity, string] => [{ kind: "user", name }, name]),
    [{ kind: "anon" }, "anon (not signed in)"],
    [{ kind: "owner" }, "the owner (no RLS)"],
  ];
  const keyOf = (identity: Identity): string => (identity.kind === "user" ? `user ${identity.name}` : identity.kind);
  const isKnown = choices.some(([identity]) => keyOf(identity) === keyOf(value));
  return (
    <select
      aria-label={label}
      className={`${SELECT} max-w-44`}
      value={isKnown ? keyOf(value) : "anon"}
      onChange={({ target }) => onChange(choices[target.selectedIndex]?.[0] ?? value)}
    >
      {choices.map(([identity, text]) => (
        <option key={keyOf(identity)} value={keyOf(identity)}>
          {text}
        </option>
      ))}
    </select>
  );
}
