/** The total of some numbers, or of one number from each item. */
export function sum<T>(items: readonly T[], part: (item: T) => number = Number): number {
  return items.reduce((total, item) => total + part(item), 0);
}

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key)!.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
