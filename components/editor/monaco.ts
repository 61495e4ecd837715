/** Our own copy of Monaco, with only the features that we use. Importing this keeps its loader off the CDN. */
import { loader } from "@monaco-editor/react";
import * as monaco from "monaco-editor/editor";
// The `suggest` feature registers everything but the list of completions itself.
import "monaco-editor/editor/contrib/suggest/browser/suggestController";
import "monaco-editor/features/bracketMatching/register";
import "monaco-editor/features/clipboard/register";
import "monaco-editor/features/codicon/register";
import "monaco-editor/features/comment/register";
import "monaco-editor/features/contextmenu/register";
import "monaco-editor/features/cursorUndo/register";
import "monaco-editor/features/find/register";
import "monaco-editor/features/gotoError/register";
import "monaco-editor/features/hover/register";
import "monaco-editor/features/linesOperations/register";
import "monaco-editor/features/multicursor/register";
import "monaco-editor/features/snippet/register";
import "monaco-editor/features/toggleTabFocusMode/register";
import "monaco-editor/features/unicodeHighlighter/register";
import "monaco-editor/features/wordOperations/register";
import { startBlobWorker } from "../../workers/blob-worker";
import { type Language, SYNTAX } from "../ui/syntax";

export { monaco };
export const THEME = "hedgerow";

self.MonacoEnvironment = { getWorker: () => startBlobWorker("editor") };
loader.config({ monaco });

registerLanguage("sql", { lineComment: "--", blockComment: ["/*", "*/"] });
registerLanguage("intent", { lineComment: "#" });

new MutationObserver(defineTheme).observe(document.documentElement, { attributeFilter: ["data-theme"] });
defineTheme();

// Monaco measures characters once, and may have done so in the fallback font.
document.fonts.addEventListener("loadingdone", () => monaco.editor.remeasureFonts());

function registerLanguage(id: Language, comments: monaco.languages.CommentRule): void {
  monaco.languages.register({ id });
  monaco.languages.setLanguageConfiguration(id, {
    comments,
    brackets: [
      ["(", ")"],
      ["[", "]"],
    ],
    colorizedBracketPairs: [],
    autoClosingPairs: [
      { open: "(", close: ")" },
      { open: "[", close: "]" },
    ],
  });
  const root: monaco.languages.IMonarchLanguageRule[] = SYNTAX[id].map(([pattern, kind]) => [pattern, kind]);
  if (comments.blockComment) root.push([/\/\*/, "comment", "@comment"]);
  monaco.languages.setMonarchTokensProvider(id, {
    ignoreCase: true,
    defaultToken: "plain",
    tokenizer: {
      root,
      comment: [
        [/\*\//, "comment", "@pop"],
        [/[^*]+|\*/, "comment"],
      ],
    },
  });
}

/** Defines Monaco's theme from the page's current colour tokens. */
function defineTheme(): void {
  const style = getComputedStyle(document.documentElement);
  // The stylesheet's minifier shortens #ffffff to #fff, which Monaco rejects.
  const colour = (token: string): string =>
    style
      .getPropertyValue(`--color-${token}`)
      .trim()
      .replace(/^#(.)(.)(.)$/, "#$1$1$2$2$3$3");

  monaco.editor.defineTheme(THEME, {
    base: document.documentElement.dataset.theme === "dark" ? "vs-dark" : "vs",
    inherit: false,
    rules: [
      { token: "", foreground: colour("ink"), background: colour("surface") },
      ...["comment", "string", "literal", "keyword"].map((token) => ({ token, foreground: colour(token) })),
    ],
    colors: {
      focusBorder: colour("accent"),
      "editor.background": colour("surface"),
      "editor.foreground": colour("ink"),
      "editor.placeholder.foreground": colour("comment"),
      "editor.lineHighlightBackground": `${colour("hover")}80`,
      "editor.selectionBackground": colour("selection"),
      "editor.inactiveSelectionBackground": `${colour("selection")}b0`,
      "editorLineNumber.foreground": colour("comment"),
      "editorLineNumber.activeForeground": colour("ink"),
      "editorError.foreground": colour("danger"),
      "editorWarning.foreground": colour("caution"),
      "editorBracketMatch.background": colour("accent-soft"),
      "editorBracketMatch.border": colour("edge"),
      "editorWidget.background": colour("raised"),
      "editorWidget.border": colour("edge"),
      "editorSuggestWidget.selectedBackground": colour("accent-soft"),
      "editorSuggestWidget.selectedForeground": colour("ink"),
      "editorSuggestWidget.selectedIconForeground": colour("ink"),
      "editorSuggestWidget.highlightForeground": colour("accent"),
      "editorSuggestWidget.focusHighlightForeground": colour("accent"),
      "textCodeBlock.background": colour("hover"),
      "scrollbar.shadow": "#00000000",
      "scrollbarSlider.background": `${colour("edge")}90`,
    },
  });
}
