import { Download, FileCode } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Proof } from "../../lib/core/types";
import { useActions } from "../actions";
import { Button } from "../ui/Button";
import { CodeFrame } from "../ui/CodeBlock";
import { CopyButton } from "../ui/CopyButton";
import { download } from "../ui/download";
import { Bullets, LabelledField } from "../ui/FieldList";

/** A script can run to megabytes, which are for a solver and not for the page. */
const LONGEST_SHOWN = 20_000;

type Props = { proof: Proof; assumptions: readonly string[]; fileName: string; isChecking: boolean };

export function ProofFields({ proof, assumptions, fileName, isChecking }: Props): ReactNode {
  const allAssumptions = [...proof.assumptions, ...assumptions];
  return (
    <>
      <LabelledField label="Routes closed">
        <Bullets items={proof.routes} />
      </LabelledField>
      {allAssumptions.length > 0 && (
        <LabelledField label="Assumptions">
          <Bullets items={allAssumptions} />
        </LabelledField>
      )}
      <LabelledField label="SMT-LIB">
        {proof.smtlib === undefined ? (
          <SmtlibRequest isChecking={isChecking} />
        ) : (
          <Smtlib script={proof.smtlib} fileName={fileName} />
        )}
      </LabelledField>
    </>
  );
}

function SmtlibRequest({ isChecking }: { isChecking: boolean }): ReactNode {
  const { run } = useActions();
  const [hasAsked, setAsked] = useState(false);
  const isWriting = hasAsked && isChecking;

  function request(): void {
    setAsked(true);
    run({ smtlib: true });
  }

  return (
    <>
      <p className="text-muted">The proof as a script that any SMT solver can check.</p>
      <Button icon={FileCode} className="w-40" disabled={isWriting} onClick={request}>
        {isWriting ? "Writing…" : "Show SMT-LIB"}
      </Button>
    </>
  );
}

function Smtlib({ script, fileName }: { script: string; fileName: string }): ReactNode {
  const hidden = script.length - LONGEST_SHOWN;
  return (
    <>
      <div className="flex flex-wrap items-center gap-x-1">
        <p className="mr-auto text-muted">
          Every <code className="text-xs">(check-sat)</code> should answer <code className="text-xs">unsat</code>.
        </p>
        <span className="flex">
          <Button look="small" icon={Download} onClick={() => download(script, fileName)}>
            Download
          </Button>
          <CopyButton text={script} what="the SMT-LIB script" />
        </span>
      </div>
      <CodeFrame>{script.slice(0, LONGEST_SHOWN)}</CodeFrame>
      {hidden > 0 && (
        <p className="text-muted text-xs">
          {hidden.toLocaleString("en")} more characters are in the copy and the file.
        </p>
      )}
    </>
  );
}
