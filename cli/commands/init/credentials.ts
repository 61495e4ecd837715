/** Asks for the API key and the database URL without showing them, and stores them. */
import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { EXIT, type ExitStatus } from "../../../lib/render/exit-status";
import { CREDENTIALS_FILE, storeCredentials } from "../../credentials";
import { UsageError } from "../../errors";
import { type Host, write } from "../../host";
import { isDatabaseUrl } from "../../live/connect";

export async function askForCredentials(host: Host): Promise<ExitStatus> {
  const stdin = host.stdin();
  // In terminal mode readline turns off the echo. Its own output is discarded, so the secrets are never shown.
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  const input = createInterface({ input: stdin, output: nowhere, terminal: "isTTY" in stdin && stdin.isTTY === true });
  let isInterrupted = false;
  input.on("SIGINT", () => {
    isInterrupted = true;
    input.close();
  });
  const lines = input[Symbol.asyncIterator]();
  const ask = async (what: string): Promise<string> => {
    if (isInterrupted) return "";
    await write(host.stdout, `${what} (not shown, and Enter skips it): `);
    const { value = "" } = await lines.next();
    await write(host.stdout, "\n");
    return value.trim();
  };
  const given = { ANTHROPIC_API_KEY: await ask("Anthropic API key"), DATABASE_URL: await ask("Database URL") };
  input.close();
  if (given.DATABASE_URL !== "" && !isDatabaseUrl(given.DATABASE_URL))
    throw new UsageError("the database URL must start with postgres://", "Nothing was stored.");
  const isEmpty = isInterrupted || Object.values(given).every((value) => value === "");
  if (!isEmpty) await storeCredentials(host.cwd, given);
  await write(
    host.stdout,
    isEmpty
      ? "Nothing was stored.\n"
      : `Stored in ${CREDENTIALS_FILE}, which only you can read, and which .gitignore lists.\n`,
  );
  return EXIT.clean;
}
