"use client";

import { Link2, PanelLeftClose, PanelLeftOpen } from "lucide-react";
import { type ReactNode, useCallback, useMemo } from "react";
import type { ExampleApp } from "../content/examples";
import type { SourceFile } from "../lib/core/request";
import type { Report } from "../lib/core/types";
import type { Workspace } from "../lib/features/share/workspace";
import { ActionsContext } from "./actions";
import { IntentPane } from "./editor/IntentPane";
import { SchemaPane } from "./editor/SchemaPane";
import { AppliedFixes } from "./fix/AppliedFixes";
import { FixDialog } from "./fix/FixDialog";
import { CheckButton } from "./header/CheckButton";
import { ExampleMenu } from "./header/ExampleMenu";
import { ExportMenu } from "./header/ExportMenu";
import { OpenMenu } from "./header/OpenMenu";
import { OptionsMenu } from "./header/OptionsMenu";
import { SiteHeader } from "./header/SiteHeader";
import { LinkNotice, UndoNotice, UpdateNotice } from "./Notices";
import { useOpening } from "./open/useOpening";
import { answersIn, GivenAnswers } from "./report/answers";
import { type FindingSelection, selectedIn } from "./results/causes";
import { PrintedReport } from "./results/PrintedReport";
import { StatusBar } from "./StatusBar";
import { ShareDialog } from "./share/ShareDialog";
import { currentReport, isChecking } from "./state/checker";
import { afterPasteOver } from "./state/projects";
import { useActionsFor } from "./state/useActionsFor";
import { type Navigation, useNavigation } from "./state/useNavigation";
import { useOffline } from "./state/useOffline";
import { useOutline } from "./state/useOutline";
import { usePlayground } from "./state/usePlayground";
import { fromExample, fromText, hasFixes, withText } from "./state/workspace";
import { Button } from "./ui/Button";
import { writePreference } from "./ui/preferences";
import { SplitPanes } from "./ui/SplitPanes";
import { Tabs } from "./ui/Tabs";
import { ViewPane } from "./ViewPane";
import { RESULT_VIEWS } from "./views";

type Props = {
  examples: readonly [ExampleApp, ...ExampleApp[]];
  /** The engine's report on the first example, computed when the site was built. */
  openingReport: Report;
};

/** On a narrow screen, the editors and the views share one row of tabs. */
const NARROW_TABS = [...RESULT_VIEWS, { id: "schema", label: "Schema" }, { id: "intent", label: "Intent" }];

