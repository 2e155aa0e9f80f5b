import type { Table } from "../../base/json.ts";
import type { AnswerType } from "../../suite/types.ts";

/** What `init` writes for one answer type. */
export interface Starter {
  name: string;
  prompt: string;
  /** suite.toml, less its `prompt` and `tools` keys. */
  suite: Table & { cases: Table[] };
  tools?: Table[];
  /** The flags of a `check` that passes on its first case. */
  check: string[];
}

const ticket = (id: string, expected: string, input: string): Table => ({ id, input, tags: [expected], expected });

export const TICKETS: Table[] = [
  ticket("outage-login", "urgent", "Since 9:10 nobody in our company can sign in. Every attempt ends on a 503 page."),
  ticket(
    "data-loss-invoices",
    "urgent",
    "I opened the billing tab this morning and all of our March invoices have vanished.",
  ),
  ticket(
    "security-unknown-login",
    "urgent",
    "The audit log shows an admin session from a country where we have no staff.",
  ),
  ticket(
    "checkout-failing",
    "urgent",
    "Every card payment at checkout is failing, so our customers cannot order anything.",
  ),
  ticket("how-to-export", "normal", "Where do I find the button that exports last month's report as a spreadsheet?"),
  ticket("feature-dark-mode", "normal", "A dark theme would be lovely for those of us who work late."),
  ticket("typo-in-footer", "normal", "URGENT!!! The footer of your newsletter spells 'receive' wrongly."),
  ticket(
    "change-billing-address",
    "normal",
    "We are moving offices in June. How do I change the address on our invoices?",
  ),
];

const label: Starter = {
  name: "ticket-triage",
  prompt: `You sort support tickets for an online invoicing product, so that the on-call engineer sees the pressing ones first.

A ticket is urgent when people cannot use the product, data has been lost, or an account may have been broken into. Every other ticket is normal, however strongly it is worded, because waking the engineer has a cost too.

Answer with one word: urgent or normal.
`,
  suite: {
    description: "Sorts support tickets by urgency",
    grade: { type: "label", labels: ["urgent", "normal"] },
    cases: TICKETS,
  },
  check: ["--reply", "Urgent."],
};

const fields = (id: string, category: string, priority: string, input: string): Table => ({
  id,
  input,
  tags: [category],
  expected: { category, priority },
});

const json: Starter = {
  name: "ticket-fields",
  prompt: `You file support tickets for an online invoicing product. A program routes each ticket by the JSON object that you write for it.

The object has three keys. "category" is "bug", "billing" or "question". "priority" is "high" when the customer cannot work or has lost money, and otherwise "low". "summary" is the ticket in one short sentence.
`,
  suite: {
    description: "Turns a support ticket into fields",
    grade: { type: "json", required: ["category", "priority", "summary"] },
    cases: [
      fields("crash-on-save", "bug", "high", "The editor crashes whenever I save, so I cannot send a single invoice."),
      fields("blurry-logo", "bug", "low", "Our logo looks slightly blurry on the PDF. No rush."),
      fields("charged-twice", "billing", "high", "You took the annual fee from our card twice yesterday."),
      fields("vat-on-receipt", "billing", "low", "Could our VAT number appear on your future receipts?"),
      fields("invite-accountant", "question", "low", "How do I give our accountant read-only access?"),
      fields("euro-invoices", "question", "low", "Can I bill one client in euros and another in pounds?"),
    ],
  },
  check: ["--reply", '{"category": "bug", "priority": "high", "summary": "Saving crashes."}'],
};

