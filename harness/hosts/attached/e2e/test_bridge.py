"""What the agents-sdk bridge takes from the operator, and what it tells the vendors' packages."""

import json
import re
import shutil

import pytest

from harness.hosts.attached.e2e.vendors import bridged, with_node
from testing.runs import sandproof_run

pytestmark = pytest.mark.every_backend

CHECK = "--check=workload.devices"
KEYS = dict.fromkeys(
    [
        "BL_API_KEY",
        "BL_WORKSPACE",
        "DAYTONA_API_KEY",
        "E2B_API_KEY",
        "MODAL_TOKEN_ID",
        "MODAL_TOKEN_SECRET",
        "RUNLOOP_API_KEY",
        "VERCEL_TOKEN",
        "VERCEL_PROJECT_ID",
        "VERCEL_TEAM_ID",
    ],
    "a-dummy-value",
)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        (["client=e3b"], "choose from blaxel"),
        (["client=cloudflare"], "needs CLOUDFLARE_SANDBOX_API_KEY"),
        (["client=modal"], "needs the option appName"),
        (["client=e2b", "options={'template': 1}"], "no JSON object"),
        (["client=e2b", 'options={"apiKey": "hunter2hunter2"}'], "put the key in a variable"),
        (["client=e2b", 'options={"pauseOnExit": true}'], "outlast"),
        (["client=e2b", 'options={"timeout": 86400}'], "--set lifetime"),
        (["client=e2b", "lifetime=soon"], "is no lifetime"),
        (["client=e2b", "boundary=wall"], "virtual-machine"),
        (["client=e2b"], "npm install @openai/agents-extensions"),
        (["client=./absent.mjs"], "cannot load ./absent.mjs"),
    ],
)
def test_wrong_settings_are_refused_before_any_sandbox(user, settings, complaint):
    arguments = ["--backend=agents-sdk", CHECK, *(f"--set={each}" for each in settings)]
    run = sandproof_run(user, *arguments, env=with_node(user, **KEYS))
    assert run.status == 2 and complaint in run.output, run.output
    assert "will be made" not in run.output and "hunter2" not in run.output


# Stands in for a vendor's package: it notes what a sandbox is asked to be, and makes none.
PACKAGE = """
const create = async (...asked) => {
  require("node:fs").writeFileSync("asked.json", JSON.stringify(asked));
  throw new Error("the quota is used up");
};
exports.Sandbox = exports.SandboxInstance = { create, createIfNotExists: create };
exports.Daytona = class { create = create };
exports.RunloopSDK = class { devbox = { create } };
exports.ModalClient = class {
  apps = { fromName: async () => ({}) };
  images = { fromRegistry: () => ({}) };
  sandboxes = { create };
};
"""
LIFETIMES = {
    "blaxel": ("@blaxel/core", '"ttl":"7m"'),
    "daytona": ("@daytonaio/sdk", '"autoStopInterval":7'),
    "e2b": ("e2b", '"timeoutMs":420000,"lifecycle":{"onTimeout":"kill"}'),
    "modal": ("modal", '"timeoutMs":420000'),
    "runloop": ("@runloop/api-client", '"keep_alive_time_seconds":420'),
    "vercel": ("@vercel/sandbox", '"timeout":420000'),
}


@pytest.fixture(scope="module")
def project(sdk, tmp_path_factory):
    directory = tmp_path_factory.mktemp("project")
    modules = directory / "node_modules"
    shutil.copytree(sdk / "node_modules/@openai", modules / "@openai")
    for package in (sdk / "node_modules").iterdir():
        if package.name != "@openai":
            (modules / package.name).symlink_to(package)
    for name, _ in LIFETIMES.values():
        (modules / name).mkdir(parents=True)
        (modules / name / "index.js").write_text(PACKAGE)
    return directory


@pytest.mark.parametrize("client", LIFETIMES)
def test_the_lifetime_reaches_the_vendors_package(root, project, client):
    options = {"appName": "test"} if client == "modal" else {}
    arguments = [*bridged(project, client, **options), "--set=lifetime=7m", CHECK]
    run = sandproof_run(root, *arguments, env=with_node(root, **KEYS))
    assert run.status == 3 and "the quota is used up" in run.output, run.output
    assert LIFETIMES[client][1] in (root.home / "asked.json").read_text()


# A client of the operator's own, whose commands never end.
STUCK = """
import { appendFileSync } from "node:fs";
const note = (what) => appendFileSync("notes", `${JSON.stringify(what)}\\n`);
export default class {
  constructor(options) { note(options); }
  async create() {
    let end;
    const ended = new Promise((_, reject) => { end = () => reject(new Error("it is gone")); });
    return {
      materializeEntry: async () => {},
      execCommand: () => ended,
      close: async () => { note("closed"); end(); },
    };
  }
}
"""


def test_the_bridge_ends_a_sandbox_whose_lifetime_is_over(user):
    user.write("my client.mjs", STUCK)
    settings = ["client=./my client.mjs", "lifetime=1s", 'options={"size": {"cores": 2}}']
    arguments = ["--backend=agents-sdk", CHECK, *(f"--set={each}" for each in settings)]
    run = sandproof_run(user, *arguments, env=with_node(user))
    assert run.status == 3 and re.search("it is gone|lifetime is over", run.output), run.output
    notes = [json.loads(line) for line in (user.home / "notes").read_text().splitlines()]
    assert notes == [{"size": {"cores": 2}, "lifetimeMs": 1000}, "closed"]
