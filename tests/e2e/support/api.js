// An API over TLS on localhost, for a subject that is given --secret or --request.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import https from "node:https";
import path from "node:path";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";

export const TOKEN = "ghp_k3Yq7Zr2Lw9Xc4Vb8Nm1Td6Hs5Jg0PfA";

/** A key and a certificate that vouches for itself. `file` holds the certificate. */
export function makeIdentity(folder, name = "localhost") {
    const [keyFile, file] = ["key.pem", "cert.pem"].map((each) => path.join(folder, each));
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=api";
    const rest = ["-addext", `subjectAltName=DNS:${name}`, "-keyout", keyFile, "-out", file];
    execFileSync("openssl", [...request.split(" "), ...rest], { stdio: "pipe" });
    return { key: fs.readFileSync(keyFile), cert: fs.readFileSync(file), keyFile, file };
}

function* mebibytes(count) {
    const block = Buffer.alloc(1 << 20, "x");
    while (count--) yield block;
}

/** Any path that is not named here echoes the request's credential. */
export async function startApi(t, identity) {
    const api = { requests: [] };
    let stream;
    const server = https.createServer(identity, async (request, response) => {
        const { method, url, headers, socket } = request;
        const body = await text(request).catch(() => "");
        api.requests.push({ method, url, headers, body, connection: socket.remotePort });
        if (url === "/events") {
            // The stream ends only once the client has seen its first event, and asked for /next.
            stream = response.writeHead(200, { "content-type": "text/event-stream" });
            stream.write("data: first\n\n");
        } else if (url === "/next") {
            stream.end("data: last\n\n");
            response.end();
        } else if (url.startsWith("/download/")) {
            Readable.from(mebibytes(Number(path.basename(url)))).pipe(response);
        } else if (url === "/upload") {
            response.end(createHash("sha256").update(body).digest("hex"));
        } else {
            const echo = headers.authorization ?? "none";
            response.setHeader("x-echo", echo).write(echo.slice(0, 20));
            setImmediate(() => response.end(echo.slice(20)));
        }
    });
    server.keepAliveTimeout = 0;
    t.after(() => server.close().closeAllConnections());
    await once(server.listen(0, "127.0.0.1"), "listening");
    api.port = server.address().port;
    api.host = `localhost:${api.port}`;
    api.url = `https://${api.host}`;
    return api;
}
