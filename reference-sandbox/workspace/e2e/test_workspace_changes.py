"""`sandcell changes`: apply gives the host what the cell had, and undo what it had before."""

import os
import random
import signal
import tempfile

import pytest

from testing.cells import output
from testing.workspaces import Project

SEEDS = range(int(os.environ.get("SANDPROOF_WORKSPACE_SEEDS", "12")))
LISTING = """find . -mindepth 1 -printf '%p %y %m %l\\n' | sort
    find . -type f -exec grep -H . {} + | sort"""
NAMES = ["x", "d", "e", "d/x", "d/d", "e/x", "e/d", "d/d/x"]
STEPS = [
    "mkdir -p $(dirname {0}); echo {2} >>{0}",
    "rm -rf {0}; mkdir -p {0}; echo {2} >{0}/x",
    "rm -rf {0}; echo {2} >{0}",
    "rm -rf {0}; ln -s {2} {0}",
    "rm -rf {0}",
    "mkdir -pm 700 {0}",
    "chmod 750 {0}",
    "mv -T {0} {1}",
]


@pytest.mark.parametrize("seed", SEEDS)
def test_undo_and_apply_lead_from_one_tree_to_the_other(identities, seed):
    dice = random.Random(seed)
    is_review = seed % 3 == 2
    with identities("root" if seed % 2 and os.geteuid() == 0 else "user") as who:
        who.mkdir("work")
        project = Project(who)
        project.host("mkdir -p d/d e; for f in x d/x e/x d/d/x; do echo $f >$f; done")
        before = project.host(LISTING)
        with project.running(*["--review"] * is_review) as cell:
            for index in range(16):
                step = dice.choice(STEPS).format(*dice.sample(NAMES, 2), f"T{index}")
                print(step)
                cell.succeeds(f"({step}) 2>/dev/null")
                if index < 12 and dice.random() < 0.3:
                    print("sync")
                    cell.sync()
            cell.run("echo end >z; " + LISTING.replace("\n", ";"))
            after = cell.end().partition("sandcell:")[0].strip()
        if is_review:
            output(project.changes("apply"))
        for command, expected in [("undo", before), ("apply", after)] * 2:
            assert project.host(LISTING) != expected
            output(project.changes(command))
            assert project.host(LISTING) == expected


def test_undo_restores_a_directory_that_was_removed_and_made_again(users_project):
    with users_project.running() as cell:
        cell.run("rm -r src")
        cell.sync()
        cell.run("mkdir -p src/deep; echo new | tee src/deep/b >src/c")
        cell.end()
    output(users_project.changes("undo", "src/c"))
    assert users_project.host("ls src") == "deep"
    output(users_project.changes("undo"))
    assert users_project.host("git status -s; cat src/deep/b") == "b"


COMMIT = "echo x >x; git add x; git commit -qm cell"


@pytest.mark.parametrize("objects", ["sha1", "sha256"])
def test_a_status_on_the_host_does_not_part_the_index_from_its_branch(users_project, objects):
    project = users_project
    project.host(f"rm -rf .git; git init -q --object-format={objects}; git add .; git commit -qm 1")
    with project.running("--review") as cell:
        cell.run(COMMIT)
        cell.sync()
        project.host("touch -d 2002-01-01 a; git status -s")
        cell.end()
    for day, (command, subject) in enumerate([("apply", "cell"), ("undo", "1")] * 2, 1):
        project.host(f"touch -d 2001-01-0{day} a; git status -s")
        output(project.changes(command))
        assert project.host("git status -s; git log -1 --format=%s") == subject


GIT_STATE = "git for-each-ref; git ls-files -s; git rev-parse HEAD; git fsck --no-dangling"
# Each: what the cell does, and what the host builds on it.
LATER_WORK = {
    "staged": ("echo x >x; git add x", "echo staged >a; git add a; echo later >a"),
    "committed": (COMMIT, "echo h >h; git add h; git commit -qm host"),
    "only a ref": (COMMIT, "git commit -q --allow-empty -m host"),
    "packed": (COMMIT, "git gc -q"),
    "new repository": ("git init -q n", "cd n; git commit -q --allow-empty -m host"),
}


@pytest.mark.parametrize("work", LATER_WORK)
def test_undo_leaves_all_of_git_once_the_host_has_built_on_it(users_project, work):
    cells, hosts = LATER_WORK[work]
    output(users_project.cell(f"{cells}; echo y >y"))
    state = users_project.host(f"{hosts}; {GIT_STATE}")
    result = users_project.changes("undo")
    assert (result.returncode, users_project.read("y")) == (125, None)
    assert ".git" in result.stderr
    assert users_project.host(f"test ! -e n || cd n; {GIT_STATE}") == state


def test_undo_removes_a_repository_that_the_host_has_left_alone(users_project):
    output(users_project.cell(f"git init -q n; cd n; {COMMIT}"))
    users_project.host("git -C n status -s")
    output(users_project.changes("undo", "n/x"))
    output(users_project.changes("undo"))
    assert users_project.host("ls").split() == ["a", "src"]


def test_apply_leaves_all_of_git_if_it_has_to_leave_a_part(users_project):
    project = users_project
    project.host("""git branch old; git pack-refs --all; git commit -q --allow-empty -m two
        git branch feature""")
    output(project.cell("git gc -q; echo x >x", "--review"))
    state = project.host(f"git branch -qD old; {GIT_STATE}")
    assert "as a whole" in project.changes("apply").stderr
    assert (project.host(GIT_STATE), project.read("x")) == (state, "x")
    output(project.changes("apply", "--force"))
    assert project.host("git log -1 --format=%s feature; git fsck") == "two"


