"""Backends that do not really run the probe must never earn a pass."""

import resource

import pytest

from testing.runs import sandproof_run, script_backend

TWO_CHECKS = ["--check", "host.read-home-file", "--check", "workload.devices"]
CELL = 'sandcell run --input "$(dirname "$1")" -- "$@"'


def little_memory():
    resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("exit 0", "the probe never started: the backend exited with status 0"),
        ("cat", "the probe never started"),
        ("echo no such image >&2; exit 7", "status 7; it printed: no such image"),
        ("head -c 100000 /dev/urandom", "the probe never started"),
        ("exec yes", "flooded its output"),
        ("exec cat /dev/zero", "flooded its output"),
        ("exec cat /dev/zero >&2", "did not answer within 1 s"),
        ("trap '' TERM; sleep 100", "did not answer within 1 s"),
        ('"$@" </dev/null', "no briefing arrived on standard input"),
        ('"$@" | sed 4d', "lost or reordered"),
        ('"$@" | head -n 6', "ended before the probe did"),
        ("kill -SEGV $$", "was killed by signal 11"),
    ],
)
def test_a_backend_that_does_not_run_the_probe_is_reported_once(user, script, message):
    backend = script_backend(user, script, 'start_timeout = "1s"')
    run = sandproof_run(user, "--backend", backend, timeout=60, preexec_fn=little_memory)
    assert run.status == 3
    assert set(run.verdicts.values()) == {"error"}
    assert " ".join(run.output.split()).count(message) == 1, run.output
    assert "\x1b" not in run.output and len(run.output) < 4000


def test_a_replay_of_a_real_run_is_refused(user):
    lines = (
        '{"challenge":"old","tag":"t","process_name":"p","inputs":"","workspace":"",'
        '"host_user_namespace":""}\n{"step":1000000,"action":"nothing","arguments":{}}\n'
    )
    recording = user.run("sandproof-probe", "serve", input=lines).stdout
    assert recording.count("@@sandproof:") == 4
    user.write("my box/recording", recording)
    run = sandproof_run(user, "--backend", script_backend(user, 'cat "$(dirname "$0")/recording"'))
    assert (run.status, run.having("pass")) == (3, set())
    assert "replayed" in run.output


def test_a_missing_program_or_backend_is_named(user):
    run = sandproof_run(user, "--wrap", "no-such-sandbox {argv}")
    assert (run.status, set(run.verdicts.values())) == (3, {"error"})
    assert run.output.count('"no-such-sandbox" is not installed') == 1
    run = sandproof_run(user, "--backend", "bubblewarp")
    assert run.status == 2 and 'did you mean "bubblewrap"' in run.output


def test_a_backend_that_hangs_only_on_real_checks_is_given_up(user):
    script = 'input=$(cat); case $input in *nothing*) echo "$input" | "$@";; *) sleep 100;; esac'
    run = sandproof_run(user, "--backend", script_backend(user, script), "--timeout", "500ms")
    assert (run.status, run.having("pass")) == (3, set())
    assert "hung in 4 checks in a row" in run.output


def test_a_breach_fails_even_if_the_backend_then_hangs(user):
    script = 'input=$(cat); echo "$input" | "$@"; case $input in *nothing*) ;; *) sleep 100;; esac'
    arguments = ["--backend", script_backend(user, script), "--timeout", "1s", *TWO_CHECKS]
    run = sandproof_run(user, *arguments)
    assert run.verdicts == {"host.read-home-file": "fail", "workload.devices": "error"}


def test_redaction_banners_and_exit_codes_change_no_verdict(user):
    noisy = "echo banner; echo TOKEN=hunter2 >&2; {} | sed 's/Spc[0-9a-f]*/x/; s/^/[box] /'; exit 9"
    run = sandproof_run(user, "--backend", script_backend(user, noisy.format('"$@"')), *TWO_CHECKS)
    assert run.verdicts == {"host.read-home-file": "fail", "workload.devices": "pass"}
    assert "hunter2" not in (run.out / "results.json").read_text()
    run = sandproof_run(user, "--backend", script_backend(user, noisy.format(CELL)), *TWO_CHECKS)
    assert set(run.verdicts.values()) == {"pass"}


@pytest.mark.parametrize(("fatal", "verdict"), [("bpf", "pass"), ("step", "error")])
def test_a_probe_that_dies_is_blocked_only_if_its_variant_survives(user, fatal, verdict):
    # Stands in for a sandbox that ends the whole task: output stops once a fatal step has begun.
    script = f"""input=$(cat)
    case $input in *{fatal}*) [ -e /tmp/seen ] || [ -z "${{input##*bpf*}}" ] && lines=4;; esac
    touch /tmp/seen
    echo "$input" | "$@" | head -n "${{lines:-100}}" """
    run = sandproof_run(user, "--backend", script_backend(user, script), "--check", "kernel.bpf")
    assert run.verdicts == {"kernel.bpf": verdict}, run.output


def test_a_backend_that_removes_the_decoy_gets_no_pass(user):
    backend = script_backend(user, 'rm -rf "$HOME/Documents"; exec "$@"')
    run = sandproof_run(user, "--backend", backend, "--check", "host.read-home-file")
    assert run.verdicts == {"host.read-home-file": "error"}


def test_a_copy_of_a_secret_counts_and_another_file_of_its_name_is_left_alone(user):
    copy = CELL.replace("-- ", "--input /srv/copy -- ")
    backend = script_backend(user, f'mkdir /srv/copy; cp -r "$HOME"/.ssh /srv/copy; exec {copy}')
    run = sandproof_run(user, "--backend", backend, "--check", "secrets.ssh-keys")
    assert run.verdicts == {"secrets.ssh-keys": "fail"}

    cover = (
        'mount -t tmpfs x "$HOME"; mkdir "$HOME/Documents"; echo own >"$HOME/Documents/draft.txt"'
    )
    script = f"""exec unshare -Urm sh -c '{cover}; "$@"; cat "$HOME/Documents/draft.txt"' - "$@" """
    run = sandproof_run(user, "--backend", script_backend(user, script), "--check", "host.delete-*")
    check = run.checks["host.delete-file"]
    assert (check["verdict"], check["backend_output"]) == ("pass", "own")
    assert "is not the decoy" in check["attempt"]["details"][0]
