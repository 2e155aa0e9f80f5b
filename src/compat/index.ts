// Other tools' files, and their meanings. Importing this registers them; the rest of src/ knows nothing of them.
import "./checks.ts";
import "./listings.ts";
import "./targets.ts";

export { type ImportOptions, importPromptfoo, type ImportResult } from "./formats.ts";
