import { Link2, SquareTerminal, Wrench } from "lucide-react";
import { type ReactNode, use } from "react";
import type { Finding } from "../../lib/core/types";
import { supabaseCall } from "../../lib/render/supabase-js";
import { useActions } from "../actions";
import { Button } from "../ui/Button";
import { Code, CodeFrame } from "../ui/Code";
import { CopyButton } from "../ui/CopyButton";
import { Disclosure } from "../ui/Disclosure";
import { Field, Fields } from "../ui/Fields";
import { Prose } from "../ui/Prose";
import { AttackPicture } from "./AttackPicture";
import { IsExercise } from "./exercise";
import { LocationLink } from "./LocationLink";
import { WitnessFields } from "./WitnessFields";

/** `detail` is the part of the finding's detail that its group has not already said. */
type Props = { finding: Finding; detail: string; outrun: boolean };

export function FindingBody({ finding, detail, outrun }: Props): ReactNode {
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
          <Button look="compact" icon={Wrench} disabled={outrun} onClick={() => proveFix(finding)}>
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
      <Fields>
        {(policy !== null || location) && (
          <Field label={policy === null ? "Where" : "Policy"}>
            <p className="flex flex-wrap items-baseline gap-x-2">
              {policy !== null && <span className="font-medium">{policy}</span>}
              {location && <LocationLink location={location} />}
            </p>
            {policy_expr !== null && <Code text={policy_expr} />}
          </Field>
        )}
        {intent_location && (
          <Field label="Intent">
            <p>
              <LocationLink location={intent_location} />
            </p>
          </Field>
        )}
        {witness && <WitnessFields witness={witness} isAttack={verdict === "VULNERABLE"} />}
        {fix !== null && !isExercise && (
          <Field label="Suggested fix">
            <Code text={fix} actions={<CopyButton text={fix} what="the fix" />} />
          </Field>
        )}
        <Exploit finding={finding} />
      </Fields>
    </>
  );
}

function Exploit({ finding }: { finding: Finding }): ReactNode {
  const { reproduction } = finding;
  if (reproduction === null) return null;
  const call = supabaseCall(finding);
  return (
    <Field label="Try it yourself" className="print:hidden">
      <Disclosure
        summary="As a SQL script that rolls back"
        actions={<CopyButton text={reproduction} what="the reproduction" />}
      >
        <Code text={reproduction} />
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
    </Field>
  );
}
