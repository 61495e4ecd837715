import { qualifiedName, quoteIdent } from "../../core/sql/quote";
import { must } from "../../core/unreachable";
import type { Call } from "../../program/ir/types";
import { baseOid, DEFAULT_COLLATION } from "../../schema/catalog/lookup";
import type { Routine } from "../../schema/catalog/types";
import { FALSE, TRUE } from "../../smt/factory";
import type { Term } from "../../smt/types";
import { noteOffset } from "./arithmetic";
import { arrayContains, arrayElements, arraysOverlap, isEmptyArray, listedBound, positionIn } from "./arrays";
import { convertByText, fitLength } from "./casts";
import { CLOCKS, currentTime } from "./clock";
import { compare, isComparison } from "./compare";
import type { EncodingContext } from "./context";
import { generatedValue } from "./generated";
import { asInput, withPartsOf } from "./input-parts";
import { jsonBoolean, jsonContains, jsonExists, jsonGet, jsonPath, jsonString, jsonText } from "./json";
import { withStructure } from "./json-builders";
import { followsJson } from "./json-objects";
import { entriesOf, membersOf, populated } from "./json-records";
import { withArithmetic } from "./linear-arithmetic";
import type { Scope } from "./scope";
import { claimText, sessionOf, sessionUser, settingValue } from "./session";
import {
  concatenate,
  joinedText,
  lowerCase,
  MAX_PARTS,
  matchesPrefix,
  simpleLike,
  splitArray,
  splitPart,
  startsWith,
  trimmedRight,
} from "./text";
import { refreshedClaims, refreshedSetting } from "./token-refresh";
import { familyOf, isCitext, isInteger, sortOf, TYPE } from "./types";
import { castTargetSql, type UninterpretedOperation, uninterpreted } from "./uninterpreted";
import {
  anyValue,
  boolean,
  choose,
  computedFrom,
  constant,
  knownText,
  nullOf,
  nullWhen,
  retyped,
  same,
  tainted,
  taintOf,
  truthOf,
  type Value,
} from "./value";

const VARHDRSZ = 4;
const MAX_COUNTED = 6;
const GENERATORS = new Set([
  "gen_random_uuid",
  "uuid_generate_v4",
  "uuid_generate_v1",
  "uuid_generate_v1mc",
  "uuidv4",
  "uuidv7",
  "nextval",
]);
const NEVER_NULL =
  /^(upper|lower|[blr]trim|(char_|character_|octet_)?length|md5|sha\d+|encode|decode|convert_to|convert_from|initcap|[lr]pad|repeat|reverse|translate|hashtext|hashtextextended|replace|left|right|substr|abs|round|floor|ceil|date_trunc|starts_with|strpos|position|split_part|cardinality|jsonb?_typeof|jsonb?_array_length|regexp_replace|to_jsonb?|timezone)$/;
const PGCRYPTO_HASHES = ["digest", "hmac", "crypt"];
const ALWAYS_A_VALUE = /^(concat|jsonb?_build_(object|array)|num_nulls|num_nonnulls)$/;
const MAY_BE_NULL_OPERATORS = new Set(["->", "->>", "#>", "#>>", "@?", "@@", "#"]);
const SCALE_FREE_OPERATORS = new Set(["+", "-", "*"]);

/** Supabase's own functions, while they are as the platform defines them. */
export function platformValue(
  routine: Routine,
  [first]: readonly Value[],
  { context, isServer, current }: Scope,
): Value | null {
  if (isServer && routine.schema === "auth") return nullOf(context, routine.returnType);
  switch (`${routine.schema}.${routine.name}`) {
    case "auth.uid":
      return sessionOf(context).uid;
    case "auth.jwt":
      return refreshedClaims(context, current) ?? asInput(context, "token", sessionOf(context).claims);
    case "auth.role":
      return claimText(context, "role");
    case "auth.email":
      return (
        refreshedSetting(context, current, "request.jwt.claim.email") ??
        asInput(context, "token", claimText(context, "email"), "email")
      );
    case "storage.foldername":
      return splitArray(context, must(first), "/", true, ([sql]) => `storage.foldername(${sql})`);
    case "storage.filename":
    case "storage.extension": {
      const render = ([sql]: readonly string[]): string => `${qualifiedName(routine)}(${sql})`;
      return uninterpreted(context, { name: routine.name, render, type: TYPE.text, nulls: "strict", immutable: true }, [
        must(first),
      ]);
    }
    default:
      return null;
  }
}

