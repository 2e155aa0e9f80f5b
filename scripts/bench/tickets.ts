// The cases of every workload: support tickets that vary in length, script and tags, and are the same on every run.
import { seeded } from "../../src/analysis/stats/random.ts";
import { CUE, labelOf } from "./agent.ts";

export const PROMPT = "You sort support tickets. Answer with one word: urgent or normal.";

export interface Ticket {
  id: string;
  input: string;
  tags: string[];
  /** For about one ticket in ten, this is not what the server and the agents answer. */
  expected: string;
}

const SENTENCES = [
  "Since this morning nobody in office # can sign in.",
  'The export, which worked on Monday, now stops with "timeout after # ms".',
  "Could you resend invoice #?",
  "We were charged €#.50 twice; the bank's statement shows both.",
  "Steps:\n1. Open Settings > Billing\n2. Press <Save> & wait # seconds",
  "The log at C:\\Users\\ops\\sync-#.log ends in\tEPIPE.",
  "It’s the #th time that I’ve written — any news?",
  "Größere Dateien (über # MB) lassen sich nicht öffnen.",
  "La facture nº # a été envoyée à l’ancienne adresse.",
  "注文番号#の商品がまだ届いていません。",
  "Не могу войти в аккаунт уже # минут.",
  "لم يصل الطلب رقم # حتى الآن.",
  "Thanks, the new dashboard is great 🎉 and # of us use it daily.",
  'The webhook answers {"error": "bad_signature", "attempt": #} each time.',
  "Is there a way to keep the filters when I go back to a list of # rows?",
  "Our plan renews in # days, and we would like to add two seats before then.",
];
const TAGS = ["billing", "login", "export", "mobile", "api", "shipping", "enterprise", "trial", "größe", "日本"];

export function tickets(amount: number): Ticket[] {
  const random = seeded(1);
  const below = (limit: number): number => Math.floor(random() * limit);
  const some = (list: string[], count: number): string[] =>
    Array.from({ length: count }, () => list[below(list.length)]!);
  return Array.from({ length: amount }, (_, at) => {
    // Most have one to three sentences, and one in fifty is a long thread.
    const sentences = some(SENTENCES, 1 + below(random() < 0.02 ? 30 : 3));
    if (random() < 0.3) sentences.push(`Please help ${CUE}.`);
    const input = `Ref ${1000 + at}: ${sentences.join(" ").replaceAll("#", () => String(below(5000)))}`;
    const tags = [...new Set(some(TAGS, 1 + below(3)))];
    const mislabelled = random() < 0.1;
    const expected = (labelOf(input) === "urgent") === mislabelled ? "normal" : "urgent";
    return { id: `t-${below(36 ** 4).toString(36)}-${at}`, input, tags, expected };
  });
}

/** How many of them a label check passes. */
export const passing = (cases: Ticket[]): number => cases.filter((one) => labelOf(one.input) === one.expected).length;
