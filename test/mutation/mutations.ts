/** A plausible mistake in the encoder, any of which could give a false proof. */
export interface Mutation {
  readonly mistake: string;
  /** From the root of the checkout. */
  readonly file: string;
  /** Must be in the file exactly once. */
  readonly right: string;
  readonly wrong: string;
}

export const MUTATIONS: readonly Mutation[] = [
  {
    mistake: "NOT of NULL is TRUE",
    file: "lib/verify/encode/expression.ts",
    right: "truth: { isTrue: isFalse, isFalse: isTrue }",
    wrong: "truth: { isTrue: terms.not(isTrue), isFalse: isTrue }",
  },
  {
    mistake: "citext compares exactly",
    file: "lib/verify/encode/compare.ts",
    right: "isCitext(catalog, type)",
    wrong: "false",
  },
  {
    mistake: "a CHECK refuses NULL",
    file: "lib/verify/encode/constraints.ts",
    right: "terms.not(truth(expr, within).isFalse)",
    wrong: "truth(expr, within).isTrue",
  },
  {
    mistake: "the select policy narrows a write that does not read",
    file: "lib/verify/encode/table-write.ts",
    right: "request.readsTarget ? [command,",
    wrong: "true ? [command,",
  },
  {
    mistake: "a policy's subquery sees every row",
    file: "lib/verify/encode/policies.ts",
    right: "if (scope.seesAll || !rlsApplies(",
    wrong: "if (scope.seesAll || scope.inPolicy || !rlsApplies(",
  },
  {
    mistake: "a definer function acts as its caller",
    file: "lib/verify/encode/body.ts",
    right: "routine.securityDefiner ? routine.owner : caller.user",
    wrong: "caller.user",
  },
  {
    mistake: "a STRICT function runs on NULL",
    file: "lib/verify/encode/body.ts",
    right: "routine.strict ?",
    wrong: "false ?",
  },
  {
    mistake: "every view acts as its caller",
    file: "lib/verify/encode/read.ts",
    right: "view.view?.securityInvoker ? scope.user : view.owner",
    wrong: "scope.user",
  },
  {
    mistake: "a disabled trigger fires",
    file: "lib/verify/encode/triggers.ts",
    right: '(trigger.mode === "origin" || trigger.mode === "always")',
    wrong: "true",
  },
  {
    mistake: "one row is the witness of every EXISTS on its table",
    file: "lib/verify/encode/search.ts",
    right: "terms.fresh(`witness ",
    wrong: "terms.variable(`witness ",
  },
];

/** The file's source with the mistake in it. */
export function withMistake(source: string, { mistake, file, right, wrong }: Mutation): string {
  const parts = source.split(right);
  if (parts.length === 2) return parts.join(wrong);
  throw new Error(
    `"${mistake}" no longer applies: ${file} has \`${right}\` ${parts.length - 1} times. Update test/mutation/mutations.ts.`,
  );
}
