// Markdown as GitHub renders it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

const OUR_TAGS = /^(h3|p|ul|li|strong|code|pre|details|summary|table|thead|tbody|tr|th|td)$/;

/** Returns the HTML, in which `mark` must occur only as code, where GitHub finds no mention. */
export function assertStaysText(markdown, mark) {
    const extensions = ["table", "autolink", "strikethrough"].flatMap((name) => ["-e", name]);
    const html = execFileSync("cmark-gfm", ["--unsafe", ...extensions], { input: markdown });
    for (const [, tag] of String(html).matchAll(/<\/?([^\s>]*)/g)) assert.match(tag, OUR_TAGS);
    assert.match(String(html), mark);
    assert.doesNotMatch(String(html).replace(/<code[^>]*>[^<]*<\/code>/g, ""), mark);
    return String(html);
}
