export const modelFlag = {
  model: { type: "string", alias: "m", valueHint: "MODEL", description: "Read the rules for this model" },
} as const;

export const categoryFlag = {
  category: { type: "string", valueHint: "NAME", multiple: true, description: "Only this category" },
} as const;

export const ruleArgument = {
  rule: { type: "positional", description: "A rule's id, or its name if only one rule has it" },
} as const;
