import { type ReactNode, useState } from "react";
import { Boundary } from "./ui/Boundary";
import { Tabs } from "./ui/Tabs";
import { RESULT_VIEWS, type ViewProps } from "./views";

type Props = Omit<ViewProps, "isShown"> & { shown: string; className: string; onShow: (view: string) => void };

export function ViewPane({ shown, className, onShow, ...props }: Props): ReactNode {
  const [seen, setSeen] = useState<readonly string[]>([]);
  if (!seen.includes(shown)) setSeen([...seen, shown]);

  return (
    <section aria-label="Results" className={`flex min-h-0 min-w-0 flex-col ${className}`}>
      <Tabs
        label="Views"
        tabs={RESULT_VIEWS}
        shown={shown}
        className="h-8 bg-chrome px-1 text-xs max-wide:hidden"
        onShow={onShow}
      />
      {RESULT_VIEWS.filter(({ id }) => seen.includes(id)).map(({ id, View }) => (
        <div key={id} hidden={id !== shown} className="@container relative min-h-0 flex-1 overflow-y-auto">
          <Boundary>
            <View {...props} isShown={id === shown} />
          </Boundary>
        </div>
      ))}
    </section>
  );
}
