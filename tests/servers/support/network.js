// The hosts that a server calls, as mocks under their real names, in a network with no way out.
//
// A row's `routes` maps "METHOD URL", with no query, to a reply: a string is sent as HTML, another
// value as JSON, and a function is given the request and the response, and may return either.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { text } from "node:stream/consumers";

/** Routed here and on no interface, so it passes for another host's. */
const PUBLIC_ADDRESS = "203.0.113.1";

const shell = (line, cwd) =>
    execFileSync("sh", ["-c", `PATH=$PATH:/usr/sbin:/sbin; ${line}`], { cwd, stdio: "pipe" });

/** Covers /etc/NAME, in this mount namespace. */
export function replaceSystemFile(folder, name, lines) {
    fs.writeFileSync(path.join(folder, name), lines.join("\n") + "\n");
    shell(`mount --no-mtab --bind ${name} /etc/${name}`, folder);
}

function makeIdentity(folder, hosts) {
    const names = hosts.map((host) => `${net.isIP(host) ? "IP" : "DNS"}:${host}`);
    shell(
        `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mocks \
         -addext subjectAltName=${names} -keyout key.pem -out cert.pem`,
        folder,
    );
    const read = (name) => fs.readFileSync(path.join(folder, name));
    return { key: read("key.pem"), cert: read("cert.pem") };
}

async function answer(routes, requests, incoming, response) {
    const { method, headers, socket } = incoming;
    const url = new URL(`http${socket.encrypted ? "s" : ""}://${headers.host}${incoming.url}`);
    const route = `${method} ${url.origin}${url.pathname}`;
    const request = { route, query: url.search, headers, body: await text(incoming) };
    requests.push(request);
    if (!(route in routes)) return response.writeHead(404).end();

    const reply =
        routes[route] instanceof Function ? routes[route](request, response) : routes[route];
    if (response.writableEnded) return undefined;
    const isPage = typeof reply === "string";
    response.setHeader("content-type", isPage ? "text/html; charset=utf-8" : "application/json");
    return response.end(isPage ? reply : JSON.stringify(reply));
}

/** The flags with which `unshare` makes the namespaces that startNetwork() needs. */
export const APART = [
    ...["--map-user=1000", "--map-group=1000", "--keep-caps", "--net", "--mount"],
    ...["--pid", "--mount-proc", "--kill-child"],
];

/** The variables that make a program trust a certificate file. */
export const TRUST = [
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
];

/** Resolves to the mocks' certificate file, and to the list that gathers their requests. */
export async function startNetwork(folder, routes) {
    assert.deepEqual(os.networkInterfaces(), {}, "this is not a new network namespace");
    const urls = Object.keys(routes).map((route) => new URL(route.split(" ")[1]));
    const hosts = [...new Set(["localhost", ...urls.map(({ hostname }) => hostname)])];
    const names = hosts.filter((host) => host !== "localhost" && !net.isIP(host));

    shell("ip link set lo up");
    for (const address of [PUBLIC_ADDRESS, ...hosts.filter((host) => net.isIP(host))])
        shell(`ip route add local ${address} dev lo`);
    replaceSystemFile(folder, "hosts", [
        "127.0.0.1 localhost",
        ...names.map((name) => `${PUBLIC_ADDRESS} ${name}`),
    ]);

    const identity = makeIdentity(folder, hosts);
    const requests = [];
    const handle = (request, response) => answer(routes, requests, request, response);
    const portOf = ({ port, protocol }) => port || (protocol === "https:" ? 443 : 80);
    for (const [port, { protocol }] of new Map(urls.map((url) => [portOf(url), url]))) {
        const server =
            protocol === "https:"
                ? https.createServer(identity, handle)
                : http.createServer(handle);
        await once(server.listen(port, "0.0.0.0"), "listening");
    }
    return { certificate: path.join(folder, "cert.pem"), requests };
}
