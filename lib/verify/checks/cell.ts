import { checkInferred } from "../inferred/check-cell";
import { checkAccountTakeover } from "./account-takeover";
import type { CellVerifier } from "./cell-verifier";
import { checkChosenClaims, checkTokenIdentity } from "./chosen-claims";
import { checkChosenHeaders } from "./chosen-headers";
import { checkChosenMailboxes } from "./chosen-mailboxes";
import { checkChosenSettings } from "./chosen-settings";
import { checkDeclared } from "./declared";
import { checkOwnApiRequests } from "./own-api-requests";
import { checkSignInCode } from "./sign-in-code";
import { checkSignedTokens } from "./signed-tokens";
import { checkTableOwner } from "./table-owner";
import type { CellCheck } from "./types";

/** Every route to one cell, but for foreign-key actions, which depend on how other cells came out. */
export async function* startCheck(verifier: CellVerifier): CellCheck {
  const { intent, command } = verifier.cell;
  if (intent.rules[command].source === "declared") {
    yield* checkDeclared(verifier);
    await checkChosenClaims(verifier);
    checkChosenHeaders(verifier);
    checkChosenMailboxes(verifier);
    checkAccountTakeover(verifier);
  } else yield* checkInferred(verifier);
  yield;
  checkTokenIdentity(verifier);
  checkChosenSettings(verifier);
  checkSignInCode(verifier);
  checkSignedTokens(verifier);
  checkOwnApiRequests(verifier);
  await checkTableOwner(verifier);
}

/** Checks a cell to the end, or carries on a check that has paused. */
export async function checkCell(verifier: CellVerifier, check: CellCheck = startCheck(verifier)): Promise<void> {
  while (!(await check.next()).done);
}