/** A function of Postgres or of an extension: exact if it is modelled, and otherwise uninterpreted. */
export function builtinValue(call: Call, routine: Routine, args: readonly Value[], scope: Scope): Value {
  const { context } = scope;
  if (routine.strict && args.some((arg) => arg.isNull === TRUE)) return nullOf(context, call.type);
  const isBuiltin = routine.schema === "pg_catalog" && routine.extension === null;
  const exact =
    (isBuiltin || routine.extension === "citext"
      ? (comparison(call, routine, args, context) ?? cast(call, routine, args, scope))
      : null) ??
    (isBuiltin
      ? (jsonOperation(routine, args, context) ??
        textOperation(call, routine, args, context) ??
        otherOperation(call, routine, args, scope))
      : null);
  const structured = (result: Value): Value =>
    (isBuiltin && followsJson(context, args) && withStructure(context, routine.name, args, result)) || result;
  if (exact) return structured(retyped(context, withJoinedText(context, routine, args, exact), call.type));
  if (GENERATORS.has(routine.name)) return asInput(context, call, generatedValue(context, call.type));
  if (routine.volatility === "volatile") {
    // Two calls need not agree.
    const value = computedFrom(context, routine.name, call.type, args);
    const neverNull = ["random", "clock_timestamp", "gen_random_bytes"].includes(routine.name);
    const family = familyOf(context.catalog, call.type);
    const result = { ...value, isNull: neverNull ? FALSE : value.isNull };
    if (family === "bool") return result;
    if (isBuiltin && routine.name === "clock_timestamp") {
      // A replay ends moments after it starts.
      const start = (): Term => currentTime(scope, TYPE.timestamptz, "now()").term;
      context.prefer(value.term, "replayable", () => context.terms.eq(value.term, start()));
    }
    return tainted(context, family === "time" ? result : asInput(context, call, result), taintOf(context, ...args));
  }
  const value = uninterpreted(context, operationOf(call, routine, args, scope), args);
  if (isBuiltin && /^jsonb?_(populate|to)_record$/.test(routine.name)) return populated(context, call, value, args);
  const [merged, ...others] = routine.name === "jsonb_concat" ? args.filter(({ taint }) => taint !== FALSE) : [];
  if (isBuiltin && merged && others.length === 0) withPartsOf(context, merged, value);
  const members = isBuiltin ? membersOf(context, routine.name, args) : undefined;
  if (members) return { ...value, members };
  if (isBuiltin && routine.name === "format") return withJoinedText(context, routine, args, value);
  if (familyOf(context.catalog, call.type) === "json") return structured(value);
  const [base, amount] = args;
  if (isBuiltin && base && amount && (call.operator === "+" || call.operator === "-"))
    noteOffset(context, call.operator, base, amount, value);
  return isBuiltin ? withArithmetic(context, call.operator, args, value) : value;
}

/** Records that a call of `concat` or `format` equals a concatenation, where that is not NULL. */
function withJoinedText(context: EncodingContext, { name }: Routine, args: readonly Value[], result: Value): Value {
  const { terms } = context;
  const joined =
    (name === "concat" || name === "format") && result.term.kind === "apply" ? joinedText(context, name, args) : null;
  if (!joined) return result;
  const isSame = (): Term => context.withoutWitness(terms.or(joined.isNull, same(context, result, joined)));
  for (const term of [result.term, result.isNull])
    context.fact(term, `joined ${joined.term.id} ${joined.isNull.id}`, isSame);
  return result;
}

