// The `prepare` script: builds the package when it is packed, or installed from git or a folder.
import { execSync } from "node:child_process";
import { relative } from "node:path";

const { INIT_CWD, npm_command, npm_config_global, npm_config_user_agent } = process.env;
const here = INIT_CWD !== undefined && !relative(INIT_CWD, process.cwd());

// npm also runs it after installing this checkout's own dependencies, when no package is wanted.
if (!(here && ["ci", "install"].includes(npm_command) && npm_config_global !== "true")) {
  if (!npm_config_user_agent?.startsWith("bun/")) await import("./setup.mjs");
  execSync("bun scripts/package.ts", { stdio: ["ignore", 2, 2] });
}
