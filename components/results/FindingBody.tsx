import { Link2, SquareTerminal, Wrench } from "lucide-react";
import { type ReactNode, use } from "react";
import type { Finding } from "../../lib/core/types";
import { supabaseCall } from "../../lib/render/supabase-js";
import { useActions } from "../actions";
import { Button } from "../ui/Button";
import { CodeBlock, CodeFrame } from "../ui/CodeBlock";
import { CopyButton } from "../ui/CopyButton";
import { Disclosure } from "../ui/Disclosure";
import { FieldList, LabelledField } from "../ui/FieldList";
import { Prose } from "../ui/Prose";
import { AttackPicture } from "./AttackPicture";
import { IsExercise } from "./exercise";
import { LocationLink } from "./LocationLink";
import { WitnessFields } from "./WitnessFields";

/** `detail` is the part of the finding's detail that its group has not already said. */
type Props = { finding: Finding; detail: string; isStale: boolean };

export function FindingBody({ finding, detail, isStale }: Props): ReactNode {
  const { openInConsole, share, fix: proveFix } = useActions();
  const { verdict, policy, policy_expr, location, intent_location, witness, fix } = finding;
  const isExercise = use(IsExercise);

  return (
    <>
      {detail !== "" && (
        <p className="wrap-anywhere whitespace-pre-line text-[13px] text-muted leading-5">
          <Prose text={detail} />
        </p>
      )}
      {witness && <AttackPicture finding={finding} witness={witness} />}
      <div className="flex flex-wrap gap-2 print:hidden">
        {!isExercise && (verdict === "VULNERABLE" || verdict === "BROKEN" || finding.rule === "lockout") && (
          <Button look="compact" icon={Wrench} disabled={isStale} onClick={() => proveFix(finding)}>
            Prove a fix
          </Button>
        )}
        {witness && (
          <Button look="compact" icon={SquareTerminal} onClick={() => openInConsole(finding)}>
            Open in console
          </Button>
        )}
        {!isExercise && (
          <Button look="compact" icon={Link2} onClick={() => share(finding)}>
            Share this finding
          </Button>
        )}
      </div>
      <FieldList>
        {(policy !== null || location) && (
          <LabelledField label={policy === null ? "Where" : "Policy"}>
            <p className="flex flex-wrap items-baseline gap-x-2">
              {policy !== null && <span className="font-medium">{policy}</span>}
              {location && <LocationLink location={location} />}
            </p>
            {policy_expr !== null && <CodeBlock text={policy_expr} />}
          </LabelledField>
        )}
        {intent_location && (
          <LabelledField label="Intent">
            <p>
              <LocationLink location={intent_location} />
            </p>
          </LabelledField>
        )}
        {witness && <WitnessFields witness={witness} isAttack={verdict === "VULNERABLE"} />}
        {fix !== null && !isExercise && (
          <LabelledField label="Suggested fix">
            <CodeBlock text={fix} actions={<CopyButton text={fix} what="the fix" />} />
          </LabelledField>
        )}
        <Exploit finding={finding} />
      </FieldList>
    </>
  );
}

function Exploit({ finding }: { finding: Finding }): ReactNode {
  const { reproduction } = finding;
  if (reproduction === null) return null;
  const call = supabaseCall(finding);
  return (
    <LabelledField label="Try it yourself" className="print:hidden">
      <Disclosure
        summary="As a SQL script that rolls back"
        actions={<CopyButton text={reproduction} what="the reproduction" />}
      >
        <CodeBlock text={reproduction} />
      </Disclosure>
      {call.kind === "code" ? (
        <Disclosure
          summary="As a supabase-js call"
          actions={<CopyButton text={call.code} what="the supabase-js call" />}
        >
          <CodeFrame>{call.code}</CodeFrame>
        </Disclosure>
      ) : (
        <Disclosure summary="Why there is no supabase-js call">
          <p>
            <Prose text={call.reason} />
          </p>
        </Disclosure>
      )}
    </LabelledField>
  );
}
