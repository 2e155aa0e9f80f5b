import * as z from "zod";
import { excerpt } from "../lib/text.ts";
import { defineTarget } from "./types.ts";

export default defineTarget({
  schema: z.strictObject({ mock: z.string().describe("The answer to every case") }),
  create: ({ mock }) => ({
    identity: { mock },
    plan: () => [["answers", excerpt(mock)]],
    call: async () => ({ text: mock, tool_calls: [] }),
  }),
});
