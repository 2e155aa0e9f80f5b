const ATOM = "[\\p{L}\\p{N}!#$%&'*+/=?^_`{|}~-]+";
const LABEL = "[\\p{L}\\p{N}](?:[\\p{L}\\p{N}-]{0,61}[\\p{L}\\p{N}])?";
const ADDRESS = new RegExp(`^${ATOM}(?:\\.${ATOM})*@(?:${LABEL}\\.)+${LABEL}(?<=\\p{L})$`, "u");

/** By syntax alone: `a@b.co`, or `Name <a@b.co>`. */
export function isEmail(value: unknown): boolean {
  if (typeof value !== "string" || value.length > 2048) return false;
  const address = /^[^<>]*<([^<>]+)>$/.exec(value.trim())?.[1] ?? value;
  return address.trim().length <= 254 && ADDRESS.test(address.trim());
}
