import { json } from "node:stream/consumers";
import { agent } from "./agent.mjs";

const { input } = await json(process.stdin);
console.log(JSON.stringify(agent(input)));
