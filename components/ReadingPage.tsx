import type { ReactNode } from "react";
import type { PageId } from "./header/pages";
import { SiteHeader } from "./header/SiteHeader";
import { UpdateNotice } from "./Notices";
import { useOffline } from "./state/useOffline";

/** The frame of a page that scrolls as a whole and has no editors. */
export function ReadingPage({
  page,
  title,
  children,
}: {
  page: PageId;
  title: string;
  children: ReactNode;
}): ReactNode {
  const { update } = useOffline(true);
  return (
    <>
      <SiteHeader page={page} />
      {update && <UpdateNotice onUpdate={update} />}
      <main className="mx-auto flex max-w-6xl flex-col gap-4 px-4 py-6 md:px-6 md:py-8">
        <h2 className="font-semibold text-xl tracking-tight">{title}</h2>
        {children}
      </main>
    </>
  );
}
