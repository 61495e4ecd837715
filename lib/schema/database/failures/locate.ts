import { isSymbol } from "../../../core/sql/tokens";
import type { Location } from "../../../core/types";
import type { SqlError } from "../../connection";
import { nameAt } from "../../input/classify";
import { offsetOfPosition } from "../../input/source";
import type { LoadStep } from "../plan";

const NAMED_IN_MESSAGE =
  /^(?:column|relation|function|type|role|schema|missing FROM-clause entry for table) (?:reference )?(?:"(.+?)"(?: |$)|([^ (]+))/;
const LINE_IN_BLOCK = /inline_code_block line (\d+)[^\n]*$/;

/** The narrowest part of a failed statement that its error can be pinned to. */
export function locateError(step: LoadStep, error: SqlError): Location {
  const { source, flaw, location } = step.statement;
  if (flaw) return source.locate(flaw.offset, flaw.offset + 1);
  return byPosition(step, error) ?? byLineInBlock(step, error) ?? byName(step, error) ?? location;
}

function byPosition({ statement }: LoadStep, { position }: SqlError): Location | null {
  if (position === undefined) return null;
  const { source, text, tokens } = statement;
  const start = statement.start + offsetOfPosition(text, position);
  const word = /^[\p{L}\p{N}_]*/u.exec(source.text.slice(start, start + 100))?.[0] ?? "";
  const end = tokens.find((token) => token.start === start)?.end ?? start + Math.max(word.length, 1);
  return source.locate(start, Math.min(end, source.text.length));
}

function byLineInBlock({ statement, head }: LoadStep, { context }: SqlError): Location | null {
  const number = Number(LINE_IN_BLOCK.exec(context ?? "")?.[1]);
  const body = statement.tokens.find((token) => token.kind === "string" && /\bbegin\b/i.test(token.value));
  if (head.verb !== "do" || !body || !(number > 1)) return null;
  const line = [...statement.source.text.slice(body.start, body.end).matchAll(/\n[ \t]*([^\r\n]*)/dg)][number - 2];
  const span = line?.indices?.[1];
  return span ? statement.source.locate(body.start + span[0], body.start + span[1]) : null;
}

/**
 * Postgres gives no position for an error in a policy, a grant or most of ALTER, but its message names the missing
 * object.
 */
function byName({ statement, head }: LoadStep, { message }: SqlError): Location | null {
  const match = NAMED_IN_MESSAGE.exec(message);
  const wanted = match?.[1] ?? match?.[2];
  const { tokens, source } = statement;
  // A policy is often named after the column that it tests.
  for (let at = head.table ? head.rest : 0; wanted && at < tokens.length; at++) {
    const found = isSymbol(tokens[at - 1], ".") ? null : nameAt(tokens, at);
    if (!found) continue;
    const { schema, name } = found.name;
    const isWhole = wanted === (schema === null ? name : `${schema}.${name}`);
    const isQualifier = wanted === schema && !message.startsWith("column");
    if (isWhole || isQualifier) return source.locate(tokens[at]?.start ?? 0, tokens[found.next - 1]?.end ?? 0);
  }
  return null;
}
