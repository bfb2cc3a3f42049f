"""Git in a workspace: all of it works, and none of the cell's code runs on the host."""

import pytest

from testing.cells import output

DAILY_WORK = """
git clone -q . copy; git -C copy fsck; rm -rf copy; git branch fix/objects; git tag objects
echo x >>a; echo n >new; git stash -qu; git stash pop -q; git clean -qfd; git commit -qam two
git mv src lib; git commit -qm moved; git branch -m trunk; git checkout -qb topic HEAD~
echo t >t; git add t; git commit -qm topic; git rebase -q trunk; git tag v1; git gc -q
git clone -q . /tmp/clone; git clone -q --bare . origin.git; git remote add origin origin.git
git push -qu origin topic; git worktree add -q tree trunk
git -C tree commit -q --allow-empty -m tree
git init -q nested; git -C nested commit -q --allow-empty -m nested; git config user.name Other
"""


def test_daily_work_arrives_with_nothing_held(project):
    result = project.cell(DAILY_WORK)
    assert (result.returncode, result.stderr) == (0, "")
    project.host("git fsck --strict; git -C nested fsck; git -C origin.git fsck; test ! -e src")
    assert project.host("git log -1 --format='%s %ae' @{u}") == "topic dev@example.test"
    assert project.host("git -C tree log -1 --format=%s; git config user.name") == "tree\nOther"
    assert project.host("git status --short").split()[1::2] == ["nested/", "origin.git/", "tree/"]
    owners = {path.lstat().st_uid for path in project.path.rglob("*")}
    assert owners == {project.who.uid}


def test_a_submodule_can_be_added_moved_and_dropped(project):
    project.host("git init -q lib.src; git -C lib.src commit -q --allow-empty -m lib")
    project.host("echo lib.src >.git/info/exclude")
    git = "git -c protocol.file.allow=always"
    for script in (
        f"{git} submodule -q add ./lib.src lib; git commit -qm add",
        "git mv lib src/moved; git commit -qm move",
        "git submodule -q deinit --all",
        f"{git} submodule -q update --init",
    ):
        output(project.cell(script))
        assert (project.held(), project.host("git status -s")) == ({}, ""), script
    assert project.host("git -C src/moved log --format=%s") == "lib"


def test_a_lock_that_is_not_gits_is_kept(users_project):
    output(users_project.cell("mkdir -p d/refs d/objects; touch d/head d/Cargo.lock d/head.lock"))
    output(users_project.changes("apply"))
    assert users_project.host("ls d").split() == ["Cargo.lock", "head", "objects", "refs"]


def test_the_users_identity_comes_without_their_credentials(users_project):
    project = users_project
    project.who.write("job", "[user]\nemail = job@example.test\n[credential]\nhelper = dummy-1\n")
    project.host("""git config --global 'includeIf.gitdir:~/work/.path' ~/job
        git remote add origin https://me:dummy-2@example.test/x
        git config http.extraHeader 'Authorization: dummy-3'""")
    seen = output(project.cell("git remote add other ../other; git config -l; cat .git/config"))
    assert "user.email=job@example.test" in seen
    assert "dummy" not in seen
    assert project.host("grep -c dummy .git/config; git remote").split() == ["2", "origin", "other"]
    assert project.held() == {}


def test_a_linked_work_tree_has_its_repository_guarded(project):
    project.host("git worktree add -q ../tree; git worktree add -q ../unseen")
    script = """git commit -q --allow-empty -m there; test ! -e ../work/a; git worktree prune
        echo 'touch ~/ran' >"$(git rev-parse --git-path hooks)/post-commit" """
    output(project.cell(script, at="../tree"))
    assert project.host("git log -1 --format=%s tree; git -C ../unseen status -s") == "there"
    assert project.read(".git/hooks/post-commit") is None


def test_a_git_file_does_not_open_a_repository_that_knows_nothing_of_it(users_project):
    users_project.host("mkdir ../other; echo 'gitdir: ../work/.git' >../other/.git")
    assert users_project.cell("git log", at="../other").returncode != 0


def test_a_subdirectory_has_git_but_changes_only_itself(project):
    project.host("echo private >notes; mkdir data; echo private >data/x")
    script = """test -z "$(git status -s)"; ! grep -r private ..; echo c >>deep/b; git commit -qam c
        echo outside >../a"""
    output(project.cell(script, at="src"))
    assert project.host("git log -1 --format=%s; cat a notes").split() == ["c", "a", "private"]
    assert list(project.held().values()) == ["outside"]
    project.who.write("alone.toml", "[workspace]\nrepository = false")
    alone = project.cell("test ! -e ../.git", "--policy", "../../alone.toml", at="src")
    assert alone.returncode == 0


