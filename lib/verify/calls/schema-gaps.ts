/** Where the SQL may not be the whole schema. No refusal is claimed there. */

import { groupBy } from "../../core/collections";
import type { CheckRequest } from "../../core/types";
import { tableName } from "../../schema/catalog/lookup";
import type { Oid, Relation } from "../../schema/catalog/types";
import type { LoadedSchema } from "../../schema/database/load";
import type { GeneratedTable } from "../../schema/input/generated-types";
import { readGeneratedTypes } from "../../schema/input/generated-types";
import { once } from "../encode/request";
import type { ApiRejection } from "./types";

export class SchemaGaps {
  private readonly generated: () => readonly GeneratedTable[];
  private readonly failedText: () => string;

  constructor(
    private readonly loaded: LoadedSchema,
    private readonly request: CheckRequest,
  ) {
    const { generatedTypes, files, looseFiles = [] } = request;
    this.generated = once(() => (generatedTypes && readGeneratedTypes(generatedTypes)?.tables) || []);
    this.failedText = once(() => {
      const failed = groupBy(
        loaded.failures.filter(({ affects }) => affects !== "nothing"),
        ({ location }) => location?.file,
      );
      return [...files, ...looseFiles]
        .flatMap(({ name, text }) => {
          const lines = failed.has(name) ? text.split(/\r\n|\r|\n/) : [];
          return (failed.get(name) ?? []).flatMap(({ location: { line, end_line: end = line } }) =>
            lines.slice(line - 1, end),
          );
        })
        .join("\n");
    });
  }

  /** Whether the table was made up so that the rest would load. */
  isGuessed(relation: Relation): boolean {
    return this.loaded.placeholders.has(relation.oid) || this.loaded.missingTables.includes(tableName(relation));
  }

  /** Whether a statement that failed to load could have changed one of these tables or functions. */
  mayDiffer(objects: readonly Oid[]): boolean {
    return this.loaded.failures.some(({ affects }) =>
      typeof affects === "string"
        ? affects === "everything"
        : objects.some((oid) => affects.altered.has(oid) || affects.changed.has(oid)),
    );
  }

  /** Whether the generated types or a failed statement suggest that the real database has what the call lacks. */
  mayHave(rejection: ApiRejection): boolean {
    const { kind, name } = rejection;
    if (kind === "no-filter" || kind === "ambiguous-embed") return false;
    const word = name.replace(/[^\w ]/g, "\\$&");
    if (new RegExp(`\\b${word}\\b`, "i").test(this.failedText()) || this.mayDiffer([])) return true;
    const types = this.request.generatedTypes?.text ?? "";
    if (!("on" in rejection)) {
      const declared = new RegExp(`\\b${word}"?:\\s*[{|]([^}]*)`).exec(types)?.[1];
      if (rejection.kind === "wrong-arguments")
        return rejection.sent.length > 0 && rejection.sent.every((sent) => declared?.includes(sent));
      return declared !== undefined && (kind === "no-table" || kind === "no-function");
    }
    const { on } = rejection;
    if (this.isGuessed(on)) return true;
    const tables = this.generated();
    const own = tables.find((table) => table.name.name === on.name);
    if (kind === "no-column")
      return own ? own.columns.some((column) => column.name === name) : new RegExp(`\\b${word}:`).test(types);
    const isLinked = (from: GeneratedTable | undefined, to: string): boolean =>
      from?.foreignKeys.some(({ target, columns }) => target === to || columns.join() === to) ?? false;
    return (
      isLinked(own, name) ||
      isLinked(
        tables.find((table) => table.name.name === name),
        on.name,
      )
    );
  }
}
