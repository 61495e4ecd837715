import { type ReactNode, useState } from "react";
import { Boundary } from "./ui/Boundary";
import { Tabs } from "./ui/Tabs";
import { RESULT_VIEWS, type ViewProps } from "./views";

type Props = Omit<ViewProps, "isShown"> & {
  shown: string;
  className: string;
  actions: ReactNode;
  onShow: (view: string) => void;
};

export function ViewPane({ shown, className, actions, onShow, ...props }: Props): ReactNode {
  const [seen, setSeen] = useState<readonly string[]>([]);
  if (!seen.includes(shown)) setSeen([...seen, shown]);

  return (
    <section aria-label="Results" className={`flex min-h-0 min-w-0 flex-col ${className}`}>
      <div className="flex shrink-0 items-center bg-chrome pr-2 shadow-[inset_0_-1px_var(--color-rule)] max-wide:hidden">
        <Tabs
          label="Views"
          tabs={RESULT_VIEWS}
          shown={shown}
          className="h-8 min-w-0 flex-1 shrink! px-1 text-xs"
          onShow={onShow}
        />
        {actions}
      </div>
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