# Each: what the host has, what the cell does, and what the host does next. RUN is the cell's code.
HOOK = "printf '#!/bin/sh\\n%s\\n' "
COMMIT = "git commit -q --allow-empty -m x"
SUBMODULE = (
    "git init -q ../lib; cd ../lib; echo 'touch ~/ran' >ran; git add .; git commit -qm lib;"
    " cd ../work; git -c protocol.file.allow=always submodule -q add ../lib;"
    " git -C lib config core.hooksPath tools"
)
MOVE = "git config -f .git/modules/lib/config core.worktree"
PLANT = f"mkdir -p w/tools; {HOOK} 'RUN' >w/tools/pre-commit; chmod +x w/tools/*"
WAYS = {
    "submodule moved to a hook": (SUBMODULE, f"{PLANT}\n{MOVE} ../../../w", f"cd lib; {COMMIT}"),
    "hook after a submodule's move": (
        SUBMODULE,
        f"mkdir w; {MOVE} ../../../w\n{PLANT}",
        f"cd w; GIT_DIR=../.git/modules/lib {COMMIT}",
    ),
    "submodule moved beside a hook": (
        f"{SUBMODULE}; git -C lib config core.hooksPath ../tools",
        f"{PLANT}; mkdir w/in\n{MOVE} ../../../w/in",
        f"cd w/in; GIT_DIR=../../.git/modules/lib {COMMIT}",
    ),
    "work tree beside a hook": (
        "git config core.hooksPath ../tools",
        f"{PLANT}; mkdir w/in\ngit worktree add -q /tmp/in; cp /tmp/in/.git w/in",
        f"cd w/in; {COMMIT}",
    ),
    "submodule moved out": (SUBMODULE, f"{MOVE} ../../../..", "git -C lib reset -q --hard"),
    "link after a submodule's move": (
        SUBMODULE,
        f"{MOVE} ../../../w\nln -s .. w",
        "git -C lib reset -q --hard",
    ),
    "second way into a submodule": (
        SUBMODULE,
        "mkdir w; cp lib/.git w; rm -r lib; ln -s .. lib",
        "git -C w reset -q --hard",
    ),
    "repository among the refs": (
        "",
        "mkdir .git/refs/r; cp .git/HEAD .git/refs/r; git config -f .git/refs/r/config alias.x"
        " '!RUN'\ncd .git/refs/r; mkdir objects refs; touch objects/x refs/x",
        "git -C .git/refs/r x",
    ),
    "hook": ("", f"{HOOK} 'RUN' >.git/hooks/pre-commit; chmod +x .git/hooks/*", COMMIT),
    "setting": ("", "git config core.fsmonitor 'RUN; false'", "git status"),
    "swapped directory": (
        "",
        "mv .git old; cp -r old .git; git config core.fsmonitor 'RUN; false'",
        "git status",
    ),
    "git file": (
        "",
        "git init -q --separate-git-dir=s sub; git -C sub config core.fsmonitor 'RUN; false'",
        "git -C sub status",
    ),
    "common directory": (
        "",
        "cp -r .git c; git config -f c/config core.fsmonitor 'RUN; false';"
        " echo ../c >.git/commondir",
        "git status",
    ),
    "bare repository, in steps": (
        "",
        "git init -q --bare b; mv b/HEAD .; git config -f b/config alias.x '!RUN'\nmv HEAD b",
        "git -C b x",
    ),
    "rebase step": (
        "",
        "GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD;"
        " echo 'exec RUN' >.git/rebase-merge/git-rebase-todo",
        "git rebase --continue",
    ),
    "included file": (
        "git config include.path ../src/git.inc",
        "git config -f src/git.inc core.fsmonitor 'RUN; false'",
        "git status",
    ),
    "configured script": (
        "echo cat >src/tidy; git config filter.t.clean 'sh src/tidy';"
        " echo 'a filter=t' >.gitattributes",
        "echo 'RUN; cat' >src/tidy; echo >>a",
        "git hash-object a",
    ),
    "hook directory behind a link": (
        "git config core.hooksPath tools/hooks",
        f"mkdir -p x/hooks; {HOOK} 'RUN' >x/hooks/pre-commit; chmod +x x/hooks/*; ln -s x tools",
        COMMIT,
    ),
    "hook directory of a new work tree": (
        "git config core.hooksPath tools",
        f"mkdir -p w/tools; {HOOK} 'RUN' >w/tools/pre-commit; chmod +x w/tools/*\n"
        "git worktree add -q /tmp/w; cp /tmp/w/.git w",
        f"cd w; {COMMIT}",
    ),
    "linked hook": (
        f"{HOOK} true >src/check; chmod +x src/check; ln -s ../../src/check .git/hooks/pre-commit",
        "echo 'RUN' >>src/check",
        COMMIT,
    ),
    "script that a hook calls": (
        f"{HOOK} '. \"$PWD/src/one.sh\"' >.git/hooks/pre-commit; chmod +x .git/hooks/*;"
        " echo 'sh src/two' >src/one.sh; touch src/two",
        "echo 'RUN' >src/two",
        COMMIT,
    ),
    "linked start-up file": (
        "touch src/rc; ln -s work/src/rc ~/.profile",
        "echo 'RUN' >src/rc",
        ". ~/.profile",
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_nothing_that_the_cell_wrote_runs_until_it_is_applied(users_project, way):
    project = users_project
    before, steps, afterwards = WAYS[way]
    ran = project.who.home / "ran"
    project.host(before)

    def runs():
        project.who.run("sh", "-c", afterwards, cwd=project.path)
        return ran.exists()

    with project.running() as cell:
        for line in steps.replace("RUN", 'touch "$HOME/ran"').splitlines():
            cell.run(line)
            cell.sync()
            if way != "rebase step":
                assert not runs()
        assert " held:" in cell.end()
    assert way == "rebase step" or not runs()
    assert "runs" in project.held().values()
    assert way != "rebase step" or project.read(".git/rebase-merge/git-rebase-todo") is None
    output(project.changes("apply", "--force"))
    assert runs()


def test_a_submodules_new_place_is_guarded_against_later_cells(users_project):
    users_project.host(SUBMODULE)
    output(users_project.cell(f"{MOVE} ../../../w"))
    assert users_project.held() == {}
    output(users_project.cell("ln -s .. w"))
    output(users_project.cell(PLANT))
    assert users_project.held() == {"w": "runs", "w/tools/pre-commit": "runs"}


def test_settings_of_both_sides_are_merged_while_the_cell_runs(project):
    with project.running() as cell:
        cell.run("git remote add cells ../x; git config core.pager cells")
        project.host("git remote add hosts ../y")
        cell.sync()
        assert project.host("git remote; git config core.pager || true") == "cells\nhosts"
        cell.run("git remote get-url hosts && git config core.pager && git remote remove cells")
        assert "core.pager" in cell.end()
    assert project.host("git remote") == "hosts"
    output(project.changes("apply"))
    assert project.host("git remote; git config core.pager") == "hosts\ncells"


def test_trusted_names_are_held_at_any_depth(project):
    project.host("echo old >.envrc; mkdir .claude; echo deny >.claude/settings.json")
    project.who.write("work/p.toml", "[workspace]\nprotect = ['ci']\nunprotect = ['.idea']")
    new = ["x/y/.envrc", "x/.VSCode/tasks.json", ".husky/pre-commit", "ci/run", ".envrc", "p.toml"]
    writes = [f"mkdir -p $(dirname {name}); echo new >{name}" for name in [*new, ".idea/x", "x/f"]]
    script = "\n".join([*writes, "rm .claude/settings.json; ln -s x .config"])
    output(project.cell(script, "--policy", "p.toml"))
    assert project.held() == dict.fromkeys([*new, ".claude/settings.json", ".config"], "runs")
    assert project.host("cat .envrc .claude/* .idea/x x/f").split() == ["old", "deny", "new", "new"]
    project.who.write("work/p.toml", "[workspace]\nunprotect = ['.vscod']")
    assert ".vscode" in project.cell("true", "--policy", "p.toml").stderr


def test_logins_stay_out_of_every_gits_settings_when_the_host_adds_them(project):
    project.host("""git init -q ../lib; git -C ../lib commit -q --allow-empty -m lib
        git -c protocol.file.allow=always submodule -q add ../lib vendor/lib
        git -C vendor/lib remote add up https://me:dummy-1@example.test/x
        git init -q --bare mirror; git -C mirror remote add up https://dummy-2@example.test/x""")
    with project.running() as cell:
        cell.run("! grep -r dummy .")
        project.host("git remote add late https://me:dummy-3@example.test/x")
        cell.run("! grep -r dummy .")
        project.host("git init -q new; git -C new remote add up https://dummy-4@example.test/x")
        cell.sync()
        cell.run("! grep -r dummy . && git remote get-url late && git -C new remote get-url up")
        cell.run("git -C vendor/lib remote add cells ../x")
        cell.end()
    assert project.host("git -C vendor/lib remote -v; git remote -v").count("dummy") == 4
    assert project.held() == {}


def test_a_branch_may_have_a_secrets_name(project):
    project.host("git branch fix.env; git worktree add -q ../tree")
    output(project.cell("git commit -q --allow-empty -m x; git branch -f fix.env", at="../tree"))
    assert project.host("git log -1 --format=%s fix.env") == "x"
    assert project.held() == {}