function operationOf(
  call: Call,
  routine: Routine,
  args: readonly Value[],
  { context, user, snapshot }: Scope,
): UninterpretedOperation {
  const { operator } = call;
  const isBuiltin = routine.schema === "pg_catalog";
  const isTotal = isBuiltin
    ? operator !== null
      ? !MAY_BE_NULL_OPERATORS.has(operator)
      : call.cast || NEVER_NULL.test(routine.name)
    : routine.extension === "pgcrypto" && PGCRYPTO_HASHES.includes(routine.name);
  const isVariadic = routine.parameters.some(
    (parameter) => parameter.mode === "variadic" && familyOf(context.catalog, parameter.type) === "array",
  );
  const render = (sql: readonly string[]): string => {
    if (operator !== null) return sql.length === 1 ? `(${operator} ${sql[0]})` : `(${sql[0]} ${operator} ${sql[1]})`;
    if (call.cast && sql.length === 1) return `(${sql[0]})::${castTargetSql(context, call.type)}`;
    const list = sql.map((arg, index) => (isVariadic && index === sql.length - 1 ? `variadic ${arg}` : arg));
    return `${isBuiltin ? quoteIdent(routine.name) : qualifiedName(routine)}(${list.join(", ")})`;
  };
  // A stable function may answer each role differently. A polymorphic one may treat each type differently.
  const perRole = routine.volatility === "stable" && operator === null && !call.cast ? ` as ${user}` : "";
  const types = routine.parameters.some(({ type }) => context.catalog.types.get(type)?.shape.kind === "pseudo")
    ? args.map((arg) => arg.type).join()
    : "";
  const perStep = routine.volatility === "stable" && CLOCKS.has(routine.name) ? ` at ${snapshot.moment}` : "";
  const hasOwnCollation = call.collation !== 0 && call.collation !== DEFAULT_COLLATION;
  return {
    name: `${routine.name}/${routine.oid}/${call.type}/${call.collation}/${types}${perRole}${perStep}`,
    render,
    type: call.type,
    nulls: routine.strict ? (isTotal ? "total" : "strict") : "any",
    // Text order is immutable on one server, but differs between them. A stand-in's answer is not the real one.
    immutable:
      routine.volatility === "immutable" &&
      !routine.standIn &&
      !hasOwnCollation &&
      !(call.collation !== 0 && /[<>]/.test(operator ?? "")),
    ignoresScale: operator !== null && SCALE_FREE_OPERATORS.has(operator) ? true : undefined,
  };
}

function comparison(call: Call, routine: Routine, [a, b]: readonly Value[], context: EncodingContext): Value | null {
  const [left, right] = routine.parameters;
  if (!isComparison(call.operator) || !a || !b || !left || !right) return null;
  const { catalog } = context;
  const type = catalog.types.get(left.type)?.shape.kind === "pseudo" ? a.type : left.type;
  const family = familyOf(catalog, type);
  const isEquality = call.operator === "=" || call.operator === "<>";
  // Some types' `=` is no equivalence, or their `<` no total order: geometry compares by a tolerance.
  const isWellBehaved =
    family === "other"
      ? [TYPE.float4, TYPE.float8, TYPE.interval, TYPE.bytea].some((known) => known === baseOid(catalog, type))
      : family !== "record" && (isEquality || (family !== "array" && family !== "json"));
  if (!isWellBehaved || a.term.sort !== b.term.sort || a.term.sort !== sortOf(context, type)) return null;
  return compare(context, call.operator, a, b, { type, collation: call.collation });
}

function cast(call: Call, routine: Routine, args: readonly Value[], scope: Scope): Value | null {
  const { context } = scope;
  const { catalog } = context;
  const [value, modifier, isExplicit] = args;
  const from = routine.parameters[0]?.type;
  if (!call.cast || !value || from === undefined) return null;
  const to = baseOid(catalog, call.type);
  if (modifier) {
    const length = Number(knownText(modifier) ?? Number.NaN) - VARHDRSZ;
    const truncated = (): Value => uninterpreted(context, operationOf(call, routine, args, scope), args);
    if (to === TYPE.varchar && isExplicit && length > 0) return fitLength(context, value, length, truncated);
    return null;
  }
  if (from === TYPE.jsonb && to === TYPE.bool) return jsonBoolean(context, value);
  if (isInteger(catalog, from) && familyOf(catalog, to) === "number")
    return retyped(context, { ...value, literal: undefined }, call.type);
  if (familyOf(catalog, to) !== "text" || to === TYPE.name) return null;
  if (from === TYPE.bpchar) return trimmedRight(context, value);
  if (from === TYPE.name) return retyped(context, value, call.type);
  if (from !== TYPE.bool) return null;
  const spelled = choose(
    context,
    truthOf(context, value).isTrue,
    constant(context, TYPE.text, "true"),
    constant(context, TYPE.text, "false"),
  );
  return tainted(context, nullWhen(context, value.isNull, spelled), value.taint);
}

