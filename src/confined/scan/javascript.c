/* JavaScript and TypeScript: what each library name does, and how their code binds names. */
#include "confined/scan/script.h"

static const struct name_rule names[] = {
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

    /* Pools of worker processes. */
    { EXEC, "workerpool worker-farm jest-worker throng" },

    /* Libraries that open or save files by name. */
    { FILES, "fs-extra graceful-fs glob fast-glob globby rimraf mkdirp chokidar sharp jimp "
             "adm-zip tar better-sqlite3 sqlite3" },
    { 0 },
};

static const struct name_rule methods[] = {
    { HARMLESS, "QueryClient useQueryClient" },
    { NETWORK, "*Client" },
    { FILES, "readFile readFileSync writeFile writeFileSync toFile" },
    { 0 },
};

#define FUNCTIONS                                                                                  \
    "function_declaration function_expression generator_function generator_function_declaration "  \
    "arrow_function method_definition"
#define PATTERN_DEPTH_MAX 8

static const char *module_of(const struct script *script, const struct place *place)
{
    struct str specifier;
    while (place->up && !place_is(place, "import_statement import_require_clause"))
        place = place->up;
    return expression_literal(script, node_field(place->node, "source"), &specifier)
               ? resolve_module(script, specifier)
               : "";
}

static const char *extended(const struct script *script, const char *path, TSNode key)
{
    struct str text;
    if (!expression_literal(script, key, &text))
        text = node_text(script->source, key);
    if (str_is(text, "default"))
        return path;
    return str_format(script->source->arena, "%s%s%.*s", path ? path : "", path ? "." : "",
                      STR_ARG(text));
}

/* `path` is the way from `value` to what `pattern` is given. */
static void bind_pattern(struct script *script, const struct place *place, TSNode pattern,
                         TSNode value, const char *path, size_t depth)
{
    if (++depth > PATTERN_DEPTH_MAX)
        return;
    if (node_is(pattern, "shorthand_property_identifier_pattern"))
        path = extended(script, path, pattern);
    if (node_is(pattern, "identifier shorthand_property_identifier_pattern")) {
        script_bind(script, place, pattern, value, ts_node_is_null(value) ? NULL : path);
    } else if (node_is(pattern, "pair_pattern")) {
        bind_pattern(script, place, node_field(pattern, "value"), value,
                     extended(script, path, node_field(pattern, "key")), depth);
    } else if (node_is(pattern, "assignment_pattern required_parameter optional_parameter") &&
               ts_node_is_null(value)) {
        value = node_field(pattern, node_is(pattern, "assignment_pattern") ? "right" : "value");
        bind_pattern(script, place, node_child(pattern, 0), value, NULL, depth);
    } else if (node_is(pattern, "assignment_pattern object_assignment_pattern rest_pattern")) {
        bind_pattern(script, place, node_child(pattern, 0), value, path, depth);
    } else if (node_is(pattern, "object_pattern array_pattern formal_parameters")) {
        node_list parts = node_children(script->source->arena, pattern);
        EACH(part, parts)
            bind_pattern(script, place, *part, node_is(pattern, "object_pattern") ? value : NO_NODE,
                         path, depth);
    }
}

static void bind_function(struct script *script, const struct place *place)
{
    TSNode parameters = node_field(place->node, "parameters");
    /* In `import("net").then((net) => …)` the parameter is the module. */
    const struct place *call = place->up ? place->up->up : NULL;
    TSNode promised = NO_NODE;
    if (call && place_is(call, "call_expression") &&
        str_is(expression_method(script, call->node), "then"))
        promised = expression_object(expression_callee(call->node));
    if (ts_node_is_null(parameters))
        parameters = node_field(place->node, "parameter");
    else if (node_is(promised, "call_expression"))
        bind_pattern(script, place, node_child(parameters, 0), promised, NULL, 0);
    bind_pattern(script, place, parameters, promised, NULL, 0);
    if (place_is(place, "function_declaration generator_function_declaration"))
        bind_pattern(script, place->up, node_field(place->node, "name"), NO_NODE, NULL, 0);
}

static void bind(struct script *script, const struct place *place)
{
    TSNode node = place->node;
    if (place_is(place, "import_specifier")) {
        TSNode name = node_field(node, "name"), alias = node_field(node, "alias");
        script_bind(script, place, ts_node_is_null(alias) ? name : alias, NO_NODE,
                    extended(script, module_of(script, place), name));
    } else if (place_is(place, "identifier") &&
               place_is(place->up, "import_clause namespace_import import_require_clause")) {
        script_bind(script, place, node, NO_NODE, module_of(script, place));
    } else if (place_is(place, "variable_declarator class_declaration")) {
        bind_pattern(script, place, node_field(node, "name"), node_field(node, "value"), NULL, 0);
    } else if (place_is(place, "assignment_expression")) {
        /* A module that is loaded when first needed goes to a variable that other functions share.
         */
        TSNode target = node_field(node, "left"), value = node_field(node, "right");
        struct str callee = node_text(script->source, expression_callee(expression_core(value)));
        while (place->up && word_in(callee, "require import"))
            place = place->up;
        bind_pattern(script, place, target, value, NULL, 0);
    } else if (place_is(place, FUNCTIONS)) {
        bind_function(script, place);
    }
}

static const struct dialect javascript = { names, methods, "globalThis", FUNCTIONS, bind };

void javascript_scan(const struct scanned_file *source)
{
    script_scan(source, tree_sitter_javascript(), &javascript);
}

void typescript_scan(const struct scanned_file *source)
{
    script_scan(source, tree_sitter_typescript(), &javascript);
}

void tsx_scan(const struct scanned_file *source)
{
    script_scan(source, tree_sitter_tsx(), &javascript);
}
