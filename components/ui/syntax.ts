/** The colouring of SQL and intents, shared by the editors and by code that is only shown. */

export type Language = "sql" | "intent";
export type TokenKind = "comment" | "string" | "literal" | "keyword" | "plain";

/** Each pattern matches within one line. The first that matches wins. */
type Rules = readonly (readonly [RegExp, TokenKind])[];

const KEYWORDS = `add after all alter and any array as asc before begin between by call cascade case cast check column
  commit conflict constraint create declare default definer delete desc distinct do drop each else elsif enable end enum
  exception execute exists extension for force foreign from function grant group having if ilike immutable in index inner
  insert into invoker is join key language left level like limit local loop materialized not of on or order partition
  perform permissive policy primary raise references replace restrictive return returning returns revoke rollback row
  schema security select set stable table then to trigger type union unique update usage using values view volatile when
  where while with`;

function words(list: string): RegExp {
  return new RegExp(`(?:${list.split(/\s+/).join("|")})(?![\\w$])`);
}

const EXPRESSION: Rules = [
  [/'(?:[^'\n]|'')*'/, "string"],
  [/"(?:[^"\n]|"")*"/, "plain"],
  [words("true false null"), "literal"],
  [words(KEYWORDS), "keyword"],
  [/\d+(?:\.\d+)?/, "literal"],
  [/[\w$]+/, "plain"],
];

export const SYNTAX: Readonly<Record<Language, Rules>> = {
  sql: [[/--.*/, "comment"], [/\/\*.*?\*\//, "comment"], ...EXPRESSION],
  intent: [
    [/^\[[^\]\n]*\]/, "string"],
    [/#(?:>>?|-)/, "plain"],
    [/[#;].*/, "comment"],
    [words("owner public authenticated nobody"), "literal"],
    [words("tenant identity locked fixed visible unless"), "keyword"],
    ...EXPRESSION,
  ],
};

export interface SyntaxToken {
  readonly kind: TokenKind;
  readonly text: string;
  readonly offset: number;
}

/** The tokens' texts add up to `source`. */
export function syntaxTokens(source: string, language: Language): SyntaxToken[] {
  const rules = SYNTAX[language];
  const pattern = new RegExp(`${rules.map(([rule]) => `(${rule.source})`).join("|")}|[^]`, "gim");
  const tokens: SyntaxToken[] = [];
  for (const match of source.matchAll(pattern)) {
    const kind = rules.find((_, index) => match[index + 1] !== undefined)?.[1] ?? "plain";
    const last = tokens.at(-1);
    if (last?.kind === kind) tokens[tokens.length - 1] = { ...last, text: last.text + match[0] };
    else tokens.push({ kind, text: match[0], offset: match.index });
  }
  return tokens;
}
