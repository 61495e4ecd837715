/** Reads Postgres's wire protocol, and records a script with the same effect as the clients' statements. */

import { quoteLiteral } from "../../lib/core/sql/quote";
import { tokenize } from "../../lib/core/sql/tokens";
import { splitStatements } from "../../lib/schema/input/statements";

const HEADER_BYTES = 5;

class Fields {
  private at = 0;
  constructor(private readonly body: Buffer) {}

  bytes(length: number): Buffer {
    this.at += length;
    return this.body.subarray(this.at - length, this.at);
  }

  text(): string {
    return this.bytes(this.body.indexOf(0, this.at) + 1 - this.at)
      .subarray(0, -1)
      .toString();
  }

  list<T>(read: () => T): T[] {
    return Array.from({ length: this.bytes(2).readUInt16BE() }, read);
  }
}

function* messagesIn(data: Buffer): Generator<{ type: string; fields: Fields }> {
  for (let at = 0; at + HEADER_BYTES <= data.length; ) {
    const end = at + 1 + data.readUInt32BE(at + 1);
    yield { type: String.fromCharCode(data.readUInt8(at)), fields: new Fields(data.subarray(at + HEADER_BYTES, end)) };
    at = end;
  }
}

function withParameters(sql: string, literals: readonly string[]): string {
  return tokenize(sql).reduceRight((text, { kind, start }) => {
    const [mark, position] = (kind === "symbol" && /^\$(\d+)/.exec(sql.slice(start))) || [];
    const literal = literals[Number(position) - 1];
    return mark && literal ? text.slice(0, start) + literal + text.slice(start + mark.length) : text;
  }, sql);
}

export class WireRecorder {
  private readonly kept: string[] = [];
  private readonly prepared = new Map<string, string>();
  private readonly portals = new Map<string, string>();
  /** The statements that have succeeded since the last ReadyForQuery. */
  private done: string[] = [];
  private hasFailed = false;
  isInTransaction = false;

  /** Records one client message together with Postgres's whole reply. */
  record(request: Buffer, reply: Buffer): void {
    const running = [...messagesIn(request)].flatMap(({ type, fields }) => this.statementsRunBy(type, fields));
    for (const { type, fields } of messagesIn(reply)) {
      if (type === "E") this.hasFailed = true;
      if (type === "Z") this.settle(fields.bytes(1).toString() !== "I");
      const statement = type === "C" ? running.shift() : undefined;
      // COMMIT in a failed transaction rolls it back.
      if (statement)
        this.done.push(fields.text() === "ROLLBACK" && !/^rollback\b/i.test(statement) ? "rollback" : statement);
    }
  }

  script(): string {
    return [...this.kept, ...(this.isInTransaction ? ["rollback"] : [])].map((sql) => `${sql};\n`).join("");
  }

  private statementsRunBy(type: string, fields: Fields): string[] {
    if (type === "P") this.prepared.set(fields.text(), fields.text());
    if (type === "B") this.bind(fields);
    const text = type === "Q" ? fields.text() : type === "E" ? this.portals.get(fields.text()) : undefined;
    return splitStatements({ name: "", text: text ?? "" }).map((statement) => statement.text);
  }

  private bind(fields: Fields): void {
    const portal = fields.text();
    const sql = this.prepared.get(fields.text()) ?? "";
    const isBinary = fields.list(() => fields.bytes(2).readUInt16BE()).includes(1);
    const literals = fields.list(() => {
      const length = fields.bytes(4).readInt32BE();
      return length < 0 ? "null" : quoteLiteral(fields.bytes(length).toString());
    });
    // Binary parameters can't be written as literals. Drivers use them for catalog queries, which are dropped. A write
    // keeps its $1, and fails on replay.
    const isLookUp = /^\s*(select|with)\b/i.test(sql);
    if (isBinary && literals.length > 0) this.portals.set(portal, isLookUp ? "" : sql);
    else this.portals.set(portal, withParameters(sql, literals));
  }

  /** An error rolls back the earlier statements of the same message, unless one of them committed. */
  private settle(staysInTransaction: boolean): void {
    const isIdle = !this.isInTransaction && this.done.length === 0;
    if (this.hasFailed && !isIdle) {
      if (!this.isInTransaction) this.done.unshift("begin");
      if (!staysInTransaction) this.done.push("rollback");
    }
    this.kept.push(...this.done);
    this.done = [];
    this.hasFailed = false;
    this.isInTransaction = staysInTransaction;
  }
}
