import * as z from "zod";
import { textReply } from "../core/reply.ts";
import { excerpt } from "../lib/text.ts";
import { defineTarget } from "./types.ts";

export default defineTarget({
  schema: z.strictObject({ mock: z.string().describe("The answer to every case") }),
  create: ({ mock }) => ({
    takes_prompt: false,
    ignores: ["input"],
    identity: { mock },
    plan: () => [["answers", excerpt(mock)]],
    call: () => textReply(mock),
  }),
});
