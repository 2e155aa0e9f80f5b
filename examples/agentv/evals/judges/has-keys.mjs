import { readFileSync } from "node:fs";

const { answer, config } = JSON.parse(readFileSync(0, "utf8"));
const misses = config.keys.filter((key) => !answer.includes(`"${key}":`)).map((key) => `no ${key}`);
console.log(JSON.stringify({ score: 1 - misses.length / config.keys.length, misses }));
