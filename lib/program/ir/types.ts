import type { Location } from "../../core/types";
import type { Oid } from "../../schema/catalog/types";

/** Names one entry of a FROM clause. Unique in a program, so there are no levels to count. */
export type SourceId = number;
/** Names one parameter or variable of a function body. */
export type Slot = number;

/** The row that a policy, constraint, default, index or intent rule is about. In a rule on a pair, it is the new row. */
export const ROW: SourceId = 0;
/** OLD in a trigger's WHEN or an intent rule, where NEW is `ROW`. */
export const OLD: SourceId = 1;
/** VALUE in a domain's check is this variable. */
export const DOMAIN_VALUE: Slot = 0;

/**
 * The effects that some code may have. `directEffectsOf` gives its own, and `EffectAnalysis` their transitive closure.
 */
export interface EffectSummary {
  readonly reads: ReadonlySet<Oid>;
  readonly writes: ReadonlyMap<Oid, WriteKinds>;
  /** Routines whose origin is not `system`. */
  readonly calls: ReadonlySet<Oid>;
  /** The relations whose definition, policies or grants DDL may change, and the routines that it may change or keep from firing. */
  readonly alters: ReadonlySet<Oid>;
  /** The code may store data in a permanent table that code creates, and that the catalog therefore lacks. */
  readonly writesUnlisted: boolean;
  /** It stores values in Vault, a queue or a sequence, none of which is among `writes`. */
  readonly storesElsewhere: boolean;
  /** It switches to a search path that `isNeutralPath` accepts. With any other, it may do `anything`. */
  readonly switchesPath: boolean;
  /** The code may run any SQL: it has free-form dynamic SQL, or a body in another language. */
  readonly anything: boolean;
  /** The code may change the role or the claims for the rest of the transaction. It implies `setsSession`. */
  readonly setsIdentity: boolean;
  /**
   * The code may change the role, the claims or a setting that a rule reads, so that what follows runs as someone else.
   */
  readonly setsSession: boolean;
  /**
   * The app's own settings that the code may change, in lower case. Only `EffectAnalysis` knows which of them a rule
   * reads.
   */
  readonly settings: ReadonlySet<string>;
}
export interface WriteKinds {
  readonly insert: boolean;
  /** The columns that may change. Empty if there is no update. */
  readonly update: ReadonlySet<number>;
  readonly delete: boolean;
  /** TRUNCATE, which no policy binds. It implies `delete`. */
  readonly truncate: boolean;
}

/** A construct that is not modelled. It may take any value, and have any of the effects in its summary. */
export interface Gap {
  /** A noun phrase, such as `dynamic SQL` or `a recursive CTE`. */
  readonly what: string;
  readonly location: Location | null;
  readonly summary: EffectSummary;
  /** The variables and outer columns that flow into the construct. */
  readonly inputs: readonly Expr[];
  /** Set for a window function, which evaluates `inputs` on the other rows of its partition too. */
  readonly window?: WindowCall;
  /** Set for statements among which is a RAISE that builds its text from values. */
  readonly raisesValues?: boolean;
  /** Set for dynamic SQL, whose errors may quote its text or what it reads. */
  readonly isDynamic?: boolean;
  /** Set for SQLERRM and GET STACKED DIAGNOSTICS: the part of the caught error that the value is. */
  readonly error?: ErrorPart;
}

export interface WindowCall {
  readonly routine: Oid;
  readonly partitionBy: readonly Expr[];
  readonly filter: Expr | null;
  /** The first sort key. */
  readonly order: { readonly key: Expr; readonly descending: boolean } | null;
}

/** `detail` stands for every field of an error but its message. */
export type ErrorPart = "message" | "detail";

/** A rewrite rule. As a gap, it summarises its condition and its actions. These name NEW as `ROW`, and OLD as `OLD`. */
export interface RewriteRule extends Gap {
  readonly condition: Expr | null;
  /** Null if an action is not modelled. */
  readonly actions: readonly Write[] | null;
}