function jsonOperation(routine: Routine, [a, b]: readonly Value[], context: EncodingContext): Value | null {
  if (!a) return null;
  if (routine.name === "to_jsonb" && familyOf(context.catalog, a.type) === "uuid")
    return jsonString(context, convertByText(context, a, TYPE.text));
  if (routine.name === "to_jsonb" && baseOid(context.catalog, a.type) === TYPE.text) return jsonString(context, a);
  const operation = /^jsonb?_(.*)$/.exec(routine.name)?.[1];
  if (!b || !operation) return null;
  switch (operation) {
    case "object_field":
      return jsonGet(context, a, b);
    case "object_field_text":
      return jsonText(context, jsonGet(context, a, b));
    case "extract_path":
      return jsonPath(context, a, b);
    case "extract_path_text": {
      const found = jsonPath(context, a, b);
      return found && jsonText(context, found);
    }
    case "exists":
      return jsonExists(context, a, b);
    case "exists_any": {
      const some = arrayElements(context, b)(
        (key) => truthOf(context, jsonExists(context, a, key)).isTrue,
        context.exists,
      );
      return boolean(some, context.terms.or(a.isNull, b.isNull));
    }
    case "exists_all": {
      // A NULL among the keys is passed over.
      const lacks = arrayElements(context, b)(
        (key) => truthOf(context, jsonExists(context, a, key)).isFalse,
        context.exists,
      );
      return boolean(context.terms.not(lacks), context.terms.or(a.isNull, b.isNull));
    }
    case "contains":
      return jsonContains(context, a, b);
    default:
      return null;
  }
}

function textOperation(
  call: Call,
  routine: Routine,
  [a, b, c]: readonly Value[],
  context: EncodingContext,
): Value | null {
  const { catalog, terms } = context;
  if (!a || (call.collation !== 0 && call.collation !== DEFAULT_COLLATION)) return null;
  const isText = familyOf(catalog, a.type) === "text" && !isCitext(catalog, a.type);
  const separator = b && b.isNull === FALSE ? knownText(b) : null;
  switch (routine.name) {
    case "lower":
      return isText ? lowerCase(context, a) : null;
    case "textcat":
      return concatenate(context, a, must(b));
    case "anytextcat":
    case "textanycat": {
      const printable = (value: Value): boolean =>
        ["text", "uuid", "enum"].includes(familyOf(catalog, value.type)) || isInteger(catalog, value.type);
      const sides = [a, must(b)];
      if (!sides.every(printable) || sides.some((side) => baseOid(catalog, side.type) === TYPE.bpchar)) return null;
      return concatenate(context, convertByText(context, a, TYPE.text), convertByText(context, must(b), TYPE.text));
    }
    case "textlike":
      return simpleLike(context, a, must(b));
    case "starts_with":
      return startsWith(context, a, must(b));
    case "textregexeq":
      return matchesPrefix(context, a, must(b));
    case "textnlike": {
      const matches = simpleLike(context, a, must(b));
      return matches && boolean(terms.not(matches.term), matches.isNull);
    }
    case "split_part": {
      const position = c?.isNull === FALSE ? Number(knownText(c)) : 0;
      return separator && position > 0 && position <= MAX_PARTS ? splitPart(context, a, separator, position) : null;
    }
    case "string_to_array":
      return separator && !c
        ? splitArray(
            context,
            a,
            separator,
            false,
            ([sql]) => `string_to_array(${sql}, '${separator.replaceAll("'", "''")}')`,
          )
        : null;
    default:
      return null;
  }
}

