import { Editor } from "@monaco-editor/react";
import { type ReactNode, useCallback, useEffect, useId, useMemo, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { annotate, highlight, rangeOf } from "./annotate";
import { assist } from "./assist";
import type { Reveal } from "./marks";
import { monaco, THEME } from "./monaco";
import type { EditorProps } from "./SourceEditor";
import { StillText } from "./StillText";

type CodeEditor = monaco.editor.IStandaloneCodeEditor;

const OPTIONS: monaco.editor.IStandaloneEditorConstructionOptions = {
  fontFamily: getComputedStyle(document.documentElement).getPropertyValue("--font-mono"),
  fontSize: 14,
  lineHeight: 20,
  tabSize: 2,
  padding: { top: 8, bottom: 8 },
  lineNumbersMinChars: 5,
  lineDecorationsWidth: 16,
  folding: false,
  minimap: { enabled: false },
  guides: { indentation: false },
  wordWrap: "on",
  wordWrapBreakAfterCharacters: " \t,",
  wordWrapBreakBeforeCharacters: "",
  wrappingIndent: "indent",
  renderFinalNewline: "on",
  renderWhitespace: "none",
  scrollBeyondLastLine: false,
  renderLineHighlightOnlyWhenFocus: true,
  overviewRulerBorder: false,
  hideCursorInOverviewRuler: true,
  fixedOverflowWidgets: true,
  wordBasedSuggestions: "off",
  acceptSuggestionOnEnter: "smart",
  suggest: { matchOnWordStartOnly: true, showInlineDetails: true },
  dropIntoEditor: { enabled: false },
  scrollbar: { verticalScrollbarSize: 10, useShadows: false },
};

export function MonacoEditor(props: EditorProps): ReactNode {
  const { file, label, language, text, placeholder, marks, reveal, highlighted, outline, opened, onChange } = props;
  const [editor, setEditor] = useState<CodeEditor | null>(null);
  const { isReadOnly = false } = props;
  const options = useMemo(() => ({ ...OPTIONS, ariaLabel: label, readOnly: isReadOnly }), [label, isReadOnly]);
  // Each file has a model of its own, which keeps its undo history while another file shows.
  const folder = `/${encodeURIComponent(useId())}/${opened}/`;
  const path = `file://${folder}${encodeURIComponent(file)}`;
  // The Monaco wrapper's effects run before ours, so the model exists by then.
  const withModel = useCallback(
    (work: (model: monaco.editor.ITextModel, editor: CodeEditor) => (() => void) | undefined) => {
      const model = monaco.editor.getModel(monaco.Uri.parse(path));
      return editor && model ? work(model, editor) : undefined;
    },
    [editor, path],
  );

  useEffect(() => withModel((model) => annotate(model, marks)), [withModel, marks]);
  useEffect(() => withModel((model) => assist(model, outline ?? null)), [withModel, outline]);

  useEffect(() => {
    if (highlighted?.file !== file) return;
    return withModel((model, shown) => {
      if (!shown.hasTextFocus())
        shown.revealLinesInCenterIfOutsideViewport(highlighted.line, highlighted.end_line ?? highlighted.line);
      return highlight(model, highlighted);
    });
  }, [withModel, file, highlighted]);

  const revealed = useRef<Reveal | null>(null);
  useEffect(() => {
    if (reveal?.location.file !== file || reveal === revealed.current) return;
    withModel((model, shown) => {
      revealed.current = reveal;
      const range = rangeOf(reveal.location, model);
      shown.layout(); // its tab may have been hidden until now
      shown.setSelection(range);
      shown.revealLinesInCenterIfOutsideViewport(range.startLineNumber, range.endLineNumber);
      if (reveal.focus) shown.focus();
      return undefined;
    });
  }, [withModel, file, reveal]);

  useEffect(() => {
    const prefix = monaco.Uri.parse(`file://${folder}`).path;
    // Dispose later, once the editor has left the old model and saved its view state.
    return () =>
      queueMicrotask(() => {
        for (const model of monaco.editor.getModels())
          if (model.uri.path.startsWith(prefix) && !model.isAttachedToEditor()) model.dispose();
      });
  }, [folder]);

  function mount(mounted: CodeEditor): void {
    letTabLeaveAfterEscape(mounted);
    setEditor(mounted);
  }

  return (
    <div className="relative size-full">
      <Editor
        path={path}
        language={language}
        theme={THEME}
        value={text}
        options={options}
        loading={<StillText text={text} language={language} />}
        onMount={mount}
        // If `value` lagged behind fast typing, the wrapper would write the older text back and move the cursor.
        onChange={(value = "") => flushSync(() => onChange(value))}
      />
      {/* Monaco's own placeholder doesn't notice a change of model. */}
      {text === "" && (
        <p className="pointer-events-none absolute top-2 right-4 left-15 font-mono text-comment text-sm leading-5">
          {placeholder}
        </p>
      )}
    </div>
  );
}

function letTabLeaveAfterEscape(editor: CodeEditor): void {
  editor.onKeyDown(({ keyCode }) => {
    if (keyCode === monaco.KeyCode.Tab || keyCode === monaco.KeyCode.Shift) return;
    editor.updateOptions({ tabFocusMode: keyCode === monaco.KeyCode.Escape });
  });
  editor.onDidBlurEditorText(() => editor.updateOptions({ tabFocusMode: false }));
}
