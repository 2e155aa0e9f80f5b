export { loadConfig as lintConfig } from "../config/load.ts";
export { loadRules as packOf, projectRules } from "./load.ts";
