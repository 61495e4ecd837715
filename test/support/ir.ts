import { must } from "../../lib/core/unreachable";
import { lowerProgram } from "../../lib/program/ir/program";
import type {
  AssignTarget,
  Body,
  EffectSummary,
  Expr,
  From,
  Gap,
  Into,
  Query,
  Statement,
  Write,
} from "../../lib/program/ir/types";
import type { Catalog, Relation } from "../../lib/schema/catalog/types";
import { load } from "./sandbox";

export function catalogRelation(catalog: Catalog, name: string): Relation {
  return must(
    [...catalog.relations.values()].find((one) => one.name === name && one.origin === "app"),
    name,
  );
}

/** Loads a schema that must have no errors, and lowers it. */
export async function lowered(sql: string) {
  const { db, catalog, failures } = await load(sql);
  if (failures.length > 0) throw new Error(JSON.stringify(failures));
  const program = await lowerProgram(db, catalog);
  const routine = (name: string) =>
    must(
      [...catalog.routines.values()].find((one) => one.name === name && one.origin === "app"),
      name,
    );
  const relation = (name: string) => catalogRelation(catalog, name);
  const code = (name: string) => must(program.relations.get(relation(name).oid));
  const body = (name: string) => must(program.bodies.get(routine(name).oid));
  const printer = (of?: Body) => new Printer(catalog, of);
  return {
    db,
    catalog,
    program,
    routine,
    relation,
    code,
    body,
    printer,
    text: (name: string) => printer(body(name)).body(),
  };
}

/** Prints the IR as compact pseudo-SQL. Sources are lettered in the order in which they appear. */
export class Printer {
  private readonly sources = new Map<number, string>([
    [0, "row"],
    [1, "old"],
  ]);

  constructor(
    private readonly catalog: Catalog,
    private readonly of?: Body,
  ) {}

  body(): string {
    return this.statements(must(this.of).statements);
  }

  summary({ reads, writes, calls, alters, writesUnlisted, anything, setsSession }: EffectSummary): string {
    const changes = [...writes].flatMap(([oid, kinds]) => {
      const { name, columns } = must(this.catalog.relations.get(oid));
      const updated = columns.filter((_, index) => kinds.update.has(index)).map((column) => column.name);
      const whole = (["insert", "delete", "truncate"] as const).filter((kind) => kinds[kind]);
      return [...whole.map((kind) => `${kind} ${name}`), ...(updated.length > 0 ? [`update ${name}(${updated})`] : [])];
    });
    const names = [
      ...[...reads].map((oid) => `read ${this.relation(oid)}`),
      ...[...calls].map((oid) => `call ${this.routine(oid)}`),
      ...[...alters].map((oid) => `alter ${this.relation(oid)}`),
      ...(writesUnlisted ? ["unlisted"] : []),
    ];
    return [...names, ...changes, ...(anything ? ["anything"] : []), ...(setsSession ? ["session"] : [])]
      .sort()
      .join(", ");
  }

  expr(node: Expr | null): string {
    if (!node) return "-";
    const type = this.catalog.types.get(node.type)?.name;
    switch (node.kind) {
      case "constant":
        if (node.text === null) return "null";
        return type === "int4" ? node.text : type === "text" ? `'${node.text}'` : `${type} '${node.text}'`;
      case "column":
        return `${this.source(node.source)}.${node.index}`;
      case "whole-row":
        return `${this.source(node.source)}.*`;
      case "variable":
        return this.slot(node.slot);
      case "field":
        return `${this.expr(node.record)}.${node.index}`;
      case "row":
        return `row(${this.list(node.fields)})`;
      case "array":
        return `[${this.list(node.items)}]`;
      case "subscript":
        return `${this.expr(node.container)}[${this.expr(node.index)}]`;
      case "and":
      case "or":
        return `(${node.operands.map((operand) => this.expr(operand)).join(` ${node.kind} `)})`;
      case "not":
        return `not ${this.expr(node.operand)}`;
      case "is":
        return `${this.expr(node.operand)} is ${node.test}`;
      case "distinct":
      case "nullif":
        return `${node.kind}(${this.list(node.equals.args)})`;
      case "call":
        if (node.operator && node.args.length === 2)
          return `(${node.args.map((arg) => this.expr(arg)).join(` ${node.operator} `)})`;
        return `${this.routine(node.routine)}(${this.list(node.args)})`;
      case "convert":
        return `${node.via}<${type}>(${this.expr(node.operand)})`;
      case "case":
        return `case ${node.arms.map((arm) => `${this.expr(arm.when)} ? ${this.expr(arm.result)} : `).join("")}${this.expr(node.otherwise)}`;
      case "coalesce":
      case "least":
      case "greatest":
        return `${node.kind}(${this.list(node.operands)})`;
      case "array-test":
        return `${node.all ? "all" : "any"}${this.expr(node.test)}`;
      case "exists":
      case "scalar":
      case "array-of":
        return `${node.kind}(${this.query(node.query)})`;
      case "query-test":
        return `${node.all ? "all" : "any"}(${this.query(node.query)}) ${this.source(node.source)}: ${this.expr(node.test)}`;
      case "aggregate":
        return `${this.routine(node.routine)}(${node.distinct ? "distinct " : ""}${this.list(node.args)})${this.clause("filter", node.filter)}`;
      case "keyword":
        return node.name;
      case "opaque":
        return this.gap(node.gap);
    }
  }

