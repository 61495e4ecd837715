import { DatabaseZap, FilePlus2, Files, FolderOpen, History } from "lucide-react";
import type { ReactNode } from "react";
import { useActions } from "../actions";
import { MenuItem } from "../ui/MenuItem";
import { Popover } from "../ui/Popover";

export function OpenMenu({
  onEmpty,
  onPrevious,
}: {
  onEmpty: () => void;
  onPrevious: (() => void) | undefined;
}): ReactNode {
  const { pick, showGuide } = useActions();
  const items = [
    [DatabaseZap, "Check my app", "From its code, its database or pasted SQL", showGuide],
    [Files, "Files or a zip", "SQL, a project's zip, an intent or a workspace file", () => pick("files")],
    [FolderOpen, "A folder", "A project or its migrations. Or drop it on the page.", () => pick("folder")],
    [FilePlus2, "Empty", "Type or paste your own SQL", onEmpty],
    ...(onPrevious
      ? [[History, "My previous work", "What was open before. You can swap back.", onPrevious] as const]
      : []),
  ] as const;

  return (
    <Popover label="Open" icon={FolderOpen} width={370}>
      {(close) =>
        items.map(([icon, label, hint, choose]) => (
          <MenuItem
            key={label}
            icon={icon}
            label={label}
            hint={hint}
            onClick={() => {
              close();
              choose();
            }}
          />
        ))
      }
    </Popover>
  );
}
