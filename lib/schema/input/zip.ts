import { unzipSync } from "fflate";
import { LIMITS, megabytes, thousands } from "../../core/limits";
import { InputError } from "./error";

export interface FileEntry {
  readonly path: string;
  readonly bytes: Uint8Array;
}

export function isZip(bytes: Uint8Array): boolean {
  return ["PK\x03\x04", "PK\x05\x06"].includes(String.fromCharCode(...bytes.subarray(0, 4)));
}

/** Expands, in memory, only the files that `wants` accepts, and those that `hasRoomFor` takes under a limit of its own. */
export function unzip(
  { path, bytes }: FileEntry,
  wants: (path: string) => boolean,
  hasRoomFor: (path: string, size: number) => boolean = () => false,
): FileEntry[] {
  if (bytes.length > LIMITS.zipSize) {
    throw new InputError(`${path} is over the limit of ${megabytes(LIMITS.zipSize)} for a zip`, ONLY_THE_SQL);
  }
  let entries = 0;
  let size = 0;
  try {
    const files = unzipSync(bytes, {
      filter({ name, originalSize, size: storedSize }) {
        if (++entries > LIMITS.zipEntries) {
          throw new InputError(`${path} holds more than ${thousands(LIMITS.zipEntries)} files`, ONLY_THE_SQL);
        }
        if (!wants(name)) return hasRoomFor(name, Math.max(originalSize, storedSize));
        // fflate allocates only the declared size, so a zip that understates it can't use more memory.
        size += Math.max(originalSize, storedSize);
        if (size <= LIMITS.inputSize) return true;
        throw new InputError(
          `the SQL in ${path} expands past the limit of ${megabytes(LIMITS.inputSize)}`,
          ONLY_THE_SQL,
        );
      },
    });
    return Object.entries(files).map(([name, content]) => ({ path: name, bytes: content }));
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(`${path} is a damaged or encrypted zip`, "Unpack it yourself, and use the folder.");
  }
}

const ONLY_THE_SQL = "Use only the folder that holds the migrations.";
