import { type Listing, registerListing } from "../report/listings.ts";

const load = async (): Promise<Listing> => (await import("./listing/index.ts")).listRuns;

// Timbal's files show every check as a tree, and AgentV's show each check that failed. Runs store these two names.
registerListing("tree", load);
registerListing("checks", load);
