/** The app's files as modules. A file is parsed only when something in it is needed. */

import type * as t from "@babel/types";
import { getOrCreate } from "../../core/collections";
import type { SourceFile } from "../../core/request";
import type { CodeNote, Location } from "../../core/types";
import { must } from "../../core/unreachable";
import { ImportPaths } from "./import-paths";
import { parseProgram } from "./parse";
import { isCallNode, lastName, nodesBelow, parentNode } from "./syntax";

/** A call, a `new`, or a JSX element, which calls its component. */
export type Invocation = t.CallExpression | t.OptionalCallExpression | t.NewExpression | t.JSXOpeningElement;

export interface AppModule {
  readonly file: SourceFile;
  readonly program: t.Program;
  readonly nodes: readonly t.Node[];
  readonly identifiers: ReadonlyMap<string, readonly t.Identifier[]>;
  /** By the last name of what they invoke. */
  readonly invocations: ReadonlyMap<string, readonly Invocation[]>;
}

const INVOKED_NAME = /(?<![\w$])(?:(?<=<)[A-Z][\w$]*|[\w$]+(?=[(<]|\?\.\())/g;

export class AppModules {
  readonly paths: ImportPaths;
  readonly unparsed: CodeNote[] = [];
  private readonly byName: ReadonlyMap<string, SourceFile>;
  private readonly parsed = new Map<string, AppModule | null>();
  private invokers: Map<string, string[]> | null = null;
  private readonly byProgram = new Map<t.Node, AppModule>();

  constructor(
    readonly files: readonly SourceFile[],
    private readonly onParse: () => void,
  ) {
    this.byName = new Map(files.map((file) => [file.name, file]));
    this.paths = new ImportPaths([...this.byName.keys()]);
  }

  textOf(name: string): string {
    return this.byName.get(name)?.text ?? "";
  }

  /** Null if there is no such file, or it doesn't parse. */
  named(name: string | undefined): AppModule | null {
    const file = this.byName.get(name ?? "");
    return file ? getOrCreate(this.parsed, file.name, () => this.parse(file)) : null;
  }

  /** The modules whose text passes a cheap test. */
  matching(test: (file: SourceFile) => boolean): AppModule[] {
    return this.files.filter(test).flatMap(({ name }) => this.named(name) ?? []);
  }

  /** The files whose text looks as if it calls, constructs or renders something of this name. */
  filesInvoking(name: string): readonly string[] {
    if (!this.invokers) {
      this.invokers = new Map();
      for (const file of this.files)
        for (const invoked of new Set(file.text.match(INVOKED_NAME)))
          getOrCreate(this.invokers, invoked, () => []).push(file.name);
    }
    return this.invokers.get(name) ?? [];
  }

  of(node: t.Node): AppModule {
    let root = node;
    for (let parent = parentNode(node); parent; parent = parentNode(parent)) root = parent;
    return must(this.byProgram.get(root), "a node's module");
  }

  sourceOf(node: t.Node): string {
    return this.of(node).file.text.slice(node.start ?? 0, node.end ?? 0);
  }

  locate(node: t.Node): Location {
    const { start, end } = must(node.loc, "a node's position");
    const file = this.of(node).file.name;
    return { file, line: start.line, column: start.column + 1, end_line: end.line, end_column: end.column + 1 };
  }

  private parse(file: SourceFile): AppModule | null {
    this.onParse();
    const program = parseProgram(file);
    if ("detail" in program) {
      this.unparsed.push(program);
      return null;
    }
    const nodes = nodesBelow(program);
    const [identifiers, invocations] = [new Map<string, t.Identifier[]>(), new Map<string, Invocation[]>()];
    for (const node of nodes) {
      if (node.type === "Identifier") getOrCreate(identifiers, node.name, () => []).push(node);
      if (!isCallNode(node) && node.type !== "NewExpression" && node.type !== "JSXOpeningElement") continue;
      const name = lastName(invokedBy(node));
      if (name !== null) getOrCreate(invocations, name, () => []).push(node);
    }
    const module = { file, program, nodes, identifiers, invocations };
    this.byProgram.set(program, module);
    return module;
  }
}

export function invokedBy(invocation: Invocation): t.Node {
  return invocation.type === "JSXOpeningElement" ? invocation.name : invocation.callee;
}
