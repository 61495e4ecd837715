/** Runs traps on native servers too, if NATIVE_TRAPS lists their `bin` folders as PATH does. */
import { delimiter } from "node:path";
import { expect } from "vitest";
import { type NativePostgres, startNativePostgres } from "../support/native-postgres";

const FOLDERS = (process.env.NATIVE_TRAPS ?? "").split(delimiter).filter(Boolean);
const servers = new Map<string, NativePostgres>();

export async function stopServers(): Promise<void> {
  for (const server of servers.values()) await server.stop();
  servers.clear();
}

/** `attack` must print `t` last if it works. No server may contradict a proof, and each must confirm a reproduction. */
export async function expectServersToAgree(
  schema: string,
  attack: string,
  { verdict, reproduction }: { verdict: string; reproduction?: string },
): Promise<void> {
  for (const folder of FOLDERS) {
    const server = servers.get(folder) ?? (await startNativePostgres(folder));
    servers.set(folder, server);
    let loads = false;
    try {
      await server.withSchema(schema, async (run) => {
        loads = true;
        // An attack that rests on random() works only by chance.
        const replay =
          reproduction && !schema.includes("random()") ? await run(reproduction) : { ok: true, output: "" };
        expect.soft(replay.ok, `The reproduction should work on ${folder}.\n${replay.output}`).toBe(true);
        const { ok, output } = await run(`set client_min_messages = error;\n${attack}`);
        if (ok && /(^|\n)t\s*$/.test(output)) expect.soft(verdict, `A false proof on ${folder}`).not.toBe("ISOLATED");
      });
    } catch (error) {
      if (loads) throw error;
      // Some traps use the syntax of a later version.
      console.warn(`A schema does not load on ${folder}: ${/ERROR: *(.*)/.exec(String(error))?.[1]}`);
    }
  }
}
