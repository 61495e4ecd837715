import { type ReactNode, useId, useState } from "react";
import { CONDITIONS } from "../../content/lessons/conditions";
import {
  ConditionError,
  casesOf,
  type Datum,
  effectsOf,
  MAX_CONDITION_LENGTH,
  parseCondition,
  type TruthCondition,
} from "../../lib/teach/learn/condition";
import { TruthMark } from "../console/why/MarkedClause";
import { CellValue } from "../results/RowTable";
import { Prose } from "../ui/Prose";
import { focusableIfScrolling } from "../ui/scrolling";

const CELL = "px-1 py-1 text-left first:pl-2";

const PLACES = [
  { key: "policy", title: "Policy", yes: "allows", no: "denies" },
  { key: "check", title: "Constraint", yes: "allows", no: "denies" },
  { key: "if", title: "IF", yes: "runs", no: "skips" },
] as const;

/** A condition's answer for every value of what it mentions, NULL included, worked out as it is typed. */
export function TruthTable(): ReactNode {
  const [text, setText] = useState(CONDITIONS[0]);
  const problemId = useId();
  const read = readCondition(text);
  return (
    <section aria-label="Truth table" className="flex min-w-0 flex-col gap-2 text-xs leading-5">
      <label className="flex flex-col gap-1 font-medium text-muted">
        Type a condition, or choose one
        <input
          value={text}
          maxLength={MAX_CONDITION_LENGTH}
          spellCheck={false}
          autoCapitalize="off"
          autoComplete="off"
          aria-invalid={typeof read === "string"}
          aria-describedby={problemId}
          className="h-8 rounded-md border border-edge bg-surface px-2 font-mono font-normal text-[13px] text-ink"
          onChange={({ target }) => setText(target.value)}
        />
      </label>
      <div className="flex flex-wrap gap-1">
        {CONDITIONS.map((condition) => (
          <button
            key={condition}
            type="button"
            aria-pressed={condition === text}
            className="rounded border px-1.5 py-0.5 font-mono text-muted hover:bg-hover aria-pressed:border-accent aria-pressed:bg-accent-soft aria-pressed:text-accent"
            onClick={() => setText(condition)}
          >
            {condition}
          </button>
        ))}
      </div>
      <p id={problemId} role="status" className="wrap-anywhere text-[13px] empty:sr-only">
        {typeof read === "string" && <Prose text={read} />}
      </p>
      {typeof read !== "string" && <Cases condition={read} />}
      <p className="text-muted">
        <Prose text="`auth.uid()` is NULL for a visitor. The last columns say what is done with the answer by a policy (its `using` or its `with check`), a table's `check` constraint, and a function's `if`." />
      </p>
    </section>
  );
}

function readCondition(text: string): TruthCondition | string {
  try {
    return parseCondition(text);
  } catch (error) {
    if (error instanceof ConditionError) return error.message;
    throw error;
  }
}

function Cases({ condition: { variables, evaluate } }: { condition: TruthCondition }): ReactNode {
  return (
    <div ref={focusableIfScrolling} className="max-h-96 overflow-auto rounded-md border">
      <table className="w-full whitespace-nowrap">
        <thead className="sticky top-0 bg-chrome text-muted">
          <tr>
            {variables.map((name) => (
              <th key={name} className={`${CELL} font-mono font-normal`}>
                {name}
              </th>
            ))}
            {["Answer", ...PLACES.map(({ title }) => title)].map((title) => (
              <th key={title} className={`${CELL} font-medium`}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {casesOf(variables).map((bindings, index) => {
            const truth = evaluate(bindings);
            const effects = effectsOf(truth);
            return (
              <tr key={index} className="border-t">
                {variables.map((name) => (
                  <td key={name} className={`${CELL} font-mono`}>
                    <CellValue value={textOf(bindings[name])} people={{}} />
                  </td>
                ))}
                <td className={CELL}>
                  <TruthMark truth={truth === null ? "NULL" : truth ? "TRUE" : "FALSE"} />
                </td>
                {PLACES.map(({ key, yes, no }) => (
                  <td key={key} className={`${CELL} ${effects[key] ? "font-semibold" : "text-muted"}`}>
                    {effects[key] ? yes : no}
                  </td>
                ))}
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}

function textOf(value: Datum = null): string | null {
  return value === null ? null : String(value);
}
