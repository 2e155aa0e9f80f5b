export type { Matrix } from "./view/index.ts";
