// Real AgentV, for the peer test and the benchmark. PEERS_DIR names a folder where it is installed already.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";

const HOME = process.env.PEERS_DIR ?? join(import.meta.dirname, "../.cache/agentv");

export const AGENTV: string = join(HOME, "node_modules/.bin/agentv");
export const AGENTV_ENV = {
  PATH: [join(HOME, "node_modules/node/bin"), process.env.PATH].join(delimiter),
  AGENTV_NO_UPDATE_CHECK: "1",
};

export function installAgentv(): void {
  if (existsSync(AGENTV)) return;
  mkdirSync(HOME, { recursive: true });
  if (!existsSync(join(HOME, "package.json"))) writeFileSync(join(HOME, "package.json"), "{}");
  const { exitCode, stderr } = Bun.spawnSync(["npm", "install", "node@24", "agentv@4.42.4"], { cwd: HOME });
  if (exitCode) throw new Error(stderr.toString());
}

/** AgentV tries to reach its makers, so it and its server run in a network namespace with loopback only (Linux). */
export function onLoopback(command: string[]): string[] {
  const inside = 'ip link set lo up && LOOPBACK_ONLY=1 exec "$@"';
  return ["unshare", "--map-root-user", "--net", "sh", "-c", inside, "sh", ...command];
}
