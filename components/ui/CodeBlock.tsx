import { memo, type ReactNode } from "react";
import { NamedIds, type People } from "./NamedIds";
import { focusableIfScrolling } from "./scrolling";
import { type Language, syntaxTokens, type TokenKind } from "./syntax";

const COLOURS: Readonly<Record<TokenKind, string | undefined>> = {
  comment: "text-comment",
  string: "text-string",
  literal: "text-literal",
  keyword: "text-keyword",
  plain: undefined,
};

/** Longer text isn't highlighted, because it would need too many DOM elements. */
const LONGEST_COLOURED = 30_000;

type Props = { text: string; language?: Language; people?: People };

export const Highlighted = memo(function Highlighted({ text, language = "sql", people = {} }: Props): ReactNode {
  if (text.length > LONGEST_COLOURED) return text;
  return syntaxTokens(text, language).map((token) => (
    <span key={token.offset} className={COLOURS[token.kind]}>
      <NamedIds text={token.text} people={people} />
    </span>
  ));
});

export function CodeFrame({ children, actions }: { children: ReactNode; actions?: ReactNode }): ReactNode {
  return (
    <pre
      ref={focusableIfScrolling}
      className="wrap-anywhere max-h-72 print:max-h-none overflow-y-auto whitespace-pre-wrap rounded-md border bg-chrome px-2.5 py-1.5 font-mono text-xs leading-5"
    >
      {actions && <span className="float-right -my-0.5 -mr-1.5 ml-2 flex select-none print:hidden">{actions}</span>}
      <code>{children}</code>
    </pre>
  );
}

export function CodeBlock({ actions, ...source }: Props & { actions?: ReactNode }): ReactNode {
  return (
    <CodeFrame actions={actions}>
      <Highlighted {...source} />
    </CodeFrame>
  );
}
