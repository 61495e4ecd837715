import { SquareTerminal } from "lucide-react";
import type { ReactNode } from "react";
import type { Expected, LessonStatement } from "../../lib/teach/learn/types";
import { ALICE_ID, BOB_ID } from "../../lib/teach/learn/users";
import { Button } from "../ui/Button";
import { Highlighted } from "../ui/CodeBlock";
import { NamedIds } from "../ui/NamedIds";

export const PEOPLE = { [ALICE_ID]: "alice", [BOB_ID]: "bob" };

const WHO = { alice: "alice", bob: "bob", anon: "anon (a visitor)", owner: "the database's owner" };
const SQL = "wrap-anywhere whitespace-pre-wrap px-2.5 pb-1.5 font-mono";

type Props = {
  attempt: LessonStatement & { after?: string; gives?: Expected };
  onTry?: (attempt: LessonStatement) => void;
};

/** A statement, who sends it, and if it is given what Postgres answers. */
export function Sample({ attempt, onTry }: Props): ReactNode {
  const { after, as, metadata, sql, gives } = attempt;
  return (
    <div className="overflow-hidden rounded-md border bg-chrome text-xs leading-5">
      {after !== undefined && (
        <div className="border-b">
          <p className="px-2.5 pt-1 text-muted">First, as the database's owner</p>
          <pre className={SQL}>
            <Highlighted text={after} people={PEOPLE} />
          </pre>
        </div>
      )}
      <div className="flex min-h-7 items-center justify-between pr-1 pl-2.5 text-muted">
        <p>
          As {WHO[as]}
          {metadata && (
            <>
              , with <code>{JSON.stringify(metadata)}</code> as <code>user_metadata</code>
            </>
          )}
        </p>
        {onTry && after === undefined && (
          <Button look="small" className="shrink-0" icon={SquareTerminal} onClick={() => onTry(attempt)}>
            Put in console
          </Button>
        )}
      </div>
      <pre className={SQL}>
        <Highlighted text={sql} people={PEOPLE} />
      </pre>
      {gives && (
        <div className="flex gap-2 border-t bg-surface px-2.5 py-1">
          <span className="shrink-0 text-muted">Postgres answers</span>
          <samp className="wrap-anywhere whitespace-pre-wrap font-mono">
            <NamedIds text={wordsFor(gives)} people={PEOPLE} />
          </samp>
        </div>
      )}
    </div>
  );
}

function wordsFor(expected: Expected): string {
  if (expected.kind === "status") return expected.status;
  if (expected.kind === "error") return `Error ${expected.code}: ${expected.saying}`;
  const spelled = (value: string): string => (value === "t" ? "true" : value === "f" ? "false" : value);
  return expected.rows.map((row) => row.split(" | ").map(spelled).join(" | ")).join("\n") || "no rows";
}
