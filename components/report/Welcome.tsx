import { Lock, ScanSearch } from "lucide-react";
import type { ReactNode } from "react";
import type { ExampleApp } from "../../content/examples";
import { useActions } from "../actions";
import { Button } from "../ui/Button";

/** Stands above an example's report: what this is, the way in, and that the report is not about the user's app. */
export function Welcome({ example }: { example: ExampleApp }): ReactNode {
  const { showGuide } = useActions();
  return (
    <section aria-label="About Hedgerow" className="flex flex-col gap-5">
      <div className="flex flex-wrap items-center justify-between gap-x-8 gap-y-3 rounded-xl bg-accent-soft px-5 py-4">
        <div className="min-w-0 flex-1 basis-80">
          <h2 className="text-balance font-semibold text-base tracking-tight">
            Hedgerow proves that your app's users can't reach each other's data, or shows how they can.
          </h2>
          <p className="mt-0.5 text-[13px] text-muted">
            <Lock aria-hidden size={12} className="mr-1 inline align-baseline" />
            For Supabase, Lovable, Bolt and Postgres apps. It runs in this tab, and nothing is uploaded.
          </p>
        </div>
        <Button look="primary" icon={ScanSearch} className="h-10! px-4! text-sm!" onClick={showGuide}>
          Check my app
        </Button>
      </div>
      <p className="-mb-5 text-[13px] text-muted">
        <span className="mr-2 rounded-full border border-edge px-2 py-0.5 font-medium text-ink text-xs">Example</span>
        This is the report on a made-up app, “{example.title}”.
      </p>
    </section>
  );
}