const text: Starter = {
  name: "help-answers",
  prompt: `You answer questions in the help chat of an online invoicing product. Customers read your answer on a phone, so keep it to a couple of sentences.

Here is what you know. Settings > Export downloads all of an account's data as a ZIP file. Settings > Team invites colleagues. The free trial lasts 14 days and needs no card. A reset link comes from "Forgot password" on the sign-in page, and works for 30 minutes.

When a question goes beyond these facts, send the customer to help@example.com, because a wrong answer costs them more than a short wait.
`,
  suite: {
    description: "Answers help questions from a few known facts",
    grade: { type: "text" },
    cases: [
      {
        id: "export-data",
        input: "How can I download everything in my account?",
        tags: ["known"],
        expected: { contains: ["Export"], not_contains: ["Import"], matches: "(?i)zip" },
      },
      {
        id: "invite-colleague",
        input: "How do I add a colleague?",
        tags: ["known"],
        expected: { contains: ["Settings", "Team"], whole_words: true },
      },
      {
        id: "trial-length",
        input: "How long is the free trial?",
        tags: ["known"],
        expected: { matches: String.raw`(?i)\b(14|fourteen)[ -]day` },
      },
      {
        id: "reset-password",
        input: "I can't remember my password.",
        tags: ["known"],
        expected: { contains: ["Forgot password"] },
      },
      {
        id: "unknown-discount",
        input: "Do charities get a discount?",
        tags: ["unknown"],
        expected: { contains: ["help@example.com"], not_contains: ["%"] },
      },
      {
        id: "unknown-hosting",
        input: "In which country are your servers?",
        tags: ["unknown"],
        expected: { contains: ["help@example.com"] },
      },
    ],
  },
  check: ["--reply", "Settings > Export gives you a ZIP file."],
};

const takes = (name: string, description: string): Table => ({
  type: "object",
  properties: { [name]: { type: "string", description } },
  required: [name],
});

const tool: Starter = {
  name: "support-tools",
  prompt: `You help the customers of an online shop. Use a tool when the answer depends on an order or on the shop's policies. Ask for the order number when you need one and do not have it, because a guessed number would touch someone else's order.
`,
  tools: [
    {
      name: "lookup_order",
      description:
        "Returns the status and delivery date of one order. It changes nothing; to cancel an order, use cancel_order instead.",
      parameters: takes("order_id", "The order number, digits only"),
    },
    {
      name: "cancel_order",
      description: "Cancels one order and refunds it. Do not use it when the customer is only asking about an order.",
      parameters: takes("order_id", "The order number, digits only"),
    },
    {
      name: "search_help",
      description:
        "Searches the shop's policies on returns, shipping and payment. Do not use it for questions about one order.",
      parameters: takes("query", "A few words to search for"),
    },
  ],
  suite: {
    description: "Picks the right tool, or none",
    grade: { type: "tool" },
    cases: [
      {
        id: "order-status",
        input: "Where is my order 48213?",
        tags: ["orders"],
        expected: { tool: "lookup_order", args: { order_id: "48213" } },
      },
      {
        id: "late-order",
        input: "Order #70455 was due on Monday. Has it even shipped?",
        tags: ["orders"],
        expected: { tool: "lookup_order", args: { order_id: "70455" } },
      },
      {
        id: "cancel-order",
        input: "Please cancel order 31877, I picked the wrong size.",
        tags: ["orders"],
        expected: { tool: "cancel_order", args: { order_id: "31877" }, allow: ["lookup_order"] },
      },
      {
        id: "return-policy",
        input: "How long do I have to return a pair of shoes?",
        tags: ["policies"],
        expected: { tool: "search_help" },
      },
      { id: "no-order-number", input: "Cancel my order, please.", tags: ["no-call"], expected: { tool: "none" } },
      { id: "thanks", input: "That's all, thank you!", tags: ["no-call"], expected: { tool: "none" } },
    ],
  },
  check: ["--tool", "lookup_order", "--args", '{"order_id": "48213"}'],
};

export const STARTERS: Record<AnswerType, Starter> = { label, json, text, tool };

/** The demo's program. It is a real classifier, and a naive one, so that a first run has failures to look at. */
export const DEMO_PROGRAM = String.raw`// A ticket classifier that weighs words. It gets some tickets wrong: improve it, and run the suite again.
const CLUES = [
  [/\b(outage|down|crash\w*|fail\w*|50\d)\b/i, 2],
  [/\b(nobody|everyone|every|all)\b/i, 1],
  [/\b(cannot|can't|unable)\b/i, 1],
  [/\b(lost|missing|deleted|vanished)\b/i, 2],
  [/\b(hacked|breach|stolen)\b/i, 3],
  [/\b(urgent|asap|immediately)\b/i, 2],
  [/\b(how do i|where do i|would be)\b/i, -2],
];

export function classify(ticket) {
  const score = CLUES.reduce((sum, [clue, weight]) => sum + (clue.test(ticket) ? weight : 0), 0);
  return score >= 2 ? "urgent" : "normal";
}
`;
