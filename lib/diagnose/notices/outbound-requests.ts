/** HTTP requests that callers can make the database send. What leaves the database is outside a proof. */
import { groupsOf } from "../../core/collections";
import type { Finding } from "../../core/types";
import { listed } from "../../core/words";
import { exprsIn, slotsDerivedFrom, usesSlots } from "../../program/ir/data-flow";
import type { Body, Call, Expr, Slot } from "../../program/ir/types";
import { callOf } from "../../schema/catalog/display-names";
import { routineOf } from "../../schema/catalog/lookup";
import type { Catalog, Routine } from "../../schema/catalog/types";
import type { Analysis } from "../../verify/checks/types";
import type { AnalyzedSchema } from "../../verify/encode/context";
import type { EntryPoint } from "../../verify/routes/entry-points";
import { codeReachedBy, maySendRequests, NAMES_KEY, requestsIn, sendsRequest } from "../../verify/routes/http-requests";
import { inputParameters } from "../../verify/routes/step";
import { type Item, merged } from "./notice";

const STEERED = "callers choose the address";
const CARRIES_DATA = "it carries data";
const CARRIES_KEY = "it carries a key";

export function outboundRequests({ routes, schema }: Analysis): Finding[] {
  const { catalog, exposed, platform } = schema;
  const senders = [...catalog.routines.values()].filter(sendsRequest);
  const served = senders.filter((routine) => platform === "supabase" && exposed.has(routine.schema));
  const usable = senders.length > 0 ? routes.entries.filter((entry) => maySendRequests(catalog, entry)) : [];
  const items = [
    ...groupsOf(served, ({ extension }) => extension).map(([routine]) => itemOf(routine, [STEERED])),
    ...usable.flatMap((entry) => requestsOf(schema, entry)),
  ].flat();
  return merged("outbound-request", items, {
    one: (name) => `Callers can make the database send an HTTP request, through ${name}`,
    many: (count) => `Callers can make the database send HTTP requests, in ${count} places`,
    why: "No verdict covers what the database sends elsewhere. A caller who chooses the address can reach servers that only your database can, and receives all that the request carries.",
  });
}

function itemOf(routine: Routine, risks: readonly string[]): Item[] {
  const name = callOf(routine);
  return risks.length > 0 ? [{ name, location: routine.location, note: `a request where ${listed(risks)}` }] : [];
}

function requestsOf(schema: AnalyzedSchema, entry: EntryPoint): Item[][] {
  return codeReachedBy(schema, entry).map(({ routine, body, trigger }): Item[] => {
    if (trigger && sendsRequest(routine)) {
      const risks = [CARRIES_DATA, ...(NAMES_KEY.test(trigger.args.join()) ? [CARRIES_KEY] : [])];
      return [{ name: trigger.name, location: trigger.location, note: `a webhook where ${listed(risks)}` }];
    }
    const inputs = trigger ? [body.special.new ?? -1] : [...inputParameters(routine).keys()];
    return itemOf(routine, risksIn(schema.catalog, routine, body, inputs));
  });
}

/** `inputs` are the variables that a caller may decide. */
function risksIn(catalog: Catalog, routine: Routine, body: Body, inputs: readonly Slot[]): string[] {
  const requests = requestsIn(catalog, body);
  if (requests.length === 0) return [];
  const chosen = slotsDerivedFrom(body.statements, inputs);
  const varies = (expr: Expr): boolean =>
    exprsIn(expr).some(({ kind }) => kind === "variable" || kind === "column" || kind === "whole-row");
  const isSteered = ({ args: [address] }: Call): boolean => address !== undefined && usesSlots(hostOf(address), chosen);
  const carriesData = ({ routine: oid, args }: Call): boolean =>
    args.some(
      (arg, at) =>
        routineOf(catalog, oid).parameters[at]?.name !== "headers" && (at > 0 ? varies(arg) : usesSlots(arg, chosen)),
    );
  return [
    ...(requests.some(isSteered) ? [STEERED] : []),
    ...(requests.some(carriesData) ? [CARRIES_DATA] : []),
    ...(NAMES_KEY.test(routine.source?.definition ?? "") ? [CARRIES_KEY] : []),
  ];
}

/** The part of an address that decides its server: all of it, unless a constant start already ends the host's name. */
function hostOf(address: Expr): Expr {
  const start = exprsIn(address).find(({ kind }) => kind !== "call" && kind !== "convert");
  return start?.kind === "constant" && /^https?:\/\/[^/%]+\//.test(start.text ?? "") ? start : address;
}
