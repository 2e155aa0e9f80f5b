/** The menu that `init` and `create` both offer. */
export const ANSWER_TYPES = [
  { value: "label", label: "a category from a fixed list" },
  { value: "json", label: "a JSON object" },
  { value: "text", label: "free text" },
  { value: "tool", label: "a call to one of its tools" },
] as const;
