export { numberOf } from "./numbers.ts";
