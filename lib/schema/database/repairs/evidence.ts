/** What the generated types and the SQL say of the tables that no file creates. */

import { quoteIdent } from "../../../core/sql/quote";
import type { SourceFile } from "../../../core/types";
import { callsIn, mentionedNames } from "../../input/blocks";
import type { WrittenName } from "../../input/classify";
import {
  type GeneratedColumn,
  type GeneratedTable,
  type GeneratedTypes,
  readGeneratedTypes,
} from "../../input/generated-types";
import type { LoadStep } from "../plan";
import { type ColumnUse, columnUsesIn } from "./column-uses";
import { createdBy, nameKey, objectKey, plainSteps, tablesReferencedBy, writtenSql } from "./definitions";

export interface ColumnGuess {
  readonly name: string;
  /** SQL types to try, the likeliest first. An earlier one may not exist. */
  readonly types: readonly string[];
  readonly isRequired: boolean;
  readonly isKey: boolean;
}

const TYPES_BY_NAME: readonly (readonly [RegExp, string])[] = [
  [/^id$|_(id|by)$|[a-z]Id$/, "uuid"],
  [/_at$|[a-z]At$/, "timestamptz"],
  [/(^|_)date$|[a-z]Date$/, "date"],
  [/^(is|has)_/, "boolean"],
];
/** The SQL types that `string` and `number` can stand for. */
const NOT_STRINGS = /^(bool|numeric|decimal|(big|small)?int|real|double|float|json)/i;
const INTEGERS = /^(big|small)?int/i;

export class GuessEvidence {
  readonly generated: GeneratedTypes | null;
  private readonly uses = new Map<string, ColumnUse[]>();

  constructor(
    readonly steps: readonly LoadStep[],
    generatedTypes: SourceFile | undefined,
  ) {
    this.generated = generatedTypes ? readGeneratedTypes(generatedTypes) : null;
  }

  generatedTable(table: WrittenName): GeneratedTable | undefined {
    return this.generated?.tables.find(({ name }) => nameKey(name) === nameKey(table));
  }

  /** The statements that name the table, with the plain statements of a DO block in its place. */
  stepsNaming({ name }: WrittenName): LoadStep[] {
    const word = name.toLowerCase();
    return this.steps
      .filter(({ statement }) => statement.text.toLowerCase().includes(word))
      .flatMap((step) => (step.head.verb === "do" ? [step, ...plainSteps(step)] : step))
      .filter(({ statement }) => mentionedNames(statement.tokens).some((other) => other.name === name));
  }

  /** Whether a policy or a foreign key can't load without the table. */
  isNeeded(table: WrittenName): boolean {
    return this.stepsNaming(table).some(
      (step) =>
        (step.head.object === "policy" && step.head.verb === "create") ||
        tablesReferencedBy(step).some((target) => nameKey(target) === nameKey(table)),
    );
  }

  /** The columns that the table had before the SQL ran, so without those that the SQL adds. */
  columnsOf(table: WrittenName): ColumnGuess[] {
    const added = new Set(this.stepsNaming(table).flatMap(createdBy).map(objectKey));
    const isAdded = (name: string): boolean =>
      added.has(objectKey({ kind: "column", name: { schema: null, name }, table }));
    const used = this.usesOf(table).filter(({ isCertain }) => isCertain);
    const names = this.generatedTable(table)?.columns.map(({ name }) => name) ?? [
      "id",
      ...used.map(({ column }) => column),
    ];
    return [...new Set(names)].filter((name) => !isAdded(name)).map((name) => this.column(table, name));
  }

  column(table: WrittenName, name: string): ColumnGuess {
    const uses = this.usesOf(table).filter(({ column }) => column === name);
    // A foreign key fails on any other type than its own.
    const ranked = uses.toSorted(
      (a, b) => Number(b.isKey ?? false) - Number(a.isKey ?? false) || Number(b.isCertain) - Number(a.isCertain),
    );
    const implied = [
      ...ranked.flatMap(({ type }) => type ?? []),
      ...TYPES_BY_NAME.flatMap(([pattern, type]) => (pattern.test(name) ? type : [])),
    ];
    const generated = this.generatedTable(table)?.columns.find((column) => column.name === name);
    return {
      name,
      types: [...new Set(generated ? sqlTypesOf(generated, implied) : [...implied, "text"])],
      isRequired: generated?.isRequired ?? false,
      isKey: uses.some(({ isKey }) => isKey),
    };
  }

  private usesOf(table: WrittenName): ColumnUse[] {
    const known = this.uses.get(nameKey(table));
    if (known) return known;
    const naming = this.stepsNaming(table);
    const triggers = naming.filter(
      ({ head }) => head.object === "trigger" && head.table && nameKey(head.table) === nameKey(table),
    );
    const triggered = new Set(triggers.flatMap(({ statement }) => callsIn(statement.tokens).map(({ name }) => name)));
    const isTriggered = ({ head }: LoadStep): boolean =>
      head.object === "function" && triggered.has(head.name?.name ?? "");
    const uses = [...new Set([...naming, ...this.steps.filter(isTriggered)])]
      .flatMap((step) => columnUsesIn(step, isTriggered(step) ? [table] : []))
      .filter((use) => nameKey(use.table) === nameKey(table));
    this.uses.set(nameKey(table), uses);
    return uses;
  }
}

/** TypeScript has one type for text, uuid and time, and one for all numbers, so `implied` decides among them. */
function sqlTypesOf({ type, isArray, name }: GeneratedColumn, implied: readonly string[]): string[] {
  const scalars = implied.map((one) => one.replace(/\[\]$/, ""));
  const isId = /(^|_)id$/.test(name);
  const types =
    typeof type === "object"
      ? [writtenSql(type), "text"]
      : ({
          string: [...scalars.filter((one) => !NOT_STRINGS.test(one)), "text"],
          number: [...scalars.filter((one) => INTEGERS.test(one)), isId ? "bigint" : "numeric"],
          boolean: ["boolean"],
          Json: ["jsonb"],
        }[type] ?? [...scalars, "text"]);
  return types.map((one) => (isArray ? `${one}[]` : one));
}

/** The actions of ALTER TABLE that add a column. `isNew` says that the table has no rows, and no key yet. */
export function addColumnSql({ name, isRequired, isKey }: ColumnGuess, type: string, isNew: boolean): string {
  const isPrimary = isNew && name === "id";
  const generated =
    type === "uuid"
      ? "default pg_catalog.gen_random_uuid()"
      : INTEGERS.test(type)
        ? "generated by default as identity"
        : "";
  const options = [
    isPrimary ? "primary key" : isKey && "unique",
    isPrimary && !isRequired && generated,
    isNew && isRequired && "not null",
  ];
  return `add column ${quoteIdent(name)} ${[type, ...options].filter(Boolean).join(" ")}`;
}
