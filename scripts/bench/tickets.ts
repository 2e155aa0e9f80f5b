export const PROMPT = "You sort support tickets. Answer with one word: urgent or normal.";

export const ticket = (at: number): string =>
  `Ticket ${at}: since this morning nobody in office ${at % 97} can sign in, and the page shows an error.`;
