"""hub_server.py FOLDER serves FOLDER/OWNER/NAME/FILE as the hub would, on a free loopback port.

It prints the port, and logs each request to FOLDER/log. While FOLDER/cut exists, it breaks off
large files after ten bytes. While FOLDER/token exists, it wants that token. While
FOLDER/only-get exists, it refuses HEAD.
"""

import hashlib
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

ROOT = Path(sys.argv[1])


class Hub(BaseHTTPRequestHandler):
    def log_message(self, *_):
        with (ROOT / "log").open("a") as log:
            print(self.command, self.path, self.headers["Range"], file=log)

    def do_GET(self):
        path = ROOT / self.path.lstrip("/").replace("/resolve/main", "")
        token = ROOT / "token"
        if token.exists() and self.headers["Authorization"] != f"Bearer {token.read_text()}":
            self.send_error(401)
            return
        if not path.is_file():
            self.send_error(404)
            return
        whole = path.read_bytes()
        start = int(self.headers.get("Range", "bytes=0-")[len("bytes=") :].split("-")[0])
        body = whole[start:]
        self.send_response(206 if start else 200)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(whole) - 1}/{len(whole)}")
        self.send_header("Content-Length", str(len(body)))
        is_large = path.suffix == ".safetensors"
        if is_large:
            self.send_header("X-Linked-Etag", f'"{hashlib.sha256(whole).hexdigest()}"')
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:10] if is_large and (ROOT / "cut").exists() else body)

    def do_HEAD(self):
        if (ROOT / "only-get").exists():
            self.send_error(501)
        else:
            self.do_GET()


server = HTTPServer(("127.0.0.1", 0), Hub)
print(server.server_port, flush=True)
server.serve_forever()
