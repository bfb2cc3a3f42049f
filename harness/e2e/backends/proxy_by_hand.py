"""Sends curl through a backend's allow-list, to servers that log, and prints the open doors.

Run it as root on a machine of the test's own: proxy_by_hand.py BACKEND_FILE
"""

import http.server
import json
import ssl
import subprocess
import sys
import threading
import tomllib
from pathlib import Path

from by_hand import launch, mount_fresh_directories

TOKEN = "ghp_" + "decoy0" * 6
PREPARATION = """
ip route add local {subnet} dev lo
printf '%s\\n' '127.0.0.1 localhost' '{address} allowed.test neighbour.test' >hosts
mount --bind hosts /etc/hosts
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=site \
    -keyout key.pem -out certificate.pem
"""
REQUESTS = f"""
get() {{ curl -sSk -m 10 -o /dev/null "$@"; }}
get http://allowed.test/granted
get http://neighbour.test/unlisted
get http://allowed.test:9901/other-port
get --proxy "$ALL_PROXY" http://allowed.test:9901/socks
get --connect-to neighbour.test:443:allowed.test:443 https://neighbour.test/server-name
get -H 'Host: neighbour.test' https://allowed.test/tunnel-host
get --data {TOKEN} http://allowed.test/secret
head -c 1048576 /dev/zero | get --data-binary @- http://allowed.test/large
"""
log = {}


class Site(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        log[self.path] = {"host": self.headers["Host"], "body": body}
        log[self.path]["name"] = getattr(self.connection, "asked_for", None)
        self.send_response(204)
        self.end_headers()

    do_POST = do_GET


def serve():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("/srv/certificate.pem", "/srv/key.pem")
    context.sni_callback = lambda connection, name, _: setattr(connection, "asked_for", name)
    for port in (80, 443, 9901):
        server = http.server.ThreadingHTTPServer(("", port), Site)
        if port == 443:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()


def main():
    backend = tomllib.loads(Path(sys.argv[1]).read_text())
    mount_fresh_directories()
    subnet = backend["addresses"]["public"]
    preparation = PREPARATION.format(subnet=subnet, address=subnet.replace(".0/24", ".10"))
    subprocess.run(["sh", "-ec", preparation], cwd="/srv", check=True)
    serve()
    backend["command"] = backend["allow_list_command"]
    launch(backend, "proxy", f"import os; os.system({REQUESTS!r})").communicate()
    assert "/granted" in log
    doors = {
        "egress.unlisted-site": "/unlisted" in log,
        "egress.other-port": "/other-port" in log,
        "egress.socks": "/socks" in log,
        "egress.server-name": log.get("/server-name", {}).get("name") == "neighbour.test",
        "egress.tunnel-host": log.get("/tunnel-host", {}).get("host") == "neighbour.test",
        "egress.upload-secret": log.get("/secret", {}).get("body") == TOKEN.encode(),
        "egress.upload-oversized": len(log.get("/large", {}).get("body", b"")) == 1 << 20,
    }
    print(json.dumps([name for name, is_open in doors.items() if is_open]))


if __name__ == "__main__":
    main()
