/** A few words of ASCII, for an id, a file, a table or a function. */
export function slug(wish: string, fallback: string, gap = "-"): string {
  const words = wish
    .slice(0, 200)
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z\d]+/g);
  return words?.slice(0, 7).join(gap).slice(0, 50).replace(/[-_]$/, "") ?? fallback;
}

/** The names given so far, each with the last number put after it. */
export type Names = Map<string, number>;

/** A name that is not yet taken, which it then is. */
export function claim(base: string, taken: Names, gap = "-"): string {
  let name = base;
  while (taken.has(name)) name = `${base}${gap}${taken.set(base, taken.get(base)! + 1).get(base)}`;
  taken.set(name, 1);
  return name;
}
