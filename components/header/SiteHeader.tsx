import { Contrast } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "../ui/Button";
import { PageLinks } from "./PageLinks";
import type { PageId } from "./pages";
import { switchTheme } from "./theme";

type Props = { page?: PageId; children?: ReactNode; actions?: ReactNode };

/** `children` follow the name, and `actions` stand at the far end. */
export function SiteHeader({ page = "playground", children, actions }: Props): ReactNode {
  return (
    <header className="flex h-12 shrink-0 items-center border-b pr-2 pl-4 md:gap-1 max-[385px]:[&_button]:px-1.5">
      <h1 className="mr-1.5 flex items-center gap-2 font-semibold text-[15px] tracking-tight md:mr-3">
        <Logo />
        <span className="max-sm:sr-only md:max-[860px]:sr-only">Hedgerow</span>
      </h1>
      {children}
      <span className="flex-1" />
      <PageLinks page={page} isCrowded={children !== undefined} />
      <Button look="quiet" icon={Contrast} aria-label="Switch theme" title="Light or dark" onClick={switchTheme} />
      {actions}
    </header>
  );
}

function Logo(): ReactNode {
  return (
    <svg aria-hidden="true" viewBox="0 0 24 24" className="size-6 shrink-0">
      <rect width="24" height="24" rx="6" className="fill-accent" />
      <path
        d="M4.5 17.5v-6a2.2 2.2 0 0 1 4.4 0v6zM9.8 17.5v-9a2.2 2.2 0 0 1 4.4 0v9zM15.1 17.5v-6a2.2 2.2 0 0 1 4.4 0v6z"
        className="fill-on-accent"
      />
    </svg>
  );
}
