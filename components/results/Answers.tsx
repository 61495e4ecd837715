import { Check, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Answers } from "../../lib/core/types";
import { withAnswer } from "../../lib/program/intent/edit";
import { useActions } from "../actions";
import { Button } from "../ui/Button";
import { CodeBlock } from "../ui/CodeBlock";
import { FieldList, LabelledField } from "../ui/FieldList";

const CHOICES = [
  ["yes", Check, "Yes, that's meant"],
  ["no", X, "No, it isn't"],
] as const;

export function AnswerButtons({
  title,
  answers,
  isStale,
}: {
  title: string;
  answers: Answers;
  isStale: boolean;
}): ReactNode {
  const { apply } = useActions();
  // The question stays in the list until the next report, and meanwhile shows what was chosen.
  const [given, setGiven] = useState<keyof Answers | null>(null);
  if (given !== null && !isStale) setGiven(null);

  function answer(choice: keyof Answers): void {
    setGiven(choice);
    apply(`Wrote “${choice}” in the intent: ${title}`, ({ intent = "" }) => ({
      intent: withAnswer(intent, answers[choice]),
      useIntent: true,
    }));
  }

  return (
    <div className="flex gap-2 pr-4 pb-2.5 pl-10">
      {CHOICES.map(([choice, icon, label]) => (
        <Button
          key={choice}
          look="compact"
          icon={icon}
          disabled={given !== null && given !== choice}
          className={given === choice ? "border-accent! text-accent" : ""}
          onClick={() => given === null && answer(choice)}
        >
          {label}
        </Button>
      ))}
    </div>
  );
}

export function AnswerLines({ answers }: { answers: Answers }): ReactNode {
  return (
    <FieldList>
      <LabelledField label="Yes writes">
        <CodeBlock text={answers.yes.trim()} language="intent" />
      </LabelledField>
      <LabelledField label="No writes">
        <CodeBlock text={answers.no.trim()} language="intent" />
      </LabelledField>
    </FieldList>
  );
}
