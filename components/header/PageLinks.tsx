import { Menu } from "lucide-react";
import type { ReactNode } from "react";
import { MenuLink } from "../ui/MenuItem";
import { Popover } from "../ui/Popover";
import { hrefOf, PAGES, type PageId } from "./pages";

/** In a crowded header, the links fold into a menu on a narrow screen. */
export function PageLinks({ page, isCrowded }: { page: PageId; isCrowded: boolean }): ReactNode {
  return (
    <nav aria-label="Site" className="flex shrink-0">
      <div className={`flex ${isCrowded ? "max-[1100px]:hidden" : ""}`}>
        {PAGES.map(({ id, path, label, hint }) => (
          <a
            key={id}
            href={hrefOf(path)}
            title={hint}
            aria-current={id === page || undefined}
            className="flex h-8 items-center rounded-md px-2.5 font-medium text-[13px] text-muted hover:bg-hover hover:text-ink aria-[current]:text-accent"
          >
            {label}
          </a>
        ))}
      </div>
      {isCrowded && (
        <div className="flex min-[1100px]:hidden">
          <Popover label="Pages" icon={Menu} isBare width={300}>
            {() =>
              PAGES.map(({ id, path, ...item }) => (
                <MenuLink key={id} href={hrefOf(path)} isCurrent={id === page} {...item} />
              ))
            }
          </Popover>
        </div>
      )}
    </nav>
  );
}
