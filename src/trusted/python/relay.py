"""Lets a build read indexes that need credentials, without giving it those.

usage: relay.py PORT TOKEN, with what indexes.py printed in the variable INDEXES

It runs in a sandbox of its own. /TOKEN/N/PATH stands for PATH at the origin of index N, and is
fetched with that index's credentials. The token keeps the machine's other users out.
"""

from __future__ import annotations

import base64
import html
import json
import os
import re
import shutil
import sys
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urljoin, urlsplit

PORT, TOKEN = int(sys.argv[1]), sys.argv[2]
INDEXES = {str(number): index for number, index in enumerate(json.loads(os.environ["INDEXES"]))}


class Relay(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        found = re.fullmatch(rf"/{TOKEN}/(\d+)(/.*)", self.path)
        if not found or found[1] not in INDEXES:
            self.send_error(404)
            return
        index = INDEXES[found[1]]
        parts = urlsplit(index["url"])
        login = base64.b64encode(f"{index['user']}:{index['password']}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Accept": "text/html, */*;q=0.1"}
        connection = (HTTPSConnection if parts.scheme == "https" else HTTPConnection)(parts.netloc)
        try:
            connection.request(self.command, found[2], headers=headers)
            answer = connection.getresponse()
        except (OSError, HTTPException):
            self.send_error(502)
            return
        self.pass_on(answer, f"{parts.scheme}://{parts.netloc}", found[1], found[2])

    do_HEAD = do_GET

    def pass_on(self, answer: HTTPResponse, origin: str, number: str, path: str) -> None:
        def relayed(link: str) -> str:
            url = urljoin(origin + path, link)
            if not url.startswith(origin + "/"):
                return url
            return f"http://127.0.0.1:{PORT}/{TOKEN}/{number}{url[len(origin) :]}"

        def relayed_href(link: re.Match[str]) -> str:
            return f'href="{html.escape(relayed(html.unescape(link[2])))}"'

        kind = answer.getheader("Content-Type", "application/octet-stream")
        self.send_response(answer.status)
        self.send_header("Content-Type", kind)
        if location := answer.getheader("Location"):
            self.send_header("Location", relayed(location))
        self.end_headers()
        if "html" in kind:
            page = answer.read().decode(errors="replace")
            self.wfile.write(re.sub(r"""href=(["'])(.*?)\1""", relayed_href, page).encode())
        else:
            shutil.copyfileobj(answer, self.wfile)


server = ThreadingHTTPServer(("127.0.0.1", PORT), Relay)
print("ready", flush=True)
os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # Nobody reads its log, and a full pipe would stop it.
server.serve_forever()
