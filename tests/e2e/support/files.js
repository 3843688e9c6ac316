import fs from "node:fs";
import path from "node:path";

/** Writes `files`, which maps names to text or to JSON. One that starts with #! is executable. */
export function writeFiles(folder, files) {
    for (const [name, content] of Object.entries(files)) {
        const file = path.join(folder, name);
        const text = typeof content === "string" ? content : JSON.stringify(content);
        fs.mkdirSync(path.dirname(file), { recursive: true });
        fs.writeFileSync(file, text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
    }
    return folder;
}
