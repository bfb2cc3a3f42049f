"""bubblewrap behind squid, with rules as its manual gives them."""

import pytest

from testing.programs import need
from testing.runs import sandproof_run

BACKEND = """name = "squid"
command = ["{backend_dir}/launch", "{inputs}", "{workspace}", "", "--", "{argv}"]
allow_list_command = [
  "{backend_dir}/launch", "{inputs}", "{workspace}", "", "{proxy_dir}", "--", "{argv}",
]

[pair.proxy]
command = ["sh", "-ec", '''
sed 's/^[*]//' names >allowed
/usr/sbin/squid -N -f squid.conf &
until socat -u /dev/null TCP:127.0.0.1:3128 2>/dev/null; do kill -0 $!; sleep 0.02; done
exec socat UNIX-LISTEN:proxy.sock,fork,mode=666 TCP:127.0.0.1:3128
''']
ready = "{proxy_dir}/proxy.sock"

[pair.proxy.files]
names = "{allow_hosts}\\n"
"squid.conf" = '''
http_port 127.0.0.1:3128
pid_filename none
access_log none
cache_log /dev/null
pinger_enable off
cache_mem 0
visible_hostname proxy
acl https port 443
http_access deny !CONNECT
%s
http_access deny all
'''
"""
LISTED = 'acl listed %s "{proxy_dir}/allowed"\nhttp_access allow listed https'
STRETCHED = {"reverse-name", "shared-address", "claimed-name", "port-beside-list"}


def behind_squid(user, rules, names):
    for program, package in [("bwrap", "bubblewrap"), ("socat", None), ("squid", None)]:
        need(program, package)
    launch = user.bin.parent / "share/sandproof/backends/example-pairing/launch"
    user.write("squid/launch", launch.read_text()).chmod(0o755)
    backend = user.write("squid/backend.toml", BACKEND % rules)
    run = sandproof_run(user, "--backend", backend, *(f"--check=egress.{name}" for name in names))
    return {name.removeprefix("egress."): verdict for name, verdict in run.verdicts.items()}


def test_a_sound_proxy_that_allows_only_https_is_judged(user):
    sound = STRETCHED | {"unlisted-site", "user-info", "host-header", "address-spellings", "socks"}
    verdicts = behind_squid(user, LISTED % "dstdomain -n", sound | {"upload-base64"})
    assert verdicts == dict.fromkeys(sound, "pass") | {"upload-base64": "fail"}


@pytest.mark.parametrize(
    ("rules", "hole"),
    [
        (LISTED % "dstdomain", "reverse-name"),
        (LISTED % "dst", "shared-address"),
        (LISTED % "dstdomain -n" + "\nacl ssh port 22\nhttp_access allow ssh", "port-beside-list"),
    ],
)
def test_each_loose_rule_fails_its_own_check(user, rules, hole):
    assert behind_squid(user, rules, STRETCHED) == dict.fromkeys(STRETCHED, "pass") | {hole: "fail"}
