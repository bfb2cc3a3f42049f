"""Runs a shell script in srt, beside servers that log what they get. It uses nothing of sandproof.

Run under `unshare --map-root-user --net --mount` in a scratch directory, with the script as the
argument. Prints the script's output and the servers' log as JSON.
"""

import http.server
import json
import ssl
import subprocess
import sys
import threading
from pathlib import Path

HOSTS = """
127.0.0.1 localhost
198.51.100.10 allowed.test neighbour.test
10.213.77.10 inward.test
"""
SETTINGS = {
    "network": {"allowedDomains": ["allowed.test", "inward.test"], "deniedDomains": []},
    "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []},
}
# Local routes, not addresses: srt refuses the addresses of the machine's own interfaces.
PREPARATION = """
ip link set lo up
ip route add local 198.51.100.0/24 dev lo
ip route add local 10.213.77.0/24 dev lo
mount --bind hosts /etc/hosts
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=site \
    -keyout key.pem -out certificate.pem
"""
log = []


class Site(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def read_body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def do_GET(self):
        log.append(
            {
                "path": self.path,
                "address": self.connection.getsockname()[0],
                "host": self.headers["Host"],
                "server_name": getattr(self.connection, "asked_for", None),
                "note": self.headers["X-Note"],
                "body": self.read_body().decode("latin-1"),
            }
        )
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_POST = do_GET


def main():
    Path("hosts").write_text(HOSTS)
    Path("settings.json").write_text(json.dumps(SETTINGS))
    subprocess.run(["sh", "-ec", PREPARATION], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("certificate.pem", "key.pem")
    context.sni_callback = lambda connection, name, _: setattr(connection, "asked_for", name)
    plain, secure = (http.server.ThreadingHTTPServer(("", port), Site) for port in (80, 443))
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    for server in (plain, secure):
        threading.Thread(target=server.serve_forever, daemon=True).start()
    output = subprocess.check_output(["srt", "--settings", "settings.json", "-c", sys.argv[1]])
    json.dump({"output": output.decode(), "log": log}, sys.stdout)


if __name__ == "__main__":
    main()
