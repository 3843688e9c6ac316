// Servers that work on the user's dev server, most of them with a real Chromium.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import { entry, npm } from "../support/row.js";
import { MARK, remoteServer, shows } from "../support/services.js";

const PAGE = "http://localhost:3000/";
const routes = { [`GET ${PAGE}`]: `<title>${MARK}</title><h1>${MARK}</h1>` };

function assertScreenshotIn({ project }) {
    const names = fs.readdirSync(project, { recursive: true });
    const picture = names.find((name) => name.endsWith(".png"));
    assert.ok(picture, "the project has no screenshot");
    assert.equal(fs.readFileSync(path.join(project, picture)).toString("latin1", 1, 4), "PNG");
}

export default [
    npm("playwright", "@playwright/mcp@0.0.86", {
        sample: true,
        entry: entry("npx @playwright/mcp@latest"),
        routes,
        async prove({ user, call }) {
            await shows("browser_navigate", { url: PAGE })({ call });
            await call("browser_take_screenshot");
            assertScreenshotIn(user);
        },
    }),
    npm("chrome-devtools", "chrome-devtools-mcp@1.11.0", {
        entry: entry("npx -y chrome-devtools-mcp@latest"),
        routes,
        async prove({ user, call }) {
            const pages = await call("new_page", { url: PAGE, timeout: 120_000 });
            const pageId = Number(pages.match(/^(\d+): .*localhost:3000/m)[1]);
            await shows("take_snapshot", { pageId })({ call });
            await call("take_screenshot", { pageId, filePath: `${user.project}/page.png` });
            assertScreenshotIn(user);
        },
    }),
    npm("puppeteer", "@modelcontextprotocol/server-puppeteer@2025.5.12", {
        entry: entry("npx -y @modelcontextprotocol/server-puppeteer"),
        routes,
        async prove({ call }) {
            await call("puppeteer_navigate", { url: PAGE });
            await shows("puppeteer_evaluate", { script: "document.title" })({ call });
        },
    }),
    npm("next-devtools", "next-devtools-mcp@0.4.0", {
        entry: entry("npx -y next-devtools-mcp@latest"),
        routes: { [`POST ${PAGE}_next/mcp`]: remoteServer("get_errors", { events: true }) },
        prove: shows("nextjs_call", { port: 3000, toolName: "get_errors" }),
    }),
];