export interface Call {
  readonly kind: "call";
  readonly type: Oid;
  /** An operator is a call of the routine behind it. */
  readonly routine: Oid;
  /** By position, with defaults filled in. VARIADIC "any" arguments are spread, and other variadics are an array. */
  readonly args: readonly Expr[];
  /** The operator's name, if it was written as one. */
  readonly operator: string | null;
  /** Whether the call is a cast, explicit or implicit, or a length coercion. */
  readonly cast: boolean;
  /** The call's input collation, or 0. */
  readonly collation: Oid;
  /** The column definition list that FROM gives a function that returns `record`. */
  readonly columns?: readonly { readonly name: string; readonly type: Oid }[];
}

export type Expr =
  /** As the type's output function prints it, with times in UTC. An array constant is an `array` of constants. */
  | { readonly kind: "constant"; readonly type: Oid; readonly text: string | null }
  | { readonly kind: "column"; readonly type: Oid; readonly source: SourceId; readonly index: number }
  | { readonly kind: "whole-row"; readonly type: Oid; readonly source: SourceId }
  | { readonly kind: "variable"; readonly type: Oid; readonly slot: Slot }
  | { readonly kind: "field"; readonly type: Oid; readonly record: Expr; readonly index: number }
  | { readonly kind: "row"; readonly type: Oid; readonly fields: readonly Expr[] }
  /** One-dimensional and starting at 1. Other array constants stay `constant`. */
  | { readonly kind: "array"; readonly type: Oid; readonly items: readonly Expr[] }
  /** One subscript of an array or of jsonb, and no slice. */
  | { readonly kind: "subscript"; readonly type: Oid; readonly container: Expr; readonly index: Expr }
  | { readonly kind: "and" | "or"; readonly type: Oid; readonly operands: readonly Expr[] }
  | { readonly kind: "not"; readonly type: Oid; readonly operand: Expr }
  /** IS NULL on a value that is not a row, IS TRUE and IS FALSE. The negated forms are wrapped in `not`. */
  | { readonly kind: "is"; readonly type: Oid; readonly operand: Expr; readonly test: "null" | "true" | "false" }
  /** IS DISTINCT FROM and NULLIF, on the two arguments of `equals`. */
  | { readonly kind: "distinct" | "nullif"; readonly type: Oid; readonly equals: Call }
  | Call
  /** A cast with no routine: binary (`relabel`, also to and from domains), through text (`io`), or of each element. */
  | {
      readonly kind: "convert";
      readonly type: Oid;
      readonly operand: Expr;
      readonly via: "relabel" | "io" | "elements";
    }
  /** The searched form. `CASE x WHEN` repeats `x` in each condition. */
  | { readonly kind: "case"; readonly type: Oid; readonly arms: readonly Arm[]; readonly otherwise: Expr }
  | { readonly kind: "coalesce"; readonly type: Oid; readonly operands: readonly Expr[] }
  | {
      readonly kind: "least" | "greatest";
      readonly type: Oid;
      readonly operands: readonly Expr[];
      readonly collation: Oid;
    }
  /** `x op ANY (array)` and ALL. The arguments of `test` are `x` and the array. */
  | { readonly kind: "array-test"; readonly type: Oid; readonly all: boolean; readonly test: Call }
  | { readonly kind: "exists" | "scalar" | "array-of"; readonly type: Oid; readonly query: Query }
  /** IN, ANY and ALL over a subquery. `test` names the subquery's outputs as the columns of `source`. */
  | {
      readonly kind: "query-test";
      readonly type: Oid;
      readonly all: boolean;
      readonly query: Query;
      readonly source: SourceId;
      readonly test: Expr;
    }
  /** Belongs to the nearest enclosing select. `count(*)` has no arguments. */
  | {
      readonly kind: "aggregate";
      readonly type: Oid;
      readonly routine: Oid;
      readonly args: readonly Expr[];
      readonly filter: Expr | null;
      readonly distinct: boolean;
    }
  /** The keyword in lower case, such as `current_user` or `current_date`. */
  | { readonly kind: "keyword"; readonly type: Oid; readonly name: string }
  | { readonly kind: "opaque"; readonly type: Oid; readonly gap: Gap };

export interface Arm {
  readonly when: Expr;
  readonly result: Expr;
}

