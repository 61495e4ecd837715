import { FileDown } from "lucide-react";
import type { ReactNode } from "react";
import { type Workspace, writeWorkspace } from "../../lib/features/share/workspace";
import { Button } from "../ui/Button";
import { download } from "../ui/download";

export function SaveWorkspace({ workspace }: { workspace: Workspace }): ReactNode {
  const save = (): void => download(`${writeWorkspace(workspace, 2)}\n`, "workspace.hedgerow.json");
  return (
    <Button icon={FileDown} onClick={save}>
      Save a workspace file
    </Button>
  );
}
