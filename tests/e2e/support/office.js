// An office's network: an index that only its proxy can reach, with a CA of its own.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import path from "node:path";

export const INDEX_HOST = "index.test";
export const FILES_HOST = "files.test";

function certify(folder) {
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    const openssl = (flags) =>
        execFileSync("openssl", `${request} ${flags}`.split(" "), { cwd: folder, stdio: "pipe" });
    openssl("-subj /CN=office -keyout ca.key -out ca.pem");
    openssl(
        "-subj /CN=index -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key " +
            `-addext subjectAltName=DNS:${INDEX_HOST},DNS:${FILES_HOST} ` +
            "-addext basicConstraints=CA:FALSE",
    );
    const read = (name) => fs.readFileSync(path.join(folder, name));
    return { key: read("key.pem"), cert: read("cert.pem") };
}

/** A `wrap` in which no name server is asked, as egress looks a host up even if there is a proxy. */
function withoutDns(folder) {
    const file = path.join(folder, "nsswitch.conf");
    fs.writeFileSync(file, "hosts: files\n");
    const script = 'mount --bind "$0" /etc/nsswitch.conf && exec "$@"';
    return ["unshare", "--map-root-user", "--mount", "sh", "-c", script, file];
}

/** Resolves to the proxy's URL, the CA's file, the hosts that the proxy is asked for, and a `wrap`. */
export async function office(t, user, index) {
    const folder = user.folder("office");
    const secure = https.createServer(certify(folder), index.server.listeners("request")[0]);
    const asked = [];
    const proxy = http.createServer().on("connect", ({ url }, socket) => {
        asked.push(url);
        socket.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
        secure.emit("connection", socket);
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    t.after(() => proxy.close());
    index.filesUrl = `https://${FILES_HOST}`;
    return {
        proxy: `http://127.0.0.1:${proxy.address().port}`,
        ca: path.join(folder, "ca.pem"),
        asked,
        wrap: withoutDns(folder),
    };
}
