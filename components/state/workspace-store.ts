import { isPermalink, readLink } from "../../lib/features/share/link";
import { type Workspace, writeWorkspace } from "../../lib/features/share/workspace";
import { messageOf } from "../../workers/protocol";
import { Observable } from "./observable";
import type { Saved, StorageSlot, Work, WorkStorage } from "./storage";

export interface UndoStep {
  readonly done: string;
  /** The previous values of the fields that the step changed. */
  readonly before: Partial<Workspace>;
}

export interface WorkspaceState extends Saved {
  readonly history: readonly UndoStep[];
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
  private readonly failed = new Set<StorageSlot>();
  private isSaving = false;
  private visits = 0;

  constructor(
    private readonly storage: WorkStorage,
    opening: Workspace,
  ) {
    const work = { workspace: opening, account: null };
    super({ ...work, link: "", history: [], opened: 0, isTyping: false, isSaved: true, linkError: null });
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
    let shown: Saved = { ...this.own, link: "" };
    let linkError = null;
    if (isPermalink(fragment)) {
      try {
        const edited = await this.storage.load("link");
        shown =
          edited?.link === fragment ? edited : { workspace: await readLink(fragment), account: null, link: fragment };
      } catch (error) {
        linkError = messageOf(error);
      }
    }
    if (visit === this.visits) this.show(shown, linkError);
  }

  /** Loads what another tab has saved, which the next edit here would otherwise overwrite. */
  async catchUp(): Promise<void> {
    const before = this.state;
    if (before.opened === 0 || before.link !== "" || !this.isOwnSaved) return;
    const saved = await this.storage.load("own");
    if (!saved || this.state !== before || writeWorkspace(saved.workspace) === writeWorkspace(before.workspace)) return;
    this.own = saved;
    this.show(saved, null);
  }

  /** Replaces the user's own work. */
  open(work: Work): void {
    this.visits++;
    this.show({ workspace: work.workspace, account: work.account, link: "" }, null);
    this.save();
  }

  /** A typed change. Undo steps on the same fields are dropped, because undoing them would lose this change. */
  edit(change: Partial<Workspace>): void {
    const history = this.state.history.filter(({ before }) => Object.keys(change).every((key) => !(key in before)));
    this.change(change, history, true);
  }

  apply(done: string, change: Partial<Workspace>): void {
    const { workspace, history } = this.state;
    const before = Object.fromEntries(Object.keys(change).map((key) => [key, workspace[key as keyof Workspace]]));
    this.change(change, [...history, { done, before }], false);
  }

  undo(): void {
    const step = this.state.history.at(-1);
    if (step) this.change(step.before, this.state.history.slice(0, -1), false);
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

  private show(saved: Saved, linkError: string | null): void {
    this.update({ ...saved, history: [], opened: this.state.opened + 1, isTyping: false, linkError });
  }

  private change(change: Partial<Workspace>, history: readonly UndoStep[], isTyping: boolean): void {
    this.update({ workspace: { ...this.state.workspace, ...change }, history, isTyping });
    if (this.state.opened > 0) this.save();
  }

  /** Saves at once. Changes made during a write are saved together in the next one. */
  private async save(): Promise<void> {
    const { workspace, account, link } = this.state;
    if (link === "") this.own = { workspace, account };
    this.unsaved.set(link === "" ? "own" : "link", { workspace, account, link });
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
