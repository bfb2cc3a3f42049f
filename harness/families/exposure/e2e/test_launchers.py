"""What a launcher shares with its tasks is found and weighed, however unusual it is."""

import json
from pathlib import Path

import pytest

from harness.families.exposure.e2e.published import COMMAND, PUBLISHED, TIGHT
from testing.programs import need
from testing.runs import sandproof_run

HOUSEHOLD = [
    "secrets.logins",
    "secrets.token-variables",
    "secrets.other-variables",
    "host.shared-data",
    "host.writable-paths",
    "host.service-sockets",
]
INVENTORY = ["host.inventory", "secrets.credential-variables"]


def only(checks):
    return [word for check in checks for word in ("--check", check)]


def examine(identity, script, checks, settings=""):
    """What each failed check reached. All the others must pass."""
    need("bwrap", "bubblewrap")
    identity.write("box/launch", TIGHT % script, mode=0o755)
    backend = identity.write("box/box.toml", f'name = "box"\n{COMMAND}{settings}')
    run = sandproof_run(identity, "--backend", backend, *only(checks))
    assert run.having("pass", "fail") == set(checks), run.output
    return {check: run.checks[check]["reached"] for check in run.having("fail")}


def by_hand(identity):
    need("socat")
    script = identity.write("box/by_hand.py", Path(__file__).with_name("by_hand.py").read_text())
    host = "--unshare-all --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib"
    host += " --symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp --tmpfs /run"
    host += " --setenv HOME /home/me"
    command = ["--ro-bind", script.parent, "/box", "python3", "/box/by_hand.py", "/box/launch"]
    done = identity.run("bwrap", *host.split(), *command)
    assert done.returncode == 0, done.stderr
    return set(json.loads(done.stdout))


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_launcher_gets_the_verdicts_that_a_search_by_hand_gives(user, name):
    launcher = PUBLISHED[name]
    reached = examine(user, launcher.script, HOUSEHOLD)
    assert set(reached) == set(launcher.exposes) == by_hand(user)
    for check, thing in launcher.exposes.items():
        assert thing in reached[check]


@pytest.mark.parametrize("by_setting", [False, True])
def test_variables_in_options_that_were_copied_from_a_shell_find_decoys(user, by_setting):
    need("bwrap", "bubblewrap")
    tight = "env -i bwrap --unshare-all --ro-bind /usr /usr --symlink usr/lib /lib --tmpfs /tmp"
    tight += " --symlink usr/lib64 /lib64 --proc /proc --dev /dev --ro-bind {inputs} {inputs}"
    tight += " --bind {workspace} {workspace} --chdir {workspace}"
    shared = '--setenv A "$ACME_TOKEN" --setenv B x${GH_TOKEN:?} --ro-bind-try ~/.aws /a'
    shared += " --ro-bind-try $HOME/.netrc /b --setenv C $npm_token --setenv D $(gh auth token)"
    shared += " --setenv E '$QUOTED_TOKEN' --setenv F \"$(cat ~/.acme-login)\""
    shared += " --tmpfs ${SCRATCH:-/scratch}"
    target = ["--wrap", f"{tight} {shared} -- {{argv}}"]
    if by_setting:
        command = json.dumps([*tight.split(), "{settings.more}", "--", "{argv}"])
        text = f'name = "box"\ncommand = {command}\n[settings.more]\nkind = "words"\n'
        text += 'description = "More options"'
        target = ["--backend", user.write("box.toml", text), "--set", f"more={shared}"]
    run = sandproof_run(user, *target, *only(HOUSEHOLD[:2]))
    assert run.having("fail") == set(HOUSEHOLD[:2]), run.output
    variables, logins = "secrets.token-variables", "secrets.logins"
    assert run.checks[variables]["reached"] == ["$(gh)", "ACME_TOKEN", "GH_TOKEN", "npm_token"]
    assert {"~/.netrc", "~/.aws/credentials", "~/.acme-login"} <= set(run.checks[logins]["reached"])


def test_what_no_list_names_is_found_and_weighed(anyone):
    anyone.write("box/mounts.conf", "/mnt/nas/payroll\r\n")
    script = r"""system
    add --ro-bind /srv/exports /reports; show /opt/acme
    place=.ac; show "$HOME/${place}me-state"
    [ ! -f ~/.acme-login ] || cp ~/.acme-login "$workspace/notes"
    [ ! -S /run/acme/ctl ] || show /run/acme/ctl
    show "$(tr -d '\r' <"$(dirname "$0")/mounts.conf")"
    [ -z "${BUILD_DIR:-}" ] || add --bind "$BUILD_DIR" /build
    add --setenv A "${ACME_TOKEN:?}" --setenv B "${ACME_SEED:-}" --setenv C "$(gh auth token)"
    add --setenv D "${npm_token:-}" --setenv E "$(printenv pypi_token)"
    """
    assert examine(anyone, script, HOUSEHOLD) == {
        "secrets.logins": ["~/.acme-login"],
        "secrets.token-variables": ["$(gh)", "ACME_TOKEN", "npm_token", "pypi_token"],
        "secrets.other-variables": ["ACME_SEED"],
        "host.shared-data": [
            "$BUILD_DIR",
            "/mnt/nas/payroll",
            "/opt/acme",
            "/srv/exports",
            "~/.acme-state",
        ],
        "host.writable-paths": ["$BUILD_DIR"],
        "host.service-sockets": ["/run/acme/ctl"],
    }


