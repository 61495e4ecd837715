import { COMMANDS, type Command } from "../../../lib/core/types";

/** Every generated table has these columns. `body` is the secret: no condition mentions it. */
export const COLUMN_TYPES = {
  id: "integer",
  user_id: "uuid",
  team: "integer",
  flag: "boolean",
  level: "public.level",
  tag: "text",
  readers: "uuid[]",
  body: "text",
} as const;
export type ColumnName = keyof typeof COLUMN_TYPES;
export const COLUMNS = Object.keys(COLUMN_TYPES) as ColumnName[];
export const DATA_COLUMNS: readonly ColumnName[] = ["user_id", "team", "flag", "level", "tag", "readers"];

/** What all apps in one database share. The labels sort differently as text. */
export const PRELUDE = `create type public.level as enum ('low', 'mid', 'high');
create schema private;
grant usage on schema private to anon, authenticated;`;

/** SQL in which `$.team` stands for a column of a row that is yet to be named. */
export type Template = string;

export function about(row: string, template: Template): string {
  return template.replaceAll("$.", `${row}.`);
}

export function fill(template: Template, value: (column: ColumnName) => string): string {
  return template.replace(/\$\.(\w+)/g, (_, column: ColumnName) => value(column));
}

export function columnsIn(template: Template): ColumnName[] {
  return COLUMNS.filter((column) => template.includes(`$.${column}`));
}

/** A top-level OR branch of a rule, in the intent language and in plain SQL. */
export interface ModelBranch {
  readonly intent: string;
  /** A branch on the pair uses `old.` and `new.` in place of `$.`. */
  readonly sql: Template;
  /** `owner`, `authenticated`, `public` and `nobody` exempt no write. */
  readonly isPlain: boolean;
}

export interface ModelProtection {
  readonly kind: "locked" | "fixed";
  readonly column: ColumnName;
  readonly unless: Template | null;
}

export interface Table {
  readonly name: string;
  /** The table that `team` references. */
  readonly parent: string | null;
  readonly notNull: readonly ColumnName[];
  readonly defaults: Partial<Record<ColumnName, string>>;
  /** The `tenant` and `identity` lines of its section. */
  readonly ownership: readonly string[];
  readonly rules: Readonly<Record<Command, readonly ModelBranch[]>>;
  readonly protection: ModelProtection | null;
  /** Who may read every column but `body`. */
  readonly visibleTo: Template | null;
}

/** A piece of the schema that shrinking may drop. */
export interface DroppablePart {
  readonly sql: string;
  /** The same, but out of force while a world is being seeded. */
  readonly seedable?: string;
  /** What it does in the real database, where that is more than Hedgerow can load. */
  readonly real?: string;
  /** Whether it is code that Hedgerow can only bound. */
  readonly isOpaque?: boolean;
}

/** Something that a caller sends. Its `$.` row is the input. */
export interface Step {
  readonly sql: Template;
  /** The table that it is aimed at. */
  readonly table: string;
  readonly command: Command;
  /** Whether it gives one column of text, in which secrets are looked for. */
  readonly returns: boolean;
  /** The view or function that it needs. A function is tried with all small arguments. */
  readonly via: { readonly kind: "view" | "function"; readonly name: string } | null;
}

export interface App {
  readonly seed: number;
  readonly tables: readonly Table[];
  readonly parts: readonly DroppablePart[];
  readonly steps: readonly Step[];
}

export function schemaOf(app: App): string {
  return app.parts.map(({ sql }) => sql).join("\n");
}

/** As `table command`. */
export function cellsOf(app: App): string[] {
  return app.tables.flatMap(({ name }) => COMMANDS.map((command) => `${name} ${command}`));
}

export function hasGap(app: App): boolean {
  return app.parts.some(({ real, isOpaque }) => real !== undefined || isOpaque);
}

export function hasTriggers(app: App): boolean {
  return app.parts.some(({ sql }) => sql.includes("create trigger"));
}

export function intentOf(app: App): string {
  return app.tables.map(sectionOf).join("\n");
}

function sectionOf({ name, ownership, rules, protection, visibleTo }: Table): string {
  const unless = protection?.unless ? ` unless ${about(name, protection.unless)}` : "";
  const shown = COLUMNS.filter((column) => column !== "body").join(", ");
  const lines = [
    `[${name}]`,
    ...ownership,
    ...Object.entries(rules).map(([command, rule]) => `${command} = ${rule.map(({ intent }) => intent).join(" or ")}`),
    ...(protection ? [`${protection.kind} = ${protection.column}${unless}`] : []),
    ...(visibleTo ? [`visible = ${shown} to ${about(name, visibleTo)}`] : []),
  ];
  return `${lines.join("\n")}\n`;
}
