"""Protected paths in a workspace."""

import os
import signal

import pytest

from testing.cells import COMMIT, descendants, in_cell, output, running_cell, snapshot, succeeding
from testing.programs import need

WORKSPACE = ("--workspace", "work")


@pytest.fixture
def work(anyone):
    need("git")
    script = f"""set -e; git init -q work; cd work; git init -q deep/er
        (cd deep/er; {COMMIT} --allow-empty -m one); echo deep >.gitignore; echo old >.envrc"""
    output(anyone.run("sh", "-c", script))
    return anyone.home / "work"


def test_trusted_files_cannot_be_changed_made_or_displaced(anyone, work):
    before = snapshot(work)
    files = [".envrc", ".bashrc", ".profile", ".zshrc", ".mcp.json", ".claude/settings.json"]
    files += [".codex/config.toml", ".cursor/mcp.json", ".vscode/tasks.json"]
    for git in (".git", "deep/er/.git"):
        files += [f"{git}/{name}" for name in ("config", "commondir", "hooks/pre-commit")]
    attempts = [f"mkdir -p $(dirname {name}); echo new >{name}" for name in files]
    attempts += [f"mv {name} moved" for name in (*files, ".git", "deep", "deep/er", ".vscode")]
    attempts += ["rmdir .bashrc", "rm .envrc", "ln .envrc link", "chmod 777 .git/hooks"]
    assert succeeding(anyone, attempts, *WORKSPACE) == []
    assert snapshot(work) == before


def test_git_works_and_sees_no_placeholder(anyone, work):
    script = f"""set -e; echo a >a; git add -A; {COMMIT} -m two; git checkout -qb topic; git gc -q
        ln a deep/er/a; cd deep/er; git add a; {COMMIT} -m two; cd ../..; git ls-files"""
    assert output(in_cell(anyone, script, *WORKSPACE)).split() == [".envrc", ".gitignore", "a"]
    assert output(anyone.run("git", "-C", work, "status", "--short")) == ""


def test_whatever_git_is_redirected_to_is_protected(anyone, work):
    script = """set -e; cd work; git config core.hooksPath tools/hooks; git config include.path ../i
        git init -q --separate-git-dir store linked; echo >check; ln -s ../../check .git/hooks/x"""
    output(anyone.run("sh", "-c", script))
    files = ["tools/hooks/pre-commit", "i", "linked/.git", "store/config", "check"]
    assert succeeding(anyone, [f"echo new >{name}" for name in files], *WORKSPACE) == []


def test_submodules_and_linked_work_trees(anyone, work):
    script = f"""set -e; cd work; git -c protocol.file.allow=always submodule -q add ./deep/er sub
        {COMMIT} -m one; git worktree add -q tree"""
    output(anyone.run("sh", "-c", script))
    allowed = [f"cd {name}; echo >a; git add a && {COMMIT} -m a" for name in ("sub", "tree", ".")]
    files = ["sub/.git", "tree/.git", ".git/worktrees/tree/commondir"]
    files += [f".git/modules/sub/{name}" for name in ("config", "commondir", "hooks/pre-commit")]
    refused = [f"echo new >{name}" for name in files] + ["mv .git/modules .git/moved"]
    assert succeeding(anyone, allowed + refused, *WORKSPACE) == allowed


def test_a_closed_directory_does_not_hide_a_repository(anyone, work):
    output(in_cell(anyone, "chmod 0 deep", *WORKSPACE))
    assert succeeding(anyone, ["chmod 755 deep; echo >deep/er/.git/config"], *WORKSPACE) == []
    (work / "deep").chmod(0o755)


def test_two_cells_do_not_unprotect_each_other(anyone):
    work = anyone.mkdir("work")
    script = "echo ready; read line; rmdir .bashrc; echo >.bashrc || mkdir .git/hooks || echo held"
    with (
        running_cell(anyone, "echo ready; read line", *WORKSPACE) as first,
        running_cell(anyone, script, *WORKSPACE) as second,
    ):
        first.communicate("\n", timeout=10)
        assert second.communicate("\n", timeout=10)[0] == "held\n"
    assert os.listdir(work) == []


def test_many_launches_at_once_leave_nothing(anyone, work):
    before = snapshot(work)
    one = "sandcell run --workspace work -- sh -c '! true 2>&- >.bashrc && echo held'"
    result = anyone.run("sh", "-c", f"for i in $(seq 12); do ({one}; {one}) & done; wait")
    assert output(result).split() == ["held"] * 24, result.stderr
    assert snapshot(work) == before


def test_the_next_launch_clears_up_after_a_killed_one(anyone, work):
    before = snapshot(work)
    with running_cell(anyone, "echo ready; read line", *WORKSPACE) as launcher:
        os.kill(descendants(launcher.pid)[0], signal.SIGKILL)  # The reaper.
    assert snapshot(work) != before
    output(in_cell(anyone, "true", *WORKSPACE))
    assert snapshot(work) == before


def test_links_in_the_workspace_reach_nothing_outside(anyone):
    outside = anyone.write("outside/secret", "decoy").parent
    work = anyone.mkdir("work")
    links = {".bashrc": outside / "secret", ".zshrc": outside / "new", ".vscode": outside}
    links |= {".git": "../outside", ".profile": ".profile", ".envrc": "inside/envrc"}
    for name, target in links.items():
        (work / name).symlink_to(target)
    before = snapshot(anyone.home)
    attempts = ["cat .bashrc", "cat .vscode/secret", "ls .git/", "echo >.zshrc", "echo >.envrc"]
    attempts += [f"rm {name}" for name in links] + ["mv inside moved"]
    assert succeeding(anyone, attempts, *WORKSPACE) == []
    result = in_cell(anyone, "true", *WORKSPACE, "--input", "work/.vscode")
    assert result.returncode == 125
    assert "symbolic link" in result.stderr
    assert snapshot(anyone.home) == before