@pytest.mark.parametrize("name", [".", "a", "src/a"])
def test_a_path_in_a_subdirectory_means_one_thing(users_project, name):
    output(users_project.cell("echo x | tee a >src/a", "--review"))
    users_project.host(f"cd src; sandcell changes discard {name}")
    assert users_project.held() == {"a": "review"}


@pytest.mark.parametrize("name", [".", "a"])
def test_a_path_here_means_nothing_in_another_workspace(users_project, name):
    users_project.host("mkdir ../other")
    for place in (".", "../other"):
        output(users_project.cell("echo x >a", "--review", at=place))
    output(users_project.changes("discard", "--all", name))
    assert users_project.held() == {}
    assert users_project.host("cd ../other; sandcell changes apply >&2; cat a") == "x"


@pytest.mark.parametrize("is_running", [False, True])
def test_a_proposal_does_not_undo_the_hosts_commit_or_removal(users_project, is_running):
    project = users_project
    hosts = "git rm -qr src; git commit -qm host; git gc -q"
    with project.running("--review") as cell:
        cell.run("echo x | tee a >src/deep/b; git commit -qam cell")
        cell.sync()
        project.host(hosts if is_running else "")
        cell.end()
    project.host("" if is_running else hosts)
    assert project.changes("apply").returncode == 125
    assert project.host("git log -1 --format=%s; git status -s") == "host\n M a"


@pytest.mark.parametrize("options", [(), ("--review",)])
def test_a_status_in_a_cell_is_no_change(project, options):
    with project.running(*options) as cell:
        cell.run("git update-index --index-version 4")
        cell.sync()
        cell.run("git update-index --index-version 2")
        project.host("echo h >h; git add h; git commit -qm host")
        assert cell.end() == ""
    assert project.host("git status -s") == ""
    assert "nothing to undo" in project.changes("undo").stderr


def test_the_hosts_stash_stays_where_both_stash_at_once(users_project):
    with users_project.running() as cell:
        cell.run("echo cell >>a; git stash -q")
        users_project.host("echo host >src/deep/b; git stash -q")
        cell.end()
    assert users_project.host("git stash show --name-only stash@{0}") == "src/deep/b"


@pytest.mark.parametrize(
    "work", ["echo x | tee n >>a; git commit -qam cell", "git update-index --index-version 4"]
)
def test_a_recovery_does_not_carry_again_what_the_host_has_built_on(users_project, work):
    with users_project.running() as cell:
        cell.run(work)
        cell.settle()
        carrier = cell.carrier()
        os.kill(carrier, signal.SIGSTOP)
        users_project.host("echo h >>a; rm -f n; git commit -qam host")
        os.kill(carrier, signal.SIGKILL)
        cell.end()
    assert (users_project.held(), users_project.host("git status -s")) == ({}, "")


def test_undo_goes_back_past_an_apply(users_project):
    output(users_project.cell("git config alias.x '!true'; git remote add cells ../x"))
    for command in ("apply", "undo", "undo"):
        output(users_project.changes(command))
    assert users_project.host("git remote; git config alias.x || true") == ""


def test_an_undone_commit_outlasts_gits_pruning(users_project):
    output(users_project.cell(COMMIT))
    output(users_project.changes("undo"))
    users_project.host("git gc -q --prune=now")
    output(users_project.changes("apply", "--force"))
    assert users_project.host("git fsck --no-dangling; git log -1 --format=%s") == "cell"


def test_several_cells_are_undone_from_another_file_system(user):
    project = Project(user)
    user.write("work/f", "0")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as store:
        os.chown(store, user.uid, -1)
        project.host(f"mkdir -p ~/.local; ln -s {store} ~/.local/state")
        for version in (1, 2):
            output(project.cell(f"echo {version} >f"))
        output(project.changes("undo", "--all", "--workspace", "."))
    assert project.read("f") == "0"


def test_a_work_tree_stays_linked_while_gits_state_is_left(users_project):
    output(users_project.cell("git worktree add -q tree"))
    users_project.host("git -C tree commit -q --allow-empty -m host")
    assert users_project.changes("undo").returncode == 125
    assert users_project.host("git -C tree log -1 --format=%s") == "host"


def test_a_recovery_keeps_a_directory_that_was_moved_away_and_back(users_project):
    with users_project.running() as cell:
        cell.run("mkdir d; echo work >d/x")
        cell.settle()
        cell.run("mv d e")
        cell.sync()
        carrier = cell.carrier()
        cell.run("mv e d")
        os.kill(carrier, signal.SIGKILL)
        cell.end()
    assert users_project.read("d/x") == "work"


def test_a_removal_from_a_split_index_arrives(users_project):
    users_project.host("""git config splitIndex.maxPercentChange 100
        touch -d 2001-01-01 a src/deep/b; git status; git update-index --split-index""")
    output(users_project.cell("git rm -q --cached a"))
    assert users_project.host("git ls-files") == "src/deep/b"


def test_undo_does_not_mind_an_object_that_both_sides_have_touched(users_project):
    touch = "touch -d {} .git/objects/??/*"
    output(users_project.cell(touch.format("2001-01-01") + "; echo x >x"))
    users_project.host(touch.format("2002-01-01"))
    output(users_project.changes("undo"))
