const MAX_ENTRIES = 5000;

/** Caches a pure function of a text. The cache is emptied when it is full. */
export function memoizeByText<T>(compute: (text: string) => T): (text: string) => T {
  const known = new Map<string, T>();
  return (text) => {
    if (known.size >= MAX_ENTRIES) known.clear();
    const result = known.get(text) ?? compute(text);
    known.set(text, result);
    return result;
  };
}
