import { Check, X } from "lucide-react";
import { type ReactNode, use } from "react";
import type { Answers } from "../../lib/core/types";
import { withAnswer } from "../../lib/program/intent/edit";
import { useActions } from "../actions";
import { answerTo, GivenAnswers } from "../report/answers";
import { Button } from "../ui/Button";
import { CodeBlock } from "../ui/CodeBlock";
import { FieldList, LabelledField } from "../ui/FieldList";

const CHOICES = [
  ["yes", Check, "Yes, that's meant"],
  ["no", X, "No, it isn't"],
] as const;

type Props = { title: string; answers: Answers; className?: string };

/** The answer that stands is pressed, and the other changes it. */
export function AnswerButtons({ title, answers, className = "" }: Props): ReactNode {
  const { apply } = useActions();
  const given = answerTo(answers, use(GivenAnswers));

  function answer(choice: keyof Answers): void {
    apply(`Answered “${choice}”: ${title}`, ({ intent = "" }) => ({
      intent: withAnswer(intent, answers[choice]),
      useIntent: true,
    }));
  }

  return (
    <div className={`flex shrink-0 gap-2 ${className}`}>
      {CHOICES.map(([choice, icon, label]) => (
        <Button
          key={choice}
          look="compact"
          icon={icon}
          aria-pressed={given === choice}
          onClick={() => given !== choice && answer(choice)}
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
