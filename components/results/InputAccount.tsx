import type { ReactNode } from "react";
import type { CheckRequest, Report } from "../../lib/core/types";
import { code } from "../../lib/core/words";
import { useActions } from "../actions";
import type { OpenSummary } from "../state/storage";
import { sourcesOf } from "../state/workspace";
import { Bar } from "../ui/Bar";
import { Button } from "../ui/Button";
import { Disclosure } from "../ui/Disclosure";
import { Bullets, FieldList, LabelledField } from "../ui/FieldList";
import { Prose } from "../ui/Prose";
import { useGrowing } from "../ui/useGrowing";
import { formatCount, shortFile } from "../ui/words";

type Props = { request: CheckRequest; account: OpenSummary | null; report: Report };

/** What went into the check, what didn't, and what it takes for granted. */
export function InputAccount({ request, account, report }: Props): ReactNode {
  const { showGuide } = useActions();
  const {
    intent,
    intentName = "",
    edgeFunctions = [],
    exposedSchemas,
    signup,
    accessTokenHook,
    postgresVersion,
  } = request;
  const names = sourcesOf(request).map(({ name }) => name);
  const failed = report.diagnostics.filter(({ severity, source }) => severity === "error" && source === "sql").length;
  const notes = report.diagnostics.filter(({ severity }) => severity === "info").map(({ message }) => message);
  const leftOut = account?.leftOut ?? [];
  const used = [
    names.length === 1 ? code(shortFile(names[0] ?? "")) : `${formatCount(names.length, "file")} of SQL, in order`,
    intent === undefined ? "no intent, so the rules were inferred" : `the intent in ${code(shortFile(intentName))}`,
    ...(account?.config ? [`settings from ${code(account.config)}`] : []),
    ...(exposedSchemas ? [`API schemas ${exposedSchemas.map(code).join(", ")}`] : []),
    ...(signup === "closed" ? ["sign-up is closed"] : []),
    ...(accessTokenHook ? [`the access token hook ${code(accessTokenHook)}`] : []),
    ...(postgresVersion ? [`PostgreSQL ${postgresVersion}`] : []),
  ];

  return (
    <section aria-label="What was checked">
      <Bar title="What was checked" />
      <div className="px-4 py-3 @lg:pl-10">
        <FieldList>
          <LabelledField label="Used">
            <p>
              <Prose text={`${used.join("; ")}.`} />
            </p>
            {notes.length > 0 && <LongList items={notes} />}
          </LabelledField>
          {leftOut.length > 0 && (
            <LabelledField label="Left out">
              <LongList items={leftOut.map(({ path, why }) => `${code(path)}: ${why}`)} />
            </LabelledField>
          )}
          {failed > 0 && (
            <LabelledField label="Skipped">
              <p>
                The SQL has {formatCount(failed, "error")}, listed under Errors and warnings. Migrations often lack
                changes that were made in the dashboard, and the database itself has them all.
              </p>
              <Button look="compact" className="self-start print:hidden" onClick={showGuide}>
                Check the database itself
              </Button>
            </LabelledField>
          )}
          {report.platform === "supabase" && (
            <LabelledField label="Not checked">
              <p>
                Code that holds the service key, which bypasses row-level security.
                {edgeFunctions.length > 0 && (
                  <Prose text={` Edge functions may: ${edgeFunctions.map(code).join(", ")}.`} />
                )}
              </p>
            </LabelledField>
          )}
          {report.assumptions.length > 0 && (
            <LabelledField label="Assumed" className="print:hidden">
              <Disclosure
                summary={`${formatCount(report.assumptions.length, "thing")} that every proof takes for granted`}
              >
                <Bullets items={report.assumptions} />
              </Disclosure>
            </LabelledField>
          )}
        </FieldList>
      </div>
    </section>
  );
}

function LongList({ items }: { items: readonly string[] }): ReactNode {
  const [shown, more] = useGrowing(items, { step: 5 });
  return (
    <div>
      <Bullets items={shown} />
      {more}
    </div>
  );
}
