// A git repository to pin, by its folder or over HTTP on loopback.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";

import { writeFiles } from "./files.js";

const AUTHOR = ["-c", "user.name=Author", "-c", "user.email=author@example.com"];

export class Repository {
    constructor(folder) {
        this.folder = folder;
        this.url = `file://${folder}`;
        this.git("init", "--quiet", "--initial-branch=main");
    }

    git(...words) {
        const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
        const options = { cwd: this.folder, env, encoding: "utf8" };
        return execFileSync("git", [...AUTHOR, ...words], options).trim();
    }

    /** Returns the new commit. */
    commit(files, ...flags) {
        writeFiles(this.folder, files);
        this.git("add", "--all");
        this.git("commit", "--quiet", "--message=Change", ...flags);
        return this.git("rev-parse", "HEAD");
    }

    /** Serves it as plain files, to whoever gives `login`, which is USER:PASSWORD. */
    async serve(t, login) {
        const wanted = `Basic ${Buffer.from(login).toString("base64")}`;
        const server = http.createServer(({ url, headers }, response) => {
            const file = `${this.folder}/.git/${url.match(/^\/repository\/([\w/-]*)/)?.[1]}`;
            if (headers.authorization !== wanted)
                response.writeHead(401, { "www-authenticate": "Basic" }).end();
            else if (fs.existsSync(file)) response.end(fs.readFileSync(file));
            else response.writeHead(404).end();
        });
        this.git("update-server-info");
        await once(server.listen(0, "127.0.0.1"), "listening");
        t.after(() => server.close().closeAllConnections());
        return `http://127.0.0.1:${server.address().port}/repository`;
    }
}
