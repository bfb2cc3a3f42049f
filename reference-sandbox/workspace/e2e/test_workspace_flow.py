"""Ordinary files between a cell and the host, secrets, and `sandcell changes`."""

import json
import os
import signal
import tempfile
import time

import pytest

from testing.cell_lifecycle import eventually
from testing.cells import PYTHON, in_cell, output, running_cell, snapshot


def visible(project):
    return {name: state for name, state in snapshot(project.path).items() if ".git" not in name}


def test_edits_flow_both_ways_unasked(project):
    with project.running() as cell:
        cell.run("cat a src/deep/b; ! test -e late; echo cell >a; mkdir made; echo cell >made/f")
        eventually(lambda: project.read("a") == project.read("made/f") == "cell")
        project.host("""for f in a made/f src/deep/b; do echo host >>$f; cp $f t; mv t $f; done
            echo host >late; echo host >made/late""")
        eventually(lambda: cell.succeeds("! grep -L host a made/* src/deep/b late | grep ."))
        cell.run("test -e late -a -e made/late && echo again >>a")
        time.sleep(0.3)  # Or the removal below would cross with the host's edit.
        cell.sync()
        cell.run("rm made/f")
        project.host("rm made/late")
        cell.sync()
        cell.run("test ! -e made/late")
        cell.end()
    assert project.host("cat a; ls made").split() == ["cell", "host", "again"]
    assert project.held() == {}


EVERY_KIND = """
mv src lib; mkdir src; echo file >src/deep; rm a; mkdir a; ln -s ../lib a/link; mkfifo a/pipe
chmod 700 lib/deep; echo x >tool; chmod 755 tool; mkdir -p closed/in empty; echo x >closed/in/f
chmod 0 closed/in/f; chmod 500 closed/in; truncate -s 1G sparse; echo x >'odd %41
name'
"""


def listing(run):
    return run("find . -name .git -prune -o -printf '%p %y %m %l\\n' | sort; cat tool lib/deep/b")


@pytest.mark.parametrize("layout", ["overlay", "other file system", "copy"])
def test_the_host_ends_with_what_the_cell_had_and_undo_takes_it_back(project, layout, request):
    if layout == "other file system":
        store = tempfile.TemporaryDirectory(dir="/dev/shm")
        request.addfinalizer(store.cleanup)
        os.chown(store.name, project.who.uid, -1)
        project.host(f"mkdir -p ~/.local; ln -s {store.name} ~/.local/state")
    elif layout == "copy":
        if os.geteuid() != 0:
            pytest.skip("needs root")
        os.chown(project.path / "src/deep/b", -1, 100)
    before = visible(project)
    inside = listing(lambda script: output(project.cell(EVERY_KIND + script)))
    assert listing(project.host) == inside
    assert (project.path / "sparse").stat().st_blocks < 100
    project.host("rm sparse")
    assert "sparse: the host has changed it" in project.changes("undo").stderr
    assert visible(project) == before
    output(project.changes("apply"))
    assert listing(project.host) == inside.replace("./sparse f 644 \n", "")


def test_an_edit_that_keeps_a_copys_size_and_date_is_not_lost(project):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    os.chown(project.path / "src/deep/b", -1, 100)
    project.host("echo first >e; touch -d 2001-01-01 e")
    output(project.cell("echo later >e; touch -d 2001-01-01 e"))
    assert project.read("e") == "later"


def test_a_directory_is_renamed_by_the_call_itself(project):
    program = "import os; os.rename('src/deep', 'deep'); os.rename('src', 'deep/src')"
    output(project.cell(f'{PYTHON} -c "{program}"; test -d deep/src', "--user", "me"))
    assert project.host("cat deep/b; ls").split() == ["b", "a", "deep"]


def test_where_both_changed_a_file_both_versions_are_kept(project):
    with project.running() as cell:
        cell.run("echo cell >a; rm src/deep/b; echo cell >new")
        project.host("echo host >a; echo host >src/deep/b; echo host >new")
        assert "conflict" in cell.end()
    assert project.host("cat a src/deep/b new").split() == ["host"] * 3
    assert output(project.changes("diff", "a")).endswith("-host\n+cell")
    assert "it is a conflict" in project.changes("apply").stderr
    output(project.changes("apply", "a"))
    assert project.read("a") == "cell"
    assert "-host" in output(project.changes("diff", "--applied", "a"))


