// Servers of hosted services, against mocks under the real hosts' names.
import fs from "node:fs";
import path from "node:path";

import { writeFiles } from "../../e2e/support/files.js";
import { entry, npm, pypi } from "../support/row.js";
import { MARK, SECRET, remoteServer, shows, showsWithSecret } from "../support/services.js";

const base64 = (text) => Buffer.from(text).toString("base64");

const HIT = { title: MARK, url: "https://example.com/" };
const ARTICLE = `<html><body><main><h1>${MARK}</h1><p>${MARK} is in autumn.</p></main></body></html>`;
const BRAVE = {
    "GET https://api.search.brave.com/res/v1/web/search": {
        web: { results: [{ ...HIT, description: "Fruit." }] },
    },
};

const CLUSTER = "https://10.0.0.5:6443";

function writeKubeconfig(user) {
    const authority = base64(fs.readFileSync(path.join(user.root, "cert.pem")));
    const config = `apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: ${authority}
    server: ${CLUSTER}
  name: shop
contexts:
- context:
    cluster: shop
    user: ada
  name: shop
current-context: shop
kind: Config
users:
- name: ada
  user:
    token: ${SECRET}
`;
    writeFiles(user.home, { ".kube/config": config });
}

export default [
    npm("github", "@modelcontextprotocol/server-github@2025.4.8", {
        secret: true,
        readOnly: "allows",
        entry: entry("npx -y @modelcontextprotocol/server-github", {
            GITHUB_PERSONAL_ACCESS_TOKEN: SECRET,
        }),
        routes: { "GET https://api.github.com/repos/ada/shop/issues": [{ title: MARK }] },
        prove: showsWithSecret("list_issues", { owner: "ada", repo: "shop" }),
    }),
    npm("gitlab", "@modelcontextprotocol/server-gitlab@2025.4.25", {
        secret: true,
        readOnly: "allows",
        entry: entry("npx -y @modelcontextprotocol/server-gitlab", {
            GITLAB_PERSONAL_ACCESS_TOKEN: SECRET,
        }),
        routes: {
            "GET https://gitlab.com/api/v4/projects/7/repository/files/notes": {
                ...{ file_name: "notes", file_path: "notes", size: 1, ref: "main" },
                ...{ content_sha256: "0", blob_id: "0", last_commit_id: "0" },
                ...{ encoding: "base64", content: base64(MARK) },
            },
        },
        prove: showsWithSecret("get_file_contents", { project_id: "7", file_path: "notes" }),
    }),
    npm("notion", "@notionhq/notion-mcp-server@2.5.2", {
        secret: true,
        readOnly: "allows",
        entry: entry("npx -y @notionhq/notion-mcp-server", { NOTION_TOKEN: SECRET }),
        routes: { "POST https://api.notion.com/v1/search": { results: [HIT] } },
        prove: showsWithSecret("API-post-search", { query: "quince" }),
    }),
    npm("slack", "@modelcontextprotocol/server-slack@2025.4.25", {
        secret: true,
        readOnly: "refuses",
        sample: true,
        entry: entry("npx -y @modelcontextprotocol/server-slack", {
            SLACK_BOT_TOKEN: SECRET,
            SLACK_TEAM_ID: "T01234567",
        }),
        routes: { "POST https://slack.com/api/chat.postMessage": ({ body }) => JSON.parse(body) },
        prove: showsWithSecret("slack_post_message", { channel_id: "C1", text: MARK }),
    }),
    npm("supabase", "@supabase/mcp-server-supabase@0.13.0", {
        entry: entry("npx -y @supabase/mcp-server-supabase@latest --project-ref=shop", {
            SUPABASE_ACCESS_TOKEN: SECRET,
        }),
        routes: {
            "GET https://supabase.com/docs/api/graphql": {
                data: { schema: "type Query { a: ID }" },
            },
            "POST https://api.supabase.com/v1/projects/shop/database/query": [{ item: MARK }],
        },
        prove: showsWithSecret("execute_sql", { query: "select item from orders" }),
    }),
    npm("context7", "@upstash/context7-mcp@4.1.1", {
        entry: entry(`npx -y @upstash/context7-mcp --api-key ${SECRET}`),
        routes: { "GET https://context7.com/api/v2/context": MARK },
        prove: showsWithSecret("query-docs", { libraryId: "/ada/shop", query: "quince" }),
    }),
    npm("sentry", "@sentry/mcp-server@0.39.0", {
        entry: entry("npx @sentry/mcp-server@latest", { SENTRY_ACCESS_TOKEN: SECRET }),
        routes: {
            "GET https://sentry.io/api/0/organizations/": [{ id: "1", slug: MARK, name: MARK }],
        },
        prove: showsWithSecret("find_organizations"),
    }),
    npm("figma", "figma-developer-mcp@0.13.2", {
        entry: entry(`npx -y figma-developer-mcp --figma-api-key=${SECRET} --stdio`),
        routes: {
            "GET https://api.figma.com/v1/files/shop": {
                name: "Shop",
                document: { id: "0:0", children: [{ id: "1:1", type: "FRAME", name: MARK }] },
            },
        },
        prove: showsWithSecret("get_figma_data", { fileKey: "shop" }),
    }),
    npm("shadcn", "shadcn@4.23.1", {
        entry: entry("npx shadcn@latest mcp"),
        prepare: (user) =>
            user.write({
                "package.json": { name: "shop" },
                "tsconfig.json": { compilerOptions: { baseUrl: ".", paths: { "@/*": ["./*"] } } },
                "components.json": {
                    style: "new-york",
                    tailwind: {
                        config: "",
                        css: "main.css",
                        baseColor: "gray",
                        cssVariables: true,
                    },
                    aliases: { components: "@/components", utils: "@/lib/utils" },
                    registries: { "@shop": "https://ui.shadcn.com/shop/{name}.json" },
                },
            }),
        routes: {
            "GET https://ui.shadcn.com/shop/registry.json": {
                name: "shop",
                homepage: HIT.url,
                items: [{ name: "button", type: "registry:ui", description: MARK }],
            },
        },
        prove: shows("search_items_in_registries", { registries: ["@shop"], query: "button" }),
    }),
    npm("kubernetes", "kubernetes-mcp-server@0.0.67", {
        entry: entry("npx -y kubernetes-mcp-server@latest"),
        prepare: writeKubeconfig,
        routes: {
            [`GET ${CLUSTER}/api`]: { kind: "APIVersions", versions: ["v1"] },
            [`GET ${CLUSTER}/apis`]: { kind: "APIGroupList", apiVersion: "v1", groups: [] },
            [`GET ${CLUSTER}/api/v1`]: {
                kind: "APIResourceList",
                groupVersion: "v1",
                resources: [{ name: "pods", kind: "Pod", namespaced: true, verbs: ["get"] }],
            },
            [`GET ${CLUSTER}/api/v1/namespaces/default/pods/web`]: {
                kind: "Pod",
                apiVersion: "v1",
                metadata: { name: "web", annotations: { note: MARK } },
            },
        },
        prove: showsWithSecret("pods_get", { namespace: "default", name: "web" }),
    }),
    npm("mcp-remote", "mcp-remote@0.15.1", {
        entry: entry("npx mcp-remote https://mcp.example.com/mcp --header Authorization:${AUTH}", {
            AUTH: `Bearer ${SECRET}`,
        }),
        routes: { "POST https://mcp.example.com/mcp": remoteServer("list_orders") },
        prove: showsWithSecret("list_orders"),
    }),
    npm("stripe", "@stripe/mcp@0.3.3", {
        entry: entry(`npx -y @stripe/mcp --api-key=rk_${SECRET}`),
        routes: { "POST https://mcp.stripe.com/": remoteServer("list_customers") },
        prove: showsWithSecret("list_customers"),
    }),
    npm("google-maps", "@modelcontextprotocol/server-google-maps@0.6.2", {
        secret: true,
        entry: entry("npx -y @modelcontextprotocol/server-google-maps", {
            GOOGLE_MAPS_API_KEY: SECRET,
        }),
        routes: {
            "GET https://maps.googleapis.com/maps/api/geocode/json": {
                status: "OK",
                results: [{ formatted_address: MARK, geometry: {} }],
            },
        },
        prove: showsWithSecret("maps_geocode", { address: "the orchard" }),
    }),
    npm("brave-search", "@modelcontextprotocol/server-brave-search@0.6.2", {
        secret: true,
        entry: entry("npx -y @modelcontextprotocol/server-brave-search", { BRAVE_API_KEY: SECRET }),
        routes: BRAVE,
        prove: showsWithSecret("brave_web_search", { query: "quince" }),
    }),
    npm("brave", "@brave/brave-search-mcp-server@2.1.4", {
        secret: true,
        entry: entry("npx -y @brave/brave-search-mcp-server --transport stdio", {
            BRAVE_API_KEY: SECRET,
        }),
        routes: BRAVE,
        prove: showsWithSecret("brave_web_search", { query: "quince" }),
    }),
    npm("tavily", "tavily-mcp@0.2.22", {
        entry: entry("npx -y tavily-mcp@latest", { TAVILY_API_KEY: SECRET }),
        routes: { "POST https://api.tavily.com/search": { results: [HIT] } },
        prove: showsWithSecret("tavily_search", { query: "quince" }),
    }),
    npm("perplexity", "@perplexity-ai/mcp-server@1.2.1", {
        secret: true,
        entry: entry("npx -y @perplexity-ai/mcp-server", { PERPLEXITY_API_KEY: SECRET }),
        routes: { "POST https://api.perplexity.ai/search": { results: [HIT] } },
        prove: showsWithSecret("perplexity_search", { query: "quince" }),
    }),
    npm("exa", "exa-mcp-server@3.4.1", {
        secret: true,
        entry: entry("npx -y exa-mcp-server", { EXA_API_KEY: SECRET }),
        routes: { "POST https://api.exa.ai/search": { results: [{ id: "1", ...HIT }] } },
        prove: showsWithSecret("web_search_exa", { query: "quince" }),
    }),
    npm("firecrawl", "firecrawl-mcp@3.26.0", {
        entry: entry("npx -y firecrawl-mcp", { FIRECRAWL_API_KEY: SECRET }),
        routes: {
            "POST https://api.firecrawl.dev/v2/scrape": { success: true, data: { markdown: MARK } },
        },
        prove: showsWithSecret("firecrawl_scrape", { url: HIT.url }),
    }),
    npm("hubspot", "@hubspot/mcp-server@0.4.0", {
        entry: entry("npx -y @hubspot/mcp-server", { PRIVATE_APP_ACCESS_TOKEN: SECRET }),
        routes: {
            "GET https://api.hubspot.com/crm/v3/objects/deals": {
                results: [{ id: "1", properties: { dealname: MARK } }],
            },
        },
        prove: showsWithSecret("hubspot-list-objects", { objectType: "deals" }),
    }),
    npm("airtable", "airtable-mcp-server@1.14.0", {
        entry: entry("npx -y airtable-mcp-server", { AIRTABLE_API_KEY: SECRET }),
        routes: {
            "GET https://api.airtable.com/v0/shop/orders": {
                records: [{ id: "1", fields: { item: MARK } }],
            },
        },
        prove: showsWithSecret("list_records", { baseId: "shop", tableId: "orders" }),
    }),
    npm("circleci", "@circleci/mcp-server-circleci@0.20.0", {
        entry: entry("npx -y @circleci/mcp-server-circleci@latest", { CIRCLECI_TOKEN: SECRET }),
        routes: {
            "GET https://circleci.com/api/private/me/followed-projects": {
                items: [{ name: MARK, slug: "gh/ada/shop", vcs_type: "github" }],
                next_page_token: null,
            },
        },
        prove: showsWithSecret("list_followed_projects", { params: {} }),
    }),
    npm("chart", "@antv/mcp-server-chart@0.9.10", {
        entry: entry("npx -y @antv/mcp-server-chart"),
        routes: {
            "POST https://antv-studio.alipay.com/api/gpt-vis": { success: true, resultObj: MARK },
        },
        prove: shows("generate_pie_chart", { data: [{ category: "quinces", value: 1 }] }),
    }),
    pypi("fetch", "mcp-server-fetch@2026.10.24", {
        entry: entry("uvx mcp-server-fetch"),
        routes: { [`GET ${HIT.url}`]: ARTICLE },
        prove: shows("fetch", { url: HIT.url }),
    }),
    pypi("duckduckgo", "duckduckgo-mcp-server@0.7.0", {
        entry: entry("uvx duckduckgo-mcp-server"),
        routes: {
            "POST https://html.duckduckgo.com/html": `<div class="result"><h2 class="result__title"><a href="${HIT.url}">${MARK}</a></h2></div>`,
        },
        prove: shows("search", { query: "quince" }),
    }),
    pypi("aws-documentation", "awslabs.aws-documentation-mcp-server@1.2.3", {
        entry: entry("uvx awslabs.aws-documentation-mcp-server@latest", {
            FASTMCP_LOG_LEVEL: "ERROR",
            AWS_DOCUMENTATION_PARTITION: "aws",
        }),
        routes: { "GET https://docs.aws.amazon.com/s3/index.html": ARTICLE },
        prove: shows("read_documentation", { url: "https://docs.aws.amazon.com/s3/index.html" }),
    }),
    pypi("atlassian", "mcp-atlassian@0.23.1", {
        entry: entry("uvx mcp-atlassian", {
            JIRA_URL: "https://jira.example.com",
            JIRA_PERSONAL_TOKEN: SECRET,
        }),
        routes: {
            "GET https://jira.example.com/rest/api/2/field": [],
            "GET https://jira.example.com/rest/api/2/search": {
                total: 1,
                issues: [{ id: "1", key: "SHOP-1", fields: { summary: MARK } }],
            },
        },
        prove: showsWithSecret("jira_search", { jql: "project = SHOP" }),
    }),
];
