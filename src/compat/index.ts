// Other tools' files, and their meanings. Importing this registers them; the rest of src/ knows nothing of them.
import "./checks.ts";
import "./formats.ts";
import "./listings.ts";
import "./targets.ts";
