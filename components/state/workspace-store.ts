import { isPermalink, readLink } from "../../lib/features/share/link";
import { type Workspace, writeWorkspace } from "../../lib/features/share/workspace";
import { messageOf } from "../../workers/protocol";
import { Observable } from "./observable";
import type { Saved, StorageSlot, Work, WorkStorage } from "./storage";

export interface UndoStep {
  readonly done: string;
  /** The previous values of the fields that the step changed. Null if it replaced the whole work. */
  readonly before: Partial<Workspace> | null;
}

export interface WorkspaceState extends Saved {
  readonly history: readonly UndoStep[];
  /** The user's work that was last replaced as a whole. */
  readonly previous: Work | null;
  /** The link's workspace as its sender made it. Null for the user's own work. */
  readonly sent: Workspace | null;
  /** Counts the times that the whole workspace was replaced. It is 0 until saved work has been loaded. */
  readonly opened: number;
  /** Whether the last change was typed, so that more is likely to follow. */
  readonly isTyping: boolean;
  readonly isSaved: boolean;
  /** Why the link in the address could not be opened. */
  readonly linkError: string | null;
}

/** Holds the workspace, saves it, and can undo changes. Work that came by a link is kept apart from the user's own. */
export class WorkspaceStore extends Observable<WorkspaceState> {
  private own: Work;
  private readonly unsaved = new Map<StorageSlot, Saved>();
  /** Changes to links that are not stored yet, or could not be. */
  private readonly editedLinks = new Map<StorageSlot, Saved>();
  private readonly failed = new Set<StorageSlot>();
  private isSaving = false;
  private visits = 0;

  constructor(
    private readonly storage: WorkStorage,
    opening: Workspace,
    private readonly isWorthKeeping: (workspace: Workspace) => boolean = () => false,
  ) {
    const work = { workspace: opening, account: null };
    super({
      ...work,
      link: "",
      history: [],
      previous: null,
      sent: null,
      opened: 0,
      isTyping: false,
      isSaved: true,
      linkError: null,
    });
    this.own = work;
  }

  /** The user's own workspace, also while a link is shown. */
  get ownWorkspace(): Workspace {
    return this.own.workspace;
  }

  /** Shows the workspace in the URL's link, or else the user's own. It saves nothing. */
  async visit(fragment: string): Promise<void> {
    const visit = ++this.visits;
    if (this.isOwnSaved) this.own = (await this.storage.load("own")) ?? this.own;
    const previous = this.state.previous ?? (await this.storage.load("previous"));
    let sent = null;
    let shown: Saved = { ...this.own, link: "" };
    let linkError = null;
    if (isPermalink(fragment)) {
      try {
        sent = await readLink(fragment);
        const slot = slotOf(fragment);
        shown = this.editedLinks.get(slot) ??
          (await this.storage.load(slot)) ?? { workspace: sent, account: null, link: fragment };
      } catch (error) {
        linkError = messageOf(error);
      }
    }
    if (visit === this.visits) this.show(shown, { linkError, sent, previous });
  }

  /** Loads what another tab has saved, which the next edit here would otherwise overwrite. */
  async catchUp(): Promise<void> {
    const before = this.state;
    if (before.opened === 0 || before.link !== "" || !this.isOwnSaved) return;
    const saved = await this.storage.load("own");
    if (!saved || this.state !== before || writeWorkspace(saved.workspace) === writeWorkspace(before.workspace)) return;
    this.own = saved;
    this.show(saved);
  }

  /** Replaces the user's own work, and keeps that as the previous work. `done` is shown with an undo button. */
  open({ workspace, account }: Work, done?: string): void {
    this.visits++;
    const isKept = this.isWorthKeeping(this.own.workspace);
    const previous = isKept ? this.own : this.state.previous;
    if (isKept) this.unsaved.set("previous", { ...this.own, link: "" });
    const history = isKept && done !== undefined ? [{ done, before: null }] : [];
    this.show({ workspace, account, link: "" }, { previous, history });
    this.save();
  }

  /** Swaps the present work and the previous, so that nothing is lost. */
  reopenPrevious(): void {
    if (this.state.previous) this.open(this.state.previous);
  }

  /** A typed change. Undo steps on the same fields are dropped, because undoing them would lose this change. */
  edit(change: Partial<Workspace>): void {
    const history = this.state.history.filter(({ before }) =>
      Object.keys(change).every((key) => !(key in (before ?? {}))),
    );
    this.change(change, history, true);
  }

  apply(done: string, change: Partial<Workspace>): void {
    const { workspace, history } = this.state;
    const before = Object.fromEntries(Object.keys(change).map((key) => [key, workspace[key as keyof Workspace]]));
    this.change(change, [...history, { done, before }], false);
  }

  undo(): void {
    const step = this.state.history.at(-1);
    if (step?.before) this.change(step.before, this.state.history.slice(0, -1), false);
    else if (step) this.reopenPrevious();
  }

  /** Takes back the user's changes to a link, as a step that can be undone. */
  revertLink(): void {
    const { sent, workspace } = this.state;
    const cleared = Object.fromEntries(Object.keys(workspace).map((key) => [key, undefined]));
    if (sent) this.apply("Went back to what the link holds.", { ...cleared, ...sent });
  }

  forgetHistory(): void {
    this.update({ history: [] });
  }

  dismissLinkError(): void {
    this.update({ linkError: null });
  }

  private get isOwnSaved(): boolean {
    return !this.isSaving && !this.failed.has("own");
  }

  private show(saved: Saved, more: Partial<WorkspaceState> = {}): void {
    const opened = this.state.opened + 1;
    this.update({ ...saved, history: [], opened, isTyping: false, linkError: null, sent: null, ...more });
  }

  private change(change: Partial<Workspace>, history: readonly UndoStep[], isTyping: boolean): void {
    this.update({ workspace: { ...this.state.workspace, ...change }, history, isTyping });
    if (this.state.opened > 0) this.save();
  }

  /** Saves at once. Changes made during a write are saved together in the next one. */
  private async save(): Promise<void> {
    const { workspace, account, link } = this.state;
    if (link === "") this.own = { workspace, account };
    else this.editedLinks.set(slotOf(link), { workspace, account, link });
    this.unsaved.set(link === "" ? "own" : slotOf(link), { workspace, account, link });
    if (this.isSaving) return;
    this.isSaving = true;
    for (const [slot, saved] of this.unsaved) {
      this.unsaved.delete(slot);
      await this.storage.save(slot, saved).then(
        () => this.failed.delete(slot),
        () => this.failed.add(slot),
      );
      const isSaved = this.failed.size === 0;
      if (isSaved !== this.state.isSaved) this.update({ isSaved });
    }
    this.isSaving = false;
  }
}

function slotOf(fragment: string): StorageSlot {
  return `#${fragment.replace(/^#/, "")}`;
}
