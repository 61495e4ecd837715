import { FolderOpen } from "lucide-react";
import type { ReactNode } from "react";
import { Dialog } from "../ui/Dialog";
import { MenuItem } from "../ui/MenuItem";
import { shortFile } from "../ui/words";

type Props = { projects: readonly string[]; onChoose: (project: string) => void; onClose: () => void };

export function ProjectChoice({ projects, onChoose, onClose }: Props): ReactNode {
  return (
    <Dialog title="Which project?" onClose={onClose}>
      <p className="text-muted">These build different databases, so they are checked one at a time.</p>
      <div className="wrap-anywhere">
        {projects.map((project) => (
          <MenuItem
            key={project}
            icon={FolderOpen}
            label={shortFile(project)}
            hint={project}
            onClick={() => onChoose(project)}
          />
        ))}
      </div>
    </Dialog>
  );
}
