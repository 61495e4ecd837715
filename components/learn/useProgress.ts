import { useCallback, useEffect, useState } from "react";
import { type LessonProgress, NOT_BEGUN, readSaved, writeSaved } from "./saved";

export interface Tracked {
  readonly of: (lesson: string) => LessonProgress;
  readonly isSaved: boolean;
  readonly record: (lesson: string, change: Partial<LessonProgress>) => void;
}

/** Follows what other tabs save, and what was saved while this page waited in the browser's history. */
export function useProgress(lessons: readonly { readonly id: string }[]): Tracked {
  const [known, setKnown] = useState<Readonly<Record<string, LessonProgress>>>({});
  const [isSaved, setSaved] = useState(true);

  useEffect(() => {
    const read = (): void => {
      const saved = lessons.flatMap(({ id }) => [readSaved(id, "progress") ?? []].flat().map((found) => [id, found]));
      setKnown((last) => ({ ...last, ...Object.fromEntries(saved) }));
    };
    const mounted = new AbortController();
    addEventListener("storage", read, { signal: mounted.signal });
    addEventListener("pageshow", read, { signal: mounted.signal });
    read();
    return () => mounted.abort();
  }, [lessons]);

  const record = useCallback<Tracked["record"]>((lesson, change) => {
    setKnown((last) => ({ ...last, [lesson]: { ...(last[lesson] ?? NOT_BEGUN), ...change } }));
    try {
      writeSaved(lesson, "progress", { ...(readSaved(lesson, "progress") ?? NOT_BEGUN), ...change });
    } catch {
      setSaved(false);
    }
  }, []);

  return { of: (lesson) => known[lesson] ?? NOT_BEGUN, isSaved, record };
}