/** Queries are read as sets, so plain DISTINCT and the ALL of UNION are dropped. Plain CTEs are inlined. */
export type Query =
  | Select
  | { readonly kind: "values"; readonly types: readonly Oid[]; readonly rows: readonly (readonly Expr[])[] }
  | {
      readonly kind: "union" | "intersect" | "except";
      readonly types: readonly Oid[];
      readonly left: Query;
      readonly right: Query;
    }
  | { readonly kind: "opaque"; readonly types: readonly Oid[]; readonly gap: Gap };

export interface Select {
  readonly kind: "select";
  readonly types: readonly Oid[];
  /** Later entries may refer to earlier ones. A set-returning call among the outputs becomes a last entry. */
  readonly from: readonly From[];
  readonly where: Expr | null;
  /**
   * Set if the query aggregates or groups. Outputs and `having` still refer to grouped columns by their sources in
   * `from`.
   */
  readonly grouping: { readonly keys: readonly Expr[]; readonly having: Expr | null } | null;
  readonly outputs: readonly Expr[];
  readonly orderBy: readonly { readonly key: Expr; readonly descending: boolean; readonly nullsFirst: boolean }[];
  /**
   * Which rows the query keeps. `one`: LIMIT 1. `some`: at least one if there is any (a larger constant LIMIT, DISTINCT
   * ON). `any`: perhaps none (OFFSET, another LIMIT, TABLESAMPLE, FOR UPDATE or SHARE).
   */
  readonly keeps: "all" | "one" | "some" | "any";
}

export type From =
  /** A table or a view. `only` leaves out inheritance children. */
  | { readonly kind: "relation"; readonly source: SourceId; readonly relation: Oid; readonly only: boolean }
  | { readonly kind: "query"; readonly source: SourceId; readonly query: Query }
  /** With `spread`, the source's columns are the fields of each result. Otherwise its one column is the result. */
  | {
      readonly kind: "function";
      readonly source: SourceId;
      readonly call: Expr;
      readonly types: readonly Oid[];
      readonly spread: boolean;
    }
  /** A right join is flipped. Columns are named by the sources below, so a join has no source of its own. */
  | {
      readonly kind: "join";
      readonly join: "inner" | "left" | "full";
      readonly left: From;
      readonly right: From;
      readonly on: Expr | null;
    };

/** `value` is null for DEFAULT. */
export interface Assignment {
  readonly column: number;
  readonly value: Expr | null;
}

interface WriteTarget {
  readonly relation: Oid;
  readonly only: boolean;
  /** The target's row: the old one, except in RETURNING after an insert or update. */
  readonly source: SourceId;
  /** Whether the statement reads a column of its target, in which case the select policies apply too. */
  readonly readsTarget: boolean;
  readonly returning: readonly Expr[];
}

export type Write =
  | (WriteTarget & {
      readonly kind: "insert";
      /** One row of `assignments` for each row of `from`: once if that is empty. */
      readonly from: readonly From[];
      readonly assignments: readonly Assignment[];
      readonly onConflict: OnConflict | null;
    })
  | (WriteTarget & {
      readonly kind: "update";
      readonly from: readonly From[];
      readonly where: Expr | null;
      readonly assignments: readonly Assignment[];
    })
  | (WriteTarget & { readonly kind: "delete"; readonly from: readonly From[]; readonly where: Expr | null });

export interface OnConflict {
  /** The arbiter indexes. Null if any unique index may be one. */
  readonly keys: readonly Oid[] | null;
  /** Null for DO NOTHING. */
  readonly update: {
    readonly excluded: SourceId;
    readonly assignments: readonly Assignment[];
    readonly where: Expr | null;
  } | null;
}

/** A variable, or one field of it. */
export interface AssignTarget {
  readonly slot: Slot;
  readonly field: number | null;
}

/** Where a row goes: one target for each output, or all outputs as the fields of one record. */
export type Into =
  | { readonly kind: "each"; readonly targets: readonly AssignTarget[] }
  | { readonly kind: "record"; readonly slot: Slot };

export interface LoopSource {
  readonly query: Query;
  readonly into: Into;
  /** Set for FOREACH and a range, whose query gives each row of its one function call, in order. */
  readonly isSequence?: true;
}