function otherOperation(call: Call, routine: Routine, args: readonly Value[], scope: Scope): Value | null {
  const { context } = scope;
  const { terms } = context;
  const [a, b] = args;
  if (
    ALWAYS_A_VALUE.test(routine.name) &&
    args.length > 0 &&
    !args.some((arg) => familyOf(context.catalog, arg.type) === "array")
  ) {
    if (routine.name.startsWith("num_") && args.length <= MAX_COUNTED) return countNulls(context, routine.name, args);
    const entries = routine.name.endsWith("_object") ? entriesOf(context, args) : undefined;
    return { ...uninterpreted(context, operationOf(call, routine, args, scope), args), isNull: FALSE, entries };
  }
  switch (routine.name) {
    case "now":
    case "transaction_timestamp":
      return currentTime(scope, TYPE.timestamptz, "now()");
    case "pg_trigger_depth":
      return constant(context, TYPE.int4, String(scope.triggerDepth));
    case "current_user":
      return constant(context, TYPE.name, scope.user);
    case "session_user":
      return sessionUser(context, scope.isServer ?? false);
    case "current_setting":
      return currentSetting(must(a), b, scope);
    case "arraycontains":
      return arrayContains(context, must(a), must(b), call.collation);
    case "arraycontained":
      return arrayContains(context, must(b), must(a), call.collation);
    case "arrayoverlap":
      return arraysOverlap(context, must(a), must(b), call.collation);
    case "array_position":
      return args.length === 2 ? positionIn(context, must(a), must(b), call.collation) : null;
    case "array_lower":
    case "array_upper":
      return knownText(must(b)) === "1" ? listedBound(context, routine.name, must(a), must(b)) : null;
    case "cardinality":
    case "array_length": {
      if (b && knownText(b) !== "1") return null;
      const array = must(a);
      const listed = listedBound(context, routine.name, array, b);
      if (listed) return listed;
      const size = uninterpreted(context, operationOf(call, routine, args, scope), args);
      const isPositive = terms.not(terms.lt(size.term, constant(context, TYPE.int4, "1").term));
      const isEmpty = isEmptyArray(context, array);
      context.fact(size.term, `size ${isEmpty.id}`, () => terms.or(isEmpty, isPositive));
      const ofEmpty = b ? nullOf(context, TYPE.int4) : constant(context, TYPE.int4, "0");
      return nullWhen(
        context,
        terms.or(array.isNull, b?.isNull ?? FALSE),
        choose(context, isEmpty, ofEmpty, { ...size, isNull: FALSE }),
      );
    }
    default:
      return null;
  }
}

/** `num_nulls` and `num_nonnulls`. */
function countNulls(context: EncodingContext, name: string, args: readonly Value[]): Value {
  const from = (point: number, count: number): Value => {
    const arg = args[point];
    if (!arg) return constant(context, TYPE.int4, String(count));
    const counts = name === "num_nulls" ? arg.isNull : context.terms.not(arg.isNull);
    return choose(context, counts, from(point + 1, count + 1), from(point + 1, count));
  };
  return from(0, 0);
}

function currentSetting(name: Value, missingOk: Value | undefined, { context, current, isServer }: Scope): Value {
  const known = knownText(name)?.toLowerCase();
  if (known === undefined)
    return anyValue(context, "setting", TYPE.text, {
      what: "a setting with a computed name",
      location: null,
      routine: null,
    });
  const given = (): Value => {
    if (isServer) return computedFrom(context, "server's setting", TYPE.text, []);
    const setting = refreshedSetting(context, current, known) ?? settingValue(context, known);
    if (known === "request.headers") return asInput(context, "headers", setting);
    const [isClaim, key] = /^request\.jwt\.claim(?:s?|\.(?!sub$|role$)(.+))$/.exec(known) ?? [];
    return isClaim ? asInput(context, "token", setting, ...(key ? [key] : [])) : setting;
  };
  const value =
    current.settings.get(known) ?? (isServer && known.startsWith("request.") ? nullOf(context, TYPE.text) : given());
  // Without `missing_ok` an unset name fails, and NULL stands in for that.
  if (missingOk?.term !== TRUE && value.isNull !== FALSE) {
    const isSet = context.terms.not(value.isNull);
    context.castsThatSucceed.push(isSet);
    context.prefer(value.isNull, "replayable", () => isSet, "is set");
  }
  return nullWhen(context, context.terms.or(name.isNull, missingOk?.isNull ?? FALSE), value);
}
