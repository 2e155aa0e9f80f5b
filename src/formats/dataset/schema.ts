import * as z from "zod";
import { text } from "../../lib/validate.ts";

const mapping = z.strictObject({
  file: text.describe("A CSV, TSV, .xlsx, JSONL, JSON or YAML file"),
  sheet: text.optional().describe("The sheet of a workbook"),
  id: text.optional().describe("The column of ids; without one, ids come from the inputs"),
  input: text.optional().describe("The column of inputs, or a template such as {{Subject}}: {{Body}}"),
  expected: z
    .union([text, z.record(z.string(), text)])
    .optional()
    .describe("The column of right answers, or a column for each of their fields"),
  tags: z
    .union([text, z.array(text)])
    .optional()
    .describe("The column or columns of tags"),
  criteria: text.optional().describe("The column that says what success looks like, for judges and scripts"),
  reference: text.optional().describe("The column of model answers, for judges and scripts"),
  ignore: z
    .array(text)
    .optional()
    .describe("Columns that may go unread, though their names look as if they should count"),
  variables: z.boolean().optional().describe("With false, braces are plain text"),
});

export type Mapping = z.output<typeof mapping>;

export const datasetSchema = z
  .union([text, mapping])
  .describe("A file of cases, or a table that also maps its columns");
