import type { Question, Report } from "../../../lib/core/types";
import { inertLines } from "../../../lib/render/escape";
import type { TerminalOptions } from "../../../lib/render/terminal";
import { findingsIn } from "../../../lib/render/terminal/findings";
import { questionLines } from "../../../lib/render/terminal/questions";
import { indent } from "../../../lib/render/terminal/text";
import { createView, type TerminalView } from "../../../lib/render/terminal/view";
import { UsageError } from "../../errors";
import { type Host, write } from "../../host";

const REPLIES = ["yes", "no", "each", "skip", "quit"] as const;
type Reply = (typeof REPLIES)[number];

/** Asks questions on standard input. No question is asked twice, so the interview always ends. */
export class Interview {
  hasQuit = false;
  answered = 0;
  private readonly asked = new Set<string>();
  private readonly view: TerminalView;

  constructor(
    private readonly input: { readonly lines: AsyncIterator<string>; readonly isTyped: boolean },
    private readonly host: Host,
    options: TerminalOptions,
    private readonly save: (lines: string) => Promise<void>,
  ) {
    this.view = createView(options);
  }

  /** Asks the report's questions that are new, and returns the number of answers. */
  async round(report: Report): Promise<number> {
    const before = this.answered;
    const keysOf = (one: Question): string[] =>
      findingsIn(one, report).map(({ id, answers }) => `${id} ${answers?.yes}`);
    const open = report.questions.filter((one) => keysOf(one).some((key) => !this.asked.has(key)));
    for (const [index, one] of open.entries()) {
      if (this.hasQuit) break;
      for (const key of keysOf(one)) this.asked.add(key);
      await this.print(["", this.view.paint.dim(`${index + 1} of ${open.length}`)]);
      await this.ask(one, report);
    }
    return this.answered - before;
  }

  private async ask(one: Question, report: Report): Promise<void> {
    await this.print(questionLines(one, report, this.view, true));
    const reply = await this.reply(REPLIES.filter((choice) => choice !== "each" || one.findings.length > 1));
    if (reply === "quit") this.hasQuit = true;
    else if (reply === "each") {
      for (const index of one.findings) {
        const { title = "", detail = "", answers = one.answers } = report.findings[index] ?? {};
        if (this.hasQuit) break;
        await this.print([""]);
        await this.ask({ ...one, title, detail, answers, findings: [index], consequences: [] }, report);
      }
    } else if (reply !== "skip") {
      await this.save(one.answers[reply]);
      this.answered++;
      await this.print(indent(inertLines(one.answers[reply]).map(this.view.paint.green)));
    }
  }

  private async reply(choices: readonly Reply[]): Promise<Reply> {
    const { isTyped } = this.input;
    const prompt = choices
      .map((choice) => `[${choice.charAt(0)}]${choice.slice(1)}${choice === "each" ? " in turn" : ""}`)
      .join(", ");
    for (;;) {
      await write(this.host.stdout, `${this.view.paint.bold(`${prompt}?`)} `);
      const { done, value } = await this.input.lines.next();
      const word = done ? "quit" : value.trim().toLowerCase();
      const choice = choices.find((one) => one === word || one.charAt(0) === word);
      if (!isTyped || done) await this.print([choice ?? ""]);
      if (choice) return choice;
      // Piped input can't be asked again: reading on would give every later answer to the wrong question.
      if (!isTyped && word !== "")
        throw new UsageError(
          `"${word}" is not an answer`,
          `Use ${choices.join(", ")}. The answers before it are saved.`,
        );
    }
  }

  private print(lines: readonly string[]): Promise<void> {
    return write(this.host.stdout, `${lines.join("\n")}\n`);
  }
}
