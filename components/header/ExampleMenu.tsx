import { BookOpen } from "lucide-react";
import type { ReactNode } from "react";
import type { ExampleApp } from "../../content/examples";
import type { Workspace } from "../../lib/features/share/workspace";
import { MenuItem } from "../ui/MenuItem";
import { Popover } from "../ui/Popover";

type Props = { examples: readonly ExampleApp[]; workspace: Workspace; onOpen: (example: ExampleApp) => void };

export function ExampleMenu({ examples, workspace, onOpen }: Props): ReactNode {
  return (
    <Popover label="Examples" icon={BookOpen} width={380}>
      {(close) =>
        examples.map((example) => (
          <MenuItem
            key={example.id}
            label={example.title}
            hint={example.summary}
            isCurrent={example.schema === workspace.files[0]?.text && example.intent === workspace.intent}
            onClick={() => {
              close();
              onOpen(example);
            }}
          />
        ))
      }
    </Popover>
  );
}
