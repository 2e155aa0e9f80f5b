/** Works through items in order, `width` at a time. Every lane ends before a failure is passed on. */
export async function inLanes<Item>(
  items: Item[],
  width: number,
  work: (item: Item, at: number) => Promise<void>,
): Promise<void> {
  const queue = items.entries();
  const lanes = Array.from({ length: Math.min(width, items.length) }, async () => {
    for (const [at, item] of queue) await work(item, at);
  });
  await Promise.allSettled(lanes);
  await Promise.all(lanes);
}
