export type { Reporter } from "./reporters.ts";