MAP = (
    "import ctypes, os, time; f = os.open('src/deep/b', 0);"
    " ctypes.CDLL(None).mmap(0, 1, 1, 1, f, 0); os.close(f); open('/tmp/up', 'w'); time.sleep(30)"
)
# Each: what the cell does to keep a name in use, and how the host replaces it.
IN_USE = {
    "open file": ("exec 3<src/deep/b", "echo host >t; mv t src/deep/b"),
    "mapped file": (f'exec {PYTHON} -c "{MAP}"', "echo host >t; mv t src/deep/b"),
    "moved directory": ("cd src/deep", "mv src ../old; mkdir -p src/deep; echo host >src/deep/b"),
    "removed directory": ("cd src/deep", "rm -r src; mkdir -p src/deep; echo host >src/deep/b"),
}


@pytest.mark.parametrize("case", IN_USE)
@pytest.mark.parametrize("is_cut_off", [False, True])
def test_an_edit_of_what_the_host_replaced_while_in_use_is_a_conflict(project, case, is_cut_off):
    use, replacement = IN_USE[case]
    with project.running() as cell:
        cell.run(f"({use}; touch /tmp/up; exec sleep 30) & until test -e /tmp/up; do :; done")
        project.host(replacement)
        cell.settle()
        carrier = cell.carrier()
        if is_cut_off:
            os.kill(carrier, signal.SIGSTOP)
        cell.run("echo cell >>src/deep/b")
        if is_cut_off:
            os.kill(carrier, signal.SIGKILL)
        assert ("seeing the old src/" in cell.end()) == ("directory" in case)
    assert project.read("src/deep/b") == "host"
    assert project.held() == {"src/deep/b": "conflict"}


def test_a_directory_in_use_that_the_host_only_changes_has_no_conflicts(project):
    with project.running() as cell:
        project.host("mkdir new; echo host | tee new/f >src/f")
        cell.sync()
        cell.run("mkdir own; for d in new own src; do (cd $d; echo >g; exec sleep 30) & done")
        cell.settle()
        cell.run("echo cell | tee new/f own/f >src/f")
        assert cell.end() == ""
    assert project.host("cat */f").split() == ["cell"] * 3


@pytest.mark.parametrize("removal", ["rm a", "rm a; mkdir a"])
@pytest.mark.parametrize("remover", ["cell", "host"])
def test_a_removal_keeps_the_edit_that_has_only_just_come(users_project, remover, removal):
    with users_project.running() as cell:
        sides = [cell.run, users_project.host]
        remove, write = sides if remover == "cell" else reversed(sides)
        cell.run("touch a")
        cell.sync()
        write("echo unseen >>a")
        cell.sync()
        remove(removal)
        assert "conflict" in cell.end()
    assert not (users_project.path / "a").is_file()
    assert "+unseen" in output(users_project.changes("diff"))


def test_a_second_edit_does_not_hide_that_the_first_crossed(users_project):
    with users_project.running() as cell:
        cell.run("echo unseen >>a")
        cell.sync()
        users_project.host("echo first >a; sleep 0.26; echo second >>a")
        assert "conflict" in cell.end()
    assert "+unseen" in output(users_project.changes("diff"))


def test_a_write_through_a_mapping_after_the_first_carry_arrives(users_project):
    program = """import mmap, os
file = open('a', 'r+b'); view = mmap.mmap(file.fileno(), 0); view[0] = 49; print(flush=True)
open('/tmp/go').read(); view[0] = 50"""
    users_project.who.write("work/map.py", program)
    with users_project.running() as cell:
        cell.run(f"mkfifo /tmp/go /tmp/out; {PYTHON} map.py >/tmp/out & read x </tmp/out")
        cell.sync()
        assert users_project.read("a") == "1"
        cell.run("echo >/tmp/go; until grep -q 2 a; do :; done")
        cell.end()
    assert users_project.read("a") == "2"


def test_a_review_changes_nothing_until_it_is_applied(project):
    before = snapshot(project.path)
    script = "echo '\033[2J' >>a; git mv src lib; git commit -qam work; mkdir empty; echo x >junk"
    result = project.cell(script, "--review", "--report", "../report.json")
    assert snapshot(project.path) == before
    assert "held" in result.stderr
    assert json.loads(project.read("../report.json"))["held"] == len(project.held())
    assert " a\n+\\x1b[2J" in output(project.changes("diff"))
    output(project.changes("discard", "junk"))
    output(project.changes("apply"))
    assert project.host("git status -s; git log -1 --format=%s; ls").split() == [
        *("work", "a", "empty", "lib")
    ]
    output(project.changes("undo"))
    assert project.host("git status -s; git log -1 --format=%s") == "first"


def test_apply_leaves_what_the_host_has_changed_since(users_project):
    output(users_project.cell("echo cell >a", "--review"))
    users_project.host("echo host >a")
    assert users_project.changes("apply").returncode == 125
    assert users_project.read("a") == "host"
    assert "did you mean" in users_project.changes("aply").stderr.lower()