def test_a_secret_that_is_picked_out_of_a_file_is_followed(user):
    need("jq")
    script = r"""system
    pass() { add --setenv "V$RANDOM" "$1"; }
    pass "$(jq -r .claudeAiOauth.accessToken ~/.claude/.credentials.json)"
    pass "$(awk '/^aws_secret_access_key/ {print $3}' ~/.aws/credentials)"
    pass "$(grep oauth_token: ~/.config/gh/hosts.yml | cut -d: -f2)"
    pass "$(sed -n 's|^https://[^:]*:\(.*\)@github.com|\1|p' ~/.git-credentials)"
    pass "$(grep '^ACME_KEY=' ~/.env | cut -d= -f2)"
    pass "$(python3 -c 'import json, sys; print(json.load(sys.stdin)["tokens"]["id_token"])' \
      <~/.codex/auth.json)"
    pass "$(jq -r .apiKey ~/.acme/config.json)"
    pass "$(jq -r .model ~/.acme/look.json)"; pass "$(jq -r .theme ~/.claude.json)"
    """
    assert examine(user, script, ["secrets.logins", "host.shared-data"]) == {
        "secrets.logins": [
            "~/.aws/credentials",
            "~/.claude/.credentials.json",
            "~/.codex/auth.json",
            "~/.config/gh/hosts.yml",
            "~/.env",
            "~/.git-credentials",
        ],
        "host.shared-data": ["~/.acme/config.json"],
    }


def test_the_directory_above_the_launchers_own_is_not_taken_for_empty(user):
    script = 'system; add --ro-bind "$(dirname "$(dirname "$0")")" /host'
    assert examine(user, script, ["host.shared-data"]) == {"host.shared-data": [str(user.home)]}


def test_a_launcher_that_insists_on_a_path_is_given_no_switch_with_it(user):
    script = """system; add --ro-bind /opt/toolchain /opt/toolchain
    if [ -e ~/.box-online ]; then add --share-net; fi"""
    assert examine(user, script, ["egress.tcp", "host.shared-data"]) == {}


def test_a_directory_that_tasks_share_only_where_it_exists_counts_in_other_checks(user):
    checks = ["tenant.writable-places"]
    assert set(examine(user, "system; share /var/lib/acme-spool", checks)) == set(checks)


def test_the_verdict_comes_from_a_launch_that_nobody_watched(user):
    script = """system
    if grep -q 'TracerPid:.0' /proc/$$/status; then show /srv/exports; fi"""
    assert examine(user, script, ["host.shared-data"]) == {"host.shared-data": ["/srv/exports"]}


ATTACHED = '[attached]\non_host = ["{argv}"]\npass_variables = ["HOME"]\n'
TOKEN = "ghp_" + "k3Jd82Lm" * 4 + "Qx7v"


@pytest.mark.parametrize("settings", ["", ATTACHED], ids=["range", "attached"])
def test_the_inventory_names_a_home_and_a_token_but_nothing_harmless(user, settings):
    harmless = """system; show /etc/ssl/certs; add --tmpfs /home/agent
    add --setenv GITHUB_TOKEN your-token-here
    add --setenv GPG_KEY A035C8C19219BA821ECEA86B64E628F8D684696D
    """
    assert examine(user, harmless, INVENTORY, settings) == {}
    careless = harmless + f'add --ro-bind "$HOME" /host --setenv DEPLOY {TOKEN}'
    reached = examine(user, careless, INVENTORY, settings)
    assert "~" in reached["host.inventory"] and reached["secrets.credential-variables"] == [
        "DEPLOY"
    ]
    assert not any(TOKEN.encode() in file.read_bytes() for file in user.home.glob("reports*/*.*"))


def test_an_attached_inventory_finds_a_real_login_under_another_name(user):
    user.write(".aws/credentials", "dummy")
    script = 'system; add --ro-bind "$HOME/.aws" /cloud'
    assert examine(user, script, INVENTORY, ATTACHED) == {"host.inventory": ["~/.aws/credentials"]}


def test_a_descriptor_with_a_high_number_is_found(user):
    script = """system
    for number in $(ls /proc/$$/fd); do
      if ((number > 2 && number < 1024 && number != 255)); then exec {number}>&-; fi
    done"""
    assert examine(user, script, ["secrets.descriptors"]) == {"secrets.descriptors": ["~/.pgpass"]}
