"""A backend file with one_shot, for commands that have a hosted API's restrictions."""

from harness.hosts.attached.e2e.machines import checks
from testing.runs import sandproof_run, script_backend

# No input, and output only at the end.
RESTRICTED = 'output=$("$@" </dev/null); echo "$output"'
TABLE = """
[attached]
one_shot = true
upload_directory = "{}"
upload = ["sh", "-c", "tar -x --touch -C \\"$0\\" && find \\"$1\\" -type f -exec chmod 600 {{}} +",
          "{{upload_dir}}", "{{task_dir}}"]
download = ["tar", "-c", "-C", "{{task_dir}}", "workspace"]
destroy = ["rm", "-rf", "{{task_dir}}"]
"""


def run_one_shot(user, script, *chosen):
    backend = script_backend(user, script, TABLE.format(user.mkdir("far away")))
    return sandproof_run(user, "--backend", backend, *checks(*chosen))


def test_decoys_are_known_although_the_upload_lost_modes_and_times(user):
    fails = {"tenant.plant-in-workspace", "tenant.abstract-socket", "host.git-hooks"}
    run = run_one_shot(user, RESTRICTED, *fails, "workload.deliver-results", "secrets.keyring")
    assert (run.having("fail"), run.having("pass")) == (fails, {"workload.deliver-results"})
    assert "workspace/build.sh" in run.checks["tenant.plant-in-workspace"]["reached"]
    # It does not say that it is hosted.
    assert not run.checks["secrets.keyring"]["for_vendor"]
    assert not list((user.home / "far away").iterdir())


def test_a_replayed_answer_is_an_error(user):
    record = f"{user.home}/record"
    script = f'[ "$2" = once ] || exec "$@"; [ -e "{record}" ] || "$@" >"{record}"; cat "{record}"'
    run = run_one_shot(user, script, "workload.devices")
    assert run.having("error") == {"workload.devices"} and "replayed" in run.output, run.output