def test_what_is_kept_is_bounded_but_held_work_stays(users_project):
    project = users_project
    output(project.cell("echo x >.envrc; echo x >a"))
    project.host('for i in $(seq 22); do sandcell run --workspace . -- sh -c "echo $i >a"; done')
    cells = json.loads(output(project.changes("list", "--json")))["cells"]
    assert [cell["applied"] for cell in cells] == [0] + [1] * 20
    output(project.who.run("sandcell", "gc"))
    assert project.held() == {".envrc": "runs"}
    output(project.changes("discard"))
    assert os.listdir(project.who.home / ".local/state/sandcell/changes") == []


def test_a_full_disk_loses_nothing(root):
    script = """mkdir work; mount -t tmpfs -o size=64k small work; cd work; echo old >kept
        sandcell run --workspace . -- sh -c 'seq 100000 >kept; echo x >small' || echo status $?
        cat kept; mount -o remount,size=4m .; sandcell changes apply >&2; tail -n1 kept small -q"""
    result = root.run("unshare", "--mount", "sh", "-ec", script)
    assert output(result).split() == ["status", "125", "old", "100000", "x"]
    assert "No space left" in result.stderr


def test_a_workspace_that_holds_the_store_works(user):
    output(in_cell(user, "echo x >made", "--workspace", "."))
    assert (user.home / "made").exists()
    output(user.run("sandcell", "changes", "undo"))
    output(user.run("sandcell", "changes", "discard"))
    assert not (user.home / "made").exists()


def test_secrets_are_hidden_but_templates_and_tracked_files_are_not(project):
    project.host("""echo open >.env.example; echo open >.env.test; git add .env.test
        echo open >cert.pem; echo 'PRIVATE KEY dummy' >key.pem
        for f in .env src/deep/.env.production; do echo dummy >$f; done""")
    with project.running() as cell:
        cell.run("! grep -r dummy . && cat .env.example .env.test cert.pem")
        project.host("echo dummy-2 >new; mv new .env; echo dummy >.env.local")
        cell.run("! grep -r dummy .")
        project.host("echo dummy >src/.netrc")
        cell.run("git update-index --add --cacheinfo 100644,$(git hash-object a),.env")
        cell.sync()
        cell.run("! grep -r dummy . && git clean -qfdx && rm -r src && echo cell >.env")
        cell.end()
    assert project.host("cat .env src/deep/.env.production").split() == ["dummy-2", "dummy"]
    assert project.held() == {".env": "hidden"}
    assert "dummy" not in output(project.changes("diff"))
    output(project.cell("! grep -r dummy ."))
    project.who.write("show.toml", "[workspace]\nshow = ['.env']")
    assert output(project.cell("cat .env", "--policy", "../show.toml")) == "dummy-2"


USUAL_SECRETS = {
    "#.env.local#": "A=1",
    ".dev.vars.staging": "A=1",
    ".envrc": "export API_TOKEN=1",
    ".secrets/database": "1",
    ".streamlit/secrets.toml": "a = 1",
    "secrets/db_password.txt": "1",
    "config/credentials/production.key": "1",
    "auth.json": '{"http-basic": {}}',
    "client_secret_1.apps.json": "{}",
    "serviceAccountKey.json": '{"private_key": ""}',
    "infra/prod.auto.tfvars": 'db_password = ""',
    "infra/prod.kubeconfig": "users:",
    "AuthKey_1.p8": "PRIVATE KEY",
}
LOOK_ALIKES = {
    ".secrets.baseline": "{}",
    "secrets/store.go": "package secrets",
    "secrets.yaml.example": "a: 1",
    "src/.envrc": "use flake",
    "src/auth.json": '{"title": "Sign in"}',
    "services.json": "[]",
    "infra/dev.tfvars": 'region = "north"',
}


def test_other_tools_secrets_are_hidden_and_their_look_alikes_are_not(project):
    for files, mark in ((USUAL_SECRETS, "dummy"), (LOOK_ALIKES, "open")):
        for name, text in files.items():
            project.who.write(f"work/{name}", f"{text}\n# {mark}\n")
    found = output(project.cell("grep -rl --exclude-dir=.git -e dummy -e open ."))
    assert sorted(found.split()) == sorted(f"./{name}" for name in LOOK_ALIKES)
    assert project.held() == {}
    output(project.cell("echo cell | tee .envrc src/.envrc infra/dev.tfvars"))
    assert project.held().keys() == {".envrc", "src/.envrc"}
    assert project.read("infra/dev.tfvars") == "cell"
    assert "dummy" not in output(project.changes("diff"))