export function Playground({ examples, openingReport }: Props): ReactNode {
  const { work, check, ...services } = usePlayground(examples, openingReport);
  const { store, checker, supervisor } = services;
  const [place, move] = useNavigation(work);
  const [opener, openingDialogs] = useOpening(store, examples);
  const actions = useActionsFor(services, move, opener);
  const outlined = useOutline(supervisor, check);
  const offline = useOffline(check.phase.kind === "done" || check.phase.kind === "idle");
  const select = useCallback((selection: FindingSelection) => move({ selection }), [move]);

  const { workspace, opened } = work;
  const report = currentReport(check);
  const edit = (change: Partial<Workspace>): void => store.edit(change);
  const open = (next: Workspace, title: string): void => opener.open({ workspace: next, account: null }, title);
  const only = (...panes: Navigation["pane"][]): string => (panes.includes(place.pane) ? "" : "max-wide:hidden");
  const highlighted =
    place.highlighted && report?.findings.some((finding) => finding === place.highlighted) ? place.highlighted : null;
  const editor = { workspace, report, outline: outlined.outline, reveal: place.reveal, highlighted, opened };

  const example = examples.find(({ schema }) => workspace.files.length === 1 && schema === workspace.files[0]?.text);
  const answers = useMemo(() => answersIn(check.request.intent ?? ""), [check.request.intent]);

  function showView(view: string): void {
    move({ pane: "results", view });
    if (view === "report" || view === "findings") writePreference("view", view);
  }

  function toggleEditors(): void {
    move({ showsEditors: !place.showsEditors });
    writePreference("editors", place.showsEditors ? "hidden" : "shown");
  }

  function type(file: SourceFile): void {
    const before = store.getState().workspace;
    const change = afterPasteOver(before, file, examples);
    if (!change?.files) edit(withText(before, file.name, file.text));
    if (change) store.apply("This is another schema, so the earlier one's intent or fixes were taken out.", change);
  }

  return (
    <ActionsContext value={actions}>
      <div className="flex h-dvh flex-col overflow-hidden print:hidden">
        <SiteHeader
          actions={
            <>
              <ExportMenu report={report} work={work} />
              <Button look="quiet" icon={Link2} aria-label="Share" onClick={() => move({ isSharing: true })}>
                <span className="max-md:hidden">Share</span>
              </Button>
              <CheckButton className={place.showsEditors ? "max-wide:hidden" : "hidden!"} onRun={() => checker.run()} />
            </>
          }
        >
          <OpenMenu
            onPrevious={work.previous ? () => store.reopenPrevious() : undefined}
            onEmpty={() => open(fromText(""), "an empty editor")}
          />
          <ExampleMenu
            examples={examples}
            workspace={workspace}
            onOpen={(example) => open(fromExample(example), `“${example.title}”`)}
          />
          <OptionsMenu workspace={workspace} onChange={edit} />
        </SiteHeader>
        {offline.update && <UpdateNotice onUpdate={offline.update} />}
        <LinkNotice store={store} work={work} onKeep={() => open(workspace, "the link's workspace")} />
        {hasFixes(workspace) && <AppliedFixes isStale={report === null} />}
        {openingDialogs}
        <Tabs
          label="Panes"
          tabs={NARROW_TABS}
          shown={place.pane === "results" ? place.view : place.pane}
          className="wide:hidden h-10 text-xs sm:text-[13px] max-sm:*:px-1!"
          onShow={(id) => (id === "schema" || id === "intent" ? move({ pane: id }) : showView(id))}
        />
        <main className="flex min-h-0 flex-1">
          <SplitPanes
            label="Editors' width"
            direction="across"
            initial={46}
            isCollapsed={!place.showsEditors}
            className="flex-1"
          >
            <SplitPanes
              label="Schema's height"
              direction="down"
              initial={66}
              className={`${only("schema", "intent")} ${place.showsEditors ? "" : "wide:hidden"}`}
            >
              <SchemaPane
                {...editor}
                className={only("schema")}
                onEdit={edit}
                onType={type}
                onApply={(done, change) => store.apply(done, change)}
              />
              <IntentPane {...editor} className={only("intent")} onEdit={edit} />
            </SplitPanes>
            <GivenAnswers value={answers}>
              <ViewPane
                key={opened}
                shown={place.view}
                className={only("results")}
                work={work}
                check={check}
                outlined={outlined}
                selection={place.selection}
                consoleFinding={place.consoleFinding}
                example={example}
                actions={
                  <Button
                    look="small"
                    icon={place.showsEditors ? PanelLeftClose : PanelLeftOpen}
                    onClick={toggleEditors}
                  >
                    {place.showsEditors ? "Hide the SQL" : "Show the SQL"}
                  </Button>
                }
                onShow={showView}
                onSelect={select}
                onEdit={(change) => edit(change(store.getState().workspace))}
              />
            </GivenAnswers>
          </SplitPanes>
        </main>
        <UndoNotice store={store} work={work} />
        <StatusBar state={check} isSaved={work.isSaved} worksOffline={offline.isReady} onStop={() => checker.stop()} />
        {place.fixing && report && check.checked && (
          <FixDialog
            checked={check.checked}
            subject={place.fixing}
            isReady={!isChecking(check)}
            onClose={() => move({ fixing: null })}
          />
        )}
        {place.isSharing && (
          <ShareDialog
            workspace={workspace}
            report={report}
            finding={selectedIn(report, place.selection)}
            onClose={() => move({ isSharing: false })}
          />
        )}
      </div>
      <PrintedReport report={report} work={work} />
    </ActionsContext>
  );
}