  query(node: Query): string {
    if (node.kind === "opaque") return this.gap(node.gap);
    if (node.kind === "values") return `values ${node.rows.map((row) => `(${this.list(row)})`).join(", ")}`;
    if (node.kind !== "select") return `(${this.query(node.left)}) ${node.kind} (${this.query(node.right)})`;
    const from = this.froms(node.from);
    return [
      `select ${this.list(node.outputs)}`.trim() + from + this.clause("where", node.where),
      node.grouping ? ` group(${this.list(node.grouping.keys)})${this.clause("having", node.grouping.having)}` : "",
      ...node.orderBy.map(({ key, descending }) => ` order ${this.expr(key)}${descending ? " desc" : ""}`),
      node.keeps === "all" ? "" : ` keep ${node.keeps}`,
    ].join("");
  }

  statements(list: readonly Statement[]): string {
    return list.map((statement) => this.statement(statement)).join("; ");
  }

  private statement(node: Statement): string {
    const block = (list: readonly Statement[]) => `{ ${this.statements(list)} }`;
    switch (node.kind) {
      case "assign":
        return `${this.target(node.target)} := ${this.expr(node.value)}`;
      case "select":
        return this.query(node.query) + this.into(node.into, node.strict);
      case "write":
        return `${node.emits ? "emit " : ""}${this.write(node.write)}${this.into(node.into, node.strict)}`;
      case "row-count":
        return `${this.target(node.target)} := row_count`;
      case "if":
        return `if ${this.expr(node.condition)} ${block(node.consequent)}${node.alternative.length > 0 ? ` else ${block(node.alternative)}` : ""}`;
      case "return":
        return node.value ? `return ${this.expr(node.value)}` : "return";
      case "emit":
        return `emit ${this.query(node.query)}`;
      case "try":
        return `try ${block(node.body)} catch${node.catchesAll ? " all" : ""} ${node.handlers.map(block).join(" ")}`;
      case "loop":
        return `loop ${node.over ? `${this.query(node.over.query)}${this.into(node.over.into, false)} ` : ""}${block(node.body)}`;
      case "opaque":
        return [
          this.gap(node.gap),
          ...node.assigns.map((slot) => `sets ${this.slot(slot)}`),
          node.returns ? "returns" : "",
        ]
          .join(" ")
          .trim();
      default:
        return node.kind;
    }
  }

  private write(node: Write): string {
    const sets = (list: readonly { column: number; value: Expr | null }[]) =>
      ` set ${list.map(({ column, value }) => `${column} = ${value ? this.expr(value) : "default"}`).join(", ")}`;
    let text = `${node.kind} ${this.relation(node.relation)} ${this.source(node.source)}${this.froms(node.from)}`;
    if (node.kind !== "delete") text += sets(node.assignments);
    if (node.kind !== "insert") text += this.clause("where", node.where);
    else if (node.onConflict) {
      const { keys, update } = node.onConflict;
      const { uniqueKeys } = must(this.catalog.relations.get(node.relation));
      text += ` conflict(${keys?.map((oid) => uniqueKeys.find((key) => key.oid === oid)?.name) ?? "any"})`;
      if (update)
        text += ` ${this.source(update.excluded)}${sets(update.assignments)}${this.clause("where", update.where)}`;
    }
    return (
      text +
      (node.returning.length > 0 ? ` returning ${this.list(node.returning)}` : "") +
      (node.readsTarget ? " reads" : "")
    );
  }

  private froms(list: readonly From[]): string {
    return list.length > 0 ? ` from ${list.map((from) => this.from(from)).join(", ")}` : "";
  }

  private from(node: From): string {
    if (node.kind === "join")
      return `(${this.from(node.left)} ${node.join} ${this.from(node.right)}${this.clause("on", node.on)})`;
    if (node.kind === "relation")
      return `${node.only ? "only " : ""}${this.relation(node.relation)} ${this.source(node.source)}`;
    const text =
      node.kind === "query" ? `(${this.query(node.query)})` : this.expr(node.call) + (node.spread ? ".*" : "");
    return `${text} ${this.source(node.source)}`;
  }

  private gap({ what, summary, inputs }: Gap): string {
    const parts = [
      what.replace(/ \(.*/s, ""),
      this.summary(summary),
      inputs.length > 0 ? `of ${this.list(inputs)}` : "",
    ];
    return `<${parts.filter(Boolean).join(" | ")}>`;
  }

  private into(into: Into | null, strict: boolean): string {
    if (!into) return "";
    const targets =
      into.kind === "record"
        ? `${this.slot(into.slot)}.*`
        : into.targets.map((target) => this.target(target)).join(", ");
    return ` into ${strict ? "strict " : ""}${targets}`;
  }

  private target({ slot, field }: AssignTarget): string {
    return field === null ? this.slot(slot) : `${this.slot(slot)}.${field}`;
  }

  /** Later variables of one name get a prime each. */
  private slot(slot: number): string {
    const name = this.of?.variables[slot]?.name ?? `$${slot}`;
    return name + "'".repeat(this.of?.variables.slice(0, slot).filter((other) => other.name === name).length ?? 0);
  }

  private source(id: number): string {
    if (!this.sources.has(id)) this.sources.set(id, String.fromCharCode(63 + this.sources.size));
    return must(this.sources.get(id));
  }

  private clause(keyword: string, expr: Expr | null): string {
    return expr ? ` ${keyword} ${this.expr(expr)}` : "";
  }

  private list(exprs: readonly Expr[]): string {
    return exprs.map((expr) => this.expr(expr)).join(", ");
  }

  private relation(oid: number): string {
    const { schema, name } = must(this.catalog.relations.get(oid));
    return schema === "public" ? name : `${schema}.${name}`;
  }

  private routine(oid: number): string {
    const { schema, name } = must(this.catalog.routines.get(oid));
    return schema === "public" || schema === "pg_catalog" ? name : `${schema}.${name}`;
  }
}
