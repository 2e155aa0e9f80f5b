import * as z from "zod";
import { extensions } from "./extensions.ts";

const SCHEMAS = { flag: z.boolean().optional(), texts: z.array(z.string()).optional() };

/** The schemas of the keys that extensions add to a kind of check, or to a step. */
export function addedKeys(where: string): z.ZodRawShape {
  const added = extensions.flatMap(({ keys }) => Object.entries(keys?.[where as keyof typeof keys] ?? {}));
  return Object.fromEntries(added.map(([key, sort]) => [key, SCHEMAS[sort]]));
}
