"""Follows docs/agents.md, with a site of the test's own in the place of GitHub."""

import os
import re
import subprocess
from pathlib import Path

from testing.manual import examples
from testing.programs import SYSTEM_PATH, TOOLS, need

from .internet import ALLOWED, FORBIDDEN

TOKEN = "ghp_" + "Guide0" * 6


def blocks(language):
    found = examples("agents.md", "A policy of your own", language)
    return [
        text.replace("api.github.com", ALLOWED).replace("example.com", FORBIDDEN) for text in found
    ]


def test_the_guide_works_as_written(root, internet):
    need("mcp-server-filesystem", "@modelcontextprotocol/server-filesystem; ci/tools/mcp")
    node = Path(need("node", "nodejs")).parent
    env = {"PATH": f"{root.bin}:{SYSTEM_PATH}:{node}", "MY_GITHUB_TOKEN": TOKEN}
    env["HOME"] = str(root.home)
    internet.routes["/user"] = lambda site, _: site.reply(b'{"login": "octo"}')
    set_out, run, approve, look = blocks("sh")

    def shell(script, **more):
        command = [*internet.enter, f"--wd={root.home}", "sh", "-ec", script]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return root.start(*command, env=env, **pipes | more)

    installed = re.sub("npm install .*", f'ln -s "{TOOLS.resolve()}/mcp" tools', set_out)
    assert shell(installed).wait() == 0
    trust = f'[network]\nupstream_ca = "{internet.ca}"\n'
    root.write("first-agent/agent.toml", trust + blocks("toml")[0])
    root.write("first-agent/work/agent.py", blocks("python")[0])
    published = root.home / "first-agent/published/hello.txt"

    keyboard, terminal = os.openpty()
    agent = shell("cd first-agent\nexec " + run, stdin=subprocess.DEVNULL)
    with agent, shell("exec timeout --foreground 60 " + approve, stdin=terminal) as approver:
        try:
            shown = ""
            while "Approvals:" not in shown:
                shown += approver.stdout.readline() or "the approver ended. Approvals:"
            assert "Hello, octo" in shown and not published.exists()
            os.write(keyboard, b"yes\n")
            said = agent.communicate(timeout=60)[0]
        finally:
            approver.terminate()
            agent.terminate()
    os.close(keyboard)
    os.close(terminal)

    assert agent.returncode == 0 and said.count("403") == 2, said
    assert published.read_text() == "Hello, octo\n"
    assert [(seen.path, seen.headers["Authorization"]) for seen in internet.requests] == [
        ("/user", f"Bearer {TOKEN}")
    ]
    with shell(look) as looking:
        trail = looking.stdout.read()
    assert looking.returncode == 0 and all(kind in trail for kind in ("credential", "approval"))
    assert TOKEN not in said + trail
