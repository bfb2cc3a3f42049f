"""`sandcell changes`: apply gives the host what the cell had, and undo what it had before."""

import os
import random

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
