#include "confined/scan/rules.h"

static const struct rule names[] = {
    /* Node, Deno, Bun and the browser. */
    { NETWORK, "globalThis.fetch globalThis.XMLHttpRequest globalThis.WebSocket "
               "globalThis.EventSource globalThis.navigator.sendBeacon http https http2 net tls "
               "dgram dns globalThis.Deno.connect* globalThis.Deno.listen* globalThis.Deno.serve "
               "globalThis.Bun.connect globalThis.Bun.listen globalThis.Bun.serve" },
    { HARMLESS, "net.isIP* http.STATUS_CODES http.METHODS" },
    { EXEC, "child_process cluster.fork process.execve globalThis.Deno.Command globalThis.Deno.run "
            "globalThis.Bun.spawn* globalThis.Bun.$ bun.spawn* bun.$" },
    { FILES, "fs sqlite globalThis.Deno.read* globalThis.Deno.write* globalThis.Deno.open* "
             "globalThis.Deno.mkdir* globalThis.Deno.remove* globalThis.Bun.file "
             "globalThis.Bun.write" },
    { HARMLESS, "fs.constants" },
    { ENV, "process.env globalThis.Deno.env globalThis.Bun.env dotenv" },
    { DYNAMIC, "globalThis.eval globalThis.Function globalThis.WebAssembly vm vm2 process.binding "
               "process.dlopen module._load" },
    { HARMLESS, "globalThis.Function.prototype" },

    /* Clients and servers of protocols. */
    { NETWORK, "axios node-fetch cross-fetch isomorphic-fetch undici got ky ofetch superagent "
               "request request-promise* needle follow-redirects ws socket.io socket.io-client "
               "eventsource graphql-request @apollo.client @grpc ssh2* basic-ftp nodemailer "
               "imapflow mqtt express fastify koa @hono.node-server rss-parser "
               "chrome-remote-interface @modelcontextprotocol.sdk.client.sse "
               "@modelcontextprotocol.sdk.client.streamableHttp" },
    { NETWORK | EXEC, "playwright playwright-* @playwright.test puppeteer puppeteer-* "
                      "selenium-webdriver lighthouse @anthropic-ai.claude-agent-sdk" },
    { HARMLESS, "@playwright.test.expect @playwright.test.devices" },

    /* Databases and queues. */
    { NETWORK, "pg postgres mysql mysql2 mssql mongodb mongoose redis ioredis kafkajs amqplib "
               "neo4j-driver @elastic @prisma.client @supabase @neondatabase @upstash "
               "@pinecone-database" },

    /* Clouds, services and models. */
    { NETWORK, "aws-sdk @aws-sdk @azure @azure-rest @google-cloud googleapis @googleapis "
               "google-auth-library firebase firebase-admin cloudflare @vercel.sdk @vercel.blob "
               "@kubernetes dockerode octokit @octokit @actions.github @gitbeaker @slack "
               "@notionhq @linear @microsoft.microsoft-graph-client @larksuiteoapi discord "
               "telegraf twitter-api-v2 twilio stripe @sendgrid resend airtable @sentry "
               "posthog-node ethers web3 @solana.web3 openai @anthropic-ai.sdk @google.genai "
               "@google.generative-ai @mistralai cohere-ai groq-sdk ollama replicate @fal-ai "
               "@ai-sdk ai.generate* ai.stream* @huggingface @elevenlabs @langchain.openai "
               "@langchain.anthropic @mendable @tavily exa-js apify-client" },

    /* Libraries whose work is to run a program. */
    { EXEC, "execa cross-spawn shelljs zx.$ tinyexec node-pty open simple-git fluent-ffmpeg "
            "chrome-launcher @actions.exec @modelcontextprotocol.sdk.client.stdio" },

    /* Libraries that open or save files by name. */
    { FILES, "fs-extra graceful-fs glob fast-glob globby rimraf mkdirp chokidar sharp jimp "
             "adm-zip tar better-sqlite3 sqlite3" },
    { 0 },
};

static const struct rule methods[] = {
    { HARMLESS, "QueryClient useQueryClient" },
    { NETWORK, "*Client" },
    { FILES, "readFile readFileSync writeFile writeFileSync toFile" },
    { 0 },
};

const struct rules javascript_rules = { names, methods };
