"""Configures and starts the proxies under comparison, and the servers behind them."""

import contextlib
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HOST = "site.example.test"
HTTP_PORT, TLS_PORT, SOURCE_PORT = 8080, 8443, 8444


@dataclass(frozen=True)
class Running:
    pid: int
    port: int
    bundle: str = ""

    def resident_mib(self) -> float:
        return (
            int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
            * os.sysconf("SC_PAGE_SIZE")
            / 2**20
        )


@contextlib.contextmanager
def process(command: list[str], pass_fds: tuple[int, ...] = ()) -> Iterator[int]:
    with subprocess.Popen(command, pass_fds=pass_fds, stdout=subprocess.DEVNULL) as child:
        try:
            yield child.pid
        finally:
            child.kill()


@contextlib.contextmanager
def server(command: list[str], configuration: str, port: int) -> Iterator[Running]:
    """The configuration's path is added to the command."""
    path = Path(f"{command[0]}.conf").resolve()
    path.write_text(configuration)
    with process([*command, str(path)]) as pid:
        for _ in range(600):
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.05)
        else:
            raise SystemExit(f"{command[0]} did not start")
        yield Running(pid, port)


def nginx() -> contextlib.AbstractContextManager[Running]:
    Path("small").write_bytes(b"x" * 1024)
    with open("large", "wb") as large:
        large.truncate(2**28)
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-nodes", "-subj", "/CN=site"]
    command += ["-pkeyopt", "ec_paramgen_curve:P-256", "-addext", f"subjectAltName=DNS:{HOST}"]
    subprocess.run([*command, "-keyout", "key", "-out", "ca"], check=True, capture_output=True)
    temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    configuration = f"""
        daemon off; master_process off; pid nginx.pid;
        events {{ worker_connections 4096; }}
        http {{
          access_log off; keepalive_requests 1000000; open_file_cache max=10;
          {"".join(f"{name}_temp_path .;" for name in temporary)}
          server {{
            listen {HTTP_PORT} backlog=4096; listen {TLS_PORT} ssl; root .;
            ssl_certificate ca; ssl_certificate_key key; ssl_protocols TLSv1.3;
            location /slow {{ alias large; limit_rate 1k; }}
          }}
        }}"""
    return server(["nginx", "-e", "stderr", "-p", os.getcwd(), "-c"], configuration, HTTP_PORT)


def tinyproxy() -> contextlib.AbstractContextManager[Running]:
    configuration = 'Port 8888\nMaxClients 2000\nLogLevel Critical\nLogFile "tinyproxy.log"\n'
    return server(["tinyproxy", "-d", "-c"], configuration, 8888)


def squid() -> contextlib.AbstractContextManager[Running]:
    lines = ["http_port 127.0.0.1:3128", "http_access allow all", "cache deny all", "cache_mem 0"]
    lines += ["access_log none", "cache_log /dev/null", "pid_filename none", "pinger_enable off"]
    lines += ["visible_hostname bench", "dns_nameservers 127.0.0.1", "max_filedescriptors 4096"]
    for stale in Path("/dev/shm").glob("squid-*"):
        stale.unlink()
    return server(["squid", "-N", "-f"], "\n".join(lines) + "\n", 3128)


@contextlib.contextmanager
def sandcell_proxy(program: Path, tls: str = "tunnel") -> Iterator[Running]:
    Path("events.jsonl").unlink(missing_ok=True)
    Path("policy.toml").write_text(f"""
        [network]
        upstream_ca = "ca"
        events = "events.jsonl"
        [[network.allow]]
        hosts = ["{HOST}"]
        ports = [{HTTP_PORT}, {TLS_PORT}, {SOURCE_PORT}]
        private_ranges = ["127.0.0.1"]
        tls = "{tls}"
    """)
    reader, writer = os.pipe()
    with (
        open("policy.toml") as policy,
        open(reader) as ready,
        socket.create_server(("127.0.0.1", 0), backlog=4096) as listener,
    ):
        fds = {
            "--policy-fd": policy.fileno(),
            "--listen-fd": listener.fileno(),
            "--ready-fd": writer,
        }
        options = [str(word) for pair in fds.items() for word in pair]
        command = [str(program), "--policy-name", "policy.toml", *options]
        with process(command, tuple(fds.values())) as pid:
            os.close(writer)
            announcement = ready.read()
            if not announcement.endswith("ready\n"):
                raise SystemExit("sandcell-proxy did not start")
            yield Running(pid, listener.getsockname()[1], announcement.removesuffix("ready\n"))