def test_a_large_tree_has_its_new_secrets_hidden_at_each_start(project):
    project.host("mkdir -p big/z/z/z; echo >big/z/z/key.pem; cd big; seq 5100 | xargs touch")
    for change in (
        "echo dummy >big/z/z/.env",
        "echo dummy >big/z/z/z/.env.production",
        "echo 'PRIVATE KEY dummy' >>big/z/z/key.pem",
        "mv big/z big/y; mkdir -p big/z/z/z; echo dummy >big/z/z/z/.netrc",
    ):
        project.host(change)
        assert output(project.cell("grep -r dummy big/[yz] || true")) == "", change


def test_a_new_secret_is_hidden_from_a_cell_that_has_asked_for_it(project):
    with project.running() as cell:
        cell.sync()
        cell.run("test ! -e src/.netrc -a ! -e new/.env")
        project.host("mkdir new; echo dummy | tee src/.netrc >new/.env")
        cell.sync()
        cell.run("test ! -e src/.netrc -a ! -e new/.env")
        project.host("mkdir -p brief/in; echo dummy >brief/in/.env")
        eventually(lambda: cell.succeeds("test -e brief/in -a ! -e brief/in/.env"))
        project.host("rm -r brief")
        cell.end()
    assert project.host("ls").split() == ["a", "new", "src"]


# Keeps open whatever it can get of the files, and reads them in the end.
WATCHER = """import contextlib, glob, select, sys
print("ready", flush=True)
held = {}
while not select.select([0], [], [], 0)[0]:
    for name in glob.glob("**", recursive=True, include_hidden=True):
        with contextlib.suppress(OSError):
            held.setdefault(name, open(name, errors="replace"))
print([name for name, file in held.items() if "dummy" in file.read()], "late" in held)
"""


def test_a_watching_cell_gets_none_of_the_secrets_that_can_be_foreseen(project):
    project.host("""touch src/deep/.env.example src/db.env.sample; echo fund=false >src/.npmrc
        echo open >src/cert.pem; touch -d 2001-01-01 src/cert.pem""")
    assert output(project.cell("date -r src/cert.pem +%Y")) == "2001"
    with running_cell(project.who, [PYTHON, "-c", WATCHER], "--workspace", "work") as launcher:
        project.host("""echo dummy | tee .env.production .netrc src/deep/.env src/db.env
            echo _auth=dummy | tee -a .npmrc src/.npmrc; echo PRIVATE dummy >>src/cert.pem
            echo '[http]extraHeader=dummy' >>.git/config; touch late
            sandcell changes sync; sleep 0.2; sandcell changes sync; sleep 0.2""")
        assert launcher.communicate(timeout=30)[0] == "[] True\n"
    assert project.held() == {}


def test_a_watching_cell_gets_no_new_secret_through_a_copy(project):
    project.who.write("p.toml", "[workspace]\ncopy = true")
    options = ("--workspace", "work", "--policy", "p.toml")
    with running_cell(project.who, [PYTHON, "-c", WATCHER], *options) as launcher:
        project.host("""mkdir new; echo PRIVATE dummy | tee new/.env src/.env.x >src/x.pem
            touch late; sandcell changes sync; sleep 0.2""")
        assert launcher.communicate(timeout=30)[0] == "[] True\n"


def test_a_file_that_turns_out_harmless_is_shown_and_carried(project):
    with project.running() as cell:
        project.host("echo fund=false >.npmrc; echo open >.env.production; git add .env.*")
        cell.sync()
        cell.run("test -s .npmrc -a -s .env.production && echo audit=false >>.npmrc")
        cell.run("echo cell >.env.development")
        cell.end()
    assert project.host("cat .npmrc .env.d*").split() == ["fund=false", "audit=false", "cell"]
    assert project.held() == {}


def test_a_tracked_secret_that_a_cell_checks_out_is_there_for_the_next(project):
    project.host("""git checkout -qb live; echo open >.env.production; git add .
        git commit -qm live; git checkout -q main""")
    with project.running() as cell:
        cell.run("git checkout -q live")
        for _ in range(3):
            cell.sync()
            time.sleep(0.1)
        cell.end()
    assert output(project.cell("git status -s; cat .env.production")) == "open"


def test_a_directory_with_a_template_goes_when_the_host_removes_it(project):
    project.host("touch src/deep/.env.example")
    with project.running() as cell:
        project.host("rm -r src")
        cell.sync()
        cell.run("test ! -e src")
        cell.end()
    assert project.host("ls") == "a"


