// Runs a command and writes what it used to a file: bun launch.ts FILE COMMAND...
// On Linux a child's peak memory starts at its parent's, so a large process cannot measure its own children.
import { writeFileSync } from "node:fs";

const started = performance.now();
const child = Bun.spawn(process.argv.slice(3), { stdio: ["ignore", "inherit", "inherit"] });
process.exitCode = await child.exited;
const wall = (performance.now() - started) / 1000;
const { cpuTime, maxRSS } = child.resourceUsage()!;
writeFileSync(process.argv[2]!, JSON.stringify({ wall, cpu: Number(cpuTime.total) / 1e6, mb: maxRSS / 2 ** 20 }));
