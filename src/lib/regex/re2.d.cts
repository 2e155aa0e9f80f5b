declare function loadRe2(): typeof import("re2js");
export = loadRe2;