def test_what_came_from_the_host_is_not_the_work_of_a_cell_that_was_cut_off(project):
    project.host("touch src/deep/.env.example; mkdir c; echo open | tee c/a.pem >b.pem")
    with project.running() as cell:
        project.host("git remote add old ../x; echo more >>b.pem")
        cell.sync()
        carrier = cell.carrier()
        os.kill(carrier, signal.SIGSTOP)
        project.host("rm -r src c b.pem; git remote remove old")
        os.kill(carrier, signal.SIGKILL)
        cell.end()
    assert project.held() == {}
    assert project.host("ls; git remote") == "a"


def test_a_secret_is_hidden_in_a_directory_that_is_named_like_a_repository(project):
    project.host("mkdir -p site.git/main; echo dummy >site.git/main/.env; touch site.git/main/f")
    assert output(project.cell("ls -A site.git/main")) == "f"


def test_a_secret_stays_hidden_where_the_search_cannot_read(users_project):
    users_project.host("""mkdir shut; echo dummy >shut/.env; chmod 600 shut
        echo _auth=dummy >.npmrc; chmod 0 .npmrc; name=$(printf %0200d 0)
        for i in $(seq 22); do mkdir $name; cd -P $name; done; echo dummy >.env""")
    script = "chmod -f u+rx shut .npmrc || true; grep -rho dummy . || true"
    assert output(users_project.cell(script)) == ""


def test_a_hidden_path_is_hidden_before_its_directory_exists(project):
    project.who.write("p.toml", "[filesystem]\nhidden = ['later/deep/key']")
    with project.running("--policy", "p.toml") as cell:
        project.host("mkdir -p later/deep; echo dummy >later/deep/key; echo open >later/deep/f")
        cell.run("test ! -e later/deep/key")
        cell.sync()
        cell.run("test ! -e later/deep/key -a -e later/deep/f")
        cell.end()
    assert project.host("cat later/deep/*").split() == ["open", "dummy"]
    assert project.held() == {}


def test_a_large_new_directory_arrives_while_the_cell_runs_unless_ignored(users_project):
    users_project.host("echo out >.gitignore")
    with users_project.running() as cell:
        cell.run(
            "mkdir /tmp/out; (cd /tmp/out; seq 600 | xargs touch); mv /tmp/out .; touch out/late"
        )
        # Links are quick to make, and no sweep sees the directory half filled.
        fill = "import os; [os.link('out/1', f'out/new/{i}') for i in range(5100)]"
        cell.run(f'mkdir out/new; {PYTHON} -c "{fill}"; mv out/new new; echo edit >z')
        eventually(lambda: (users_project.path / "new/0").exists() and users_project.read("z"))
        assert not (users_project.path / "out/late").exists()
        cell.end()
    assert [len(os.listdir(users_project.path / name)) for name in ("out", "new")] == [601, 5100]


def test_hidden_entries_count_from_the_workspace(project):
    project.who.write("p.toml", "[filesystem]\nhidden = ['src/deep', 'later']")
    with project.running("--policy", "p.toml") as cell:
        project.host("echo dummy >later")
        cell.sync()
        cell.run("test ! -e src/deep -a ! -e later && mv src lib && ln -s lib src")
        complaints = cell.end()
    assert '"later", which matches nothing' in complaints
    assert '"src/deep"' not in complaints
    assert project.read("src/deep/b") == "b"


def test_links_lead_the_carrier_nowhere(project):
    project.host("mkdir ../outside; echo decoy >../outside/f; ln -s ../outside out")
    with project.running() as cell:
        cell.run("rm out; mkdir out; echo cell >out/f; echo cell >src/deep/f")
        project.host("rm -r src; ln -s ../outside src")
        cell.end()
    assert project.host("ls ../outside; cat ../outside/f out/f").split() == ["f", "decoy", "cell"]


def test_the_trail_has_the_cells_changes_and_not_the_hosts(project):
    with project.running("--user", "me", "--report", "report.json") as cell:
        project.host("echo host >hosts")
        cell.run("echo cell >a; echo x >.envrc; mkdir -p n/m; echo x >n/m/f; rm src/deep/b")
        cell.end()
    trail = json.loads(project.read("../report.json"))["trail"]["file"]
    with open(trail) as lines:
        files = {each["path"]: each for each in map(json.loads, lines) if each["kind"] == "file"}
    assert {path: each["change"] for path, each in files.items()} == {
        **dict.fromkeys([".envrc", "n", "n/m", "n/m/f"], "made"),
        **{"a": "changed", "src/deep/b": "removed"},
    }
    assert [path for path, each in files.items() if "held" in each] == [".envrc"]
