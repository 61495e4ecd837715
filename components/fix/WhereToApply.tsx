import { type ReactNode, useState } from "react";
import type { Platform } from "../../lib/core/request";
import { Prose } from "../ui/Prose";
import { readPreference, writePreference } from "../ui/preferences";
import { Tabs } from "../ui/Tabs";

const PLACES = [
  {
    id: "supabase",
    label: "Supabase",
    steps: [
      "With the Supabase CLI: download the migration into `supabase/migrations`, and run `supabase db push`.",
      "Without it: copy the SQL, open SQL Editor in your project's dashboard, paste it and press Run. Save the migration with your code too, or a newer copy won't show the fix.",
    ],
  },
  {
    id: "lovable",
    label: "Lovable",
    steps: [
      "Press Copy as a prompt, and send that in your project's chat in Lovable.",
      "If Lovable asks you to approve a change to the database, approve it. The change reaches your published app at once.",
      "Lovable saves what it ran in your code, so a newer copy shows whether it kept to the fix.",
    ],
  },
  {
    id: "bolt",
    label: "Bolt",
    steps: [
      "Press Copy as a prompt, and send that in your project's chat in Bolt.",
      "If Bolt offers to apply a change to the database, accept it.",
      "Get the newer copy with Export → Download, to see whether Bolt kept to the fix.",
    ],
  },
  {
    id: "postgres",
    label: "Other Postgres",
    steps: ["Download the migration.", "Add it to your migrations as the last one, and apply it as you do the others."],
  },
] as const;

/** Where the migration goes, for the tool that the user builds with. */
export function WhereToApply({ platform }: { platform: Platform }): ReactNode {
  const [shown, setShown] = useState(() => (platform === "postgres" ? platform : readPreference("builder")));
  const place = PLACES.find(({ id }) => id === shown) ?? PLACES[0];

  function show(id: string): void {
    setShown(id);
    writePreference("builder", id);
  }

  return (
    <>
      <Tabs label="Where your app is built" tabs={PLACES} shown={place.id} className="h-8 text-xs" onShow={show} />
      <ul className="list-disc pl-4 marker:text-muted">
        {place.steps.map((step) => (
          <li key={step}>
            <Prose text={step} />
          </li>
        ))}
      </ul>
    </>
  );
}