/** A statement of a function body. Every value is already coerced to the type of its target or of the result. */
export type Statement =
  | { readonly kind: "assign"; readonly target: AssignTarget; readonly value: Expr }
  /** SELECT INTO, or PERFORM where `into` is null. It sets FOUND. */
  | { readonly kind: "select"; readonly query: Query; readonly into: Into | null; readonly strict: boolean }
  /** A write sets FOUND. With `emits`, its RETURNING rows are added to the function's result set. */
  | {
      readonly kind: "write";
      readonly write: Write;
      readonly into: Into | null;
      readonly strict: boolean;
      readonly emits: boolean;
      readonly location: Location | null;
    }
  /** GET DIAGNOSTICS ROW_COUNT. */
  | { readonly kind: "row-count"; readonly target: AssignTarget }
  | {
      readonly kind: "if";
      readonly condition: Expr;
      readonly consequent: readonly Statement[];
      readonly alternative: readonly Statement[];
    }
  /** Null for a void or set-returning function. OUT parameters are returned explicitly, as a `row` if several. */
  | { readonly kind: "return"; readonly value: Expr | null }
  /** RETURN QUERY and RETURN NEXT. The outputs are the fields of a composite result, or else the one value. */
  | { readonly kind: "emit"; readonly query: Query; readonly setsFound: boolean }
  /** An error, with the values that its text is built from. Notices are dropped. */
  | { readonly kind: "raise"; readonly message?: readonly Expr[]; readonly detail?: readonly Expr[] }
  /** A block with an EXCEPTION clause. Other blocks are flattened. */
  | {
      readonly kind: "try";
      readonly body: readonly Statement[];
      readonly handlers: readonly (readonly Statement[])[];
      readonly catchesAll: boolean;
    }
  /**
   * FOR and FOREACH go `over` a query, and set FOUND as they end. Other loops have none: WHILE starts its body with
   * an `if` and a `leave`.
   */
  | {
      readonly kind: "loop";
      readonly over: LoopSource | null;
      readonly body: readonly Statement[];
      readonly location: Location | null;
    }
  /** EXIT or CONTINUE of the innermost loop. */
  | { readonly kind: "leave"; readonly isExit: boolean }
  /**
   * An opaque statement may set `assigns` and FOUND to anything. With `returns` it may also return, or emit, anything.
   */
  | { readonly kind: "opaque"; readonly gap: Gap; readonly assigns: readonly Slot[]; readonly returns: boolean };

/** A SQL or PL/pgSQL function. A body that can't be read at all is one `opaque` statement. */
export interface Body {
  /** By slot. The input parameters come first, in order. All others start as NULL, and FOUND as false. */
  readonly variables: readonly { readonly name: string; readonly type: Oid }[];
  /** The slots of FOUND, NEW and OLD. Other trigger variables but TG_OP are constants or opaque. */
  readonly special: { readonly found?: Slot; readonly new?: Slot; readonly old?: Slot; readonly operation?: Slot };
  readonly statements: readonly Statement[];
  /** Set if Postgres may refuse one of its statements when it comes to run it. Only a replay can tell. */
  readonly mayNotCompile?: boolean;
}

/** The expressions of one relation, each list in the catalog's order. */
export interface RelationCode {
  readonly policies: readonly { readonly using: Expr | null; readonly withCheck: Expr | null }[];
  readonly checks: readonly Expr[];
  /** The default (a domain's, if the column has none) or the generation expression of each column. */
  readonly defaults: readonly (Expr | null)[];
  readonly uniqueKeys: readonly { readonly parts: readonly Expr[]; readonly predicate: Expr | null }[];
  /** The trigger's function as compiled for this relation. */
  readonly triggers: readonly { readonly when: Expr | null; readonly body: Body }[];
  readonly rules: readonly RewriteRule[];
  readonly partitionBound: Expr | null;
  readonly view: Query | null;
}

/** All of a schema's code. */
export interface Program {
  readonly relations: ReadonlyMap<Oid, RelationCode>;
  /** Every `app` and `platform` function or procedure, other than trigger functions, that anything could call. */
  readonly bodies: ReadonlyMap<Oid, Body>;
  /** Each domain's own checks, in the catalog's order. */
  readonly domainChecks: ReadonlyMap<Oid, readonly Expr[]>;
}
