import { type ReactNode, useState } from "react";
import type { Platform } from "../../lib/core/request";
import { Prose } from "../ui/Prose";
import { readPreference, writePreference } from "../ui/preferences";
import { Tabs } from "../ui/Tabs";

const BUILDER_CHECK = "Before you approve its change to the database, see that the SQL is the one that you gave it.";

const PLACES = [
  {
    id: "supabase",
    label: "Supabase",
    steps: [
      "Copy the SQL.",
      "In your project's dashboard, open SQL Editor, paste it into a new query, and press Run.",
      "If your code has a `supabase/migrations` folder, download the migration into it instead, and run `supabase db push`.",
    ],
  },
  {
    id: "lovable",
    label: "Lovable",
    steps: ["Copy it as a prompt.", "Paste that into your project's chat in Lovable, and send it.", BUILDER_CHECK],
  },
  {
    id: "bolt",
    label: "Bolt",
    steps: [
      "Copy it as a prompt.",
      "Paste that into your project's chat in Bolt, and send it.",
      "Open the new file in `supabase/migrations`, and see that its SQL is the one that you gave it.",
    ],
  },
  {
    id: "postgres",
    label: "Other Postgres",
    steps: ["Download the migration.", "Add it to your migrations as the last one, and apply it as you do the others."],
  },
] as const;

/** Where the migration goes, for the tool that the user builds with. */
export function Destination({ platform }: { platform: Platform }): ReactNode {
  const [shown, setShown] = useState(() => (platform === "postgres" ? platform : readPreference("builder")));
  const place = PLACES.find(({ id }) => id === shown) ?? PLACES[0];

  function show(id: string): void {
    setShown(id);
    writePreference("builder", id);
  }

  return (
    <>
      <Tabs label="Where your app is built" tabs={PLACES} shown={place.id} className="h-8 text-xs" onShow={show} />
      <ol className="list-decimal pl-5 marker:text-muted">
        {place.steps.map((step) => (
          <li key={step}>
            <Prose text={step} />
          </li>
        ))}
      </ol>
    </>
  );
}
