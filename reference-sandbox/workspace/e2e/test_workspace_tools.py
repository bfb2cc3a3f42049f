"""Files that the two sides use in other ways than an editor does."""

import time

import pytest

from testing.cells import PYTHON, output

# Runs its argument. With a second, it stays connected.
SQL = """import pathlib, sqlite3, sys, time
database = sqlite3.connect("a.db", isolation_level=None)
for statement in sys.argv[1].split(";"):
    print(*database.execute(statement).fetchone() or [])
if sys.argv[2:]:
    pathlib.Path("/tmp/up").touch()
    time.sleep(30)
"""
ADD = "insert into t values (zeroblob(9000))"


@pytest.mark.parametrize("hosts_use", ["select 1 from t", f"{ADD}; {ADD}; {ADD}"])
def test_a_database_that_both_sides_use_stays_sound(users_project, hosts_use):
    project = users_project
    project.who.write("work/sql.py", SQL)

    def ask(statements):
        return project.host(f"{PYTHON} sql.py '{statements}'").split()

    ask("pragma journal_mode=wal; create table t(x)")
    with project.running() as cell:
        cell.run(f"{PYTHON} sql.py '{ADD}' stay & until test -e /tmp/up; do :; done")
        cell.sync()
        ask(hosts_use)
        cell.sync()
        cell.run(f"{PYTHON} sql.py '{ADD}'")
        cell.end()
    if ADD in hosts_use:
        assert project.held() == dict.fromkeys(["a.db", "a.db-shm", "a.db-wal"], "conflict")
        assert ask("pragma integrity_check; select count(*) from t") == ["ok", "3"]
        output(project.changes("apply", "--force"))
    assert project.held() == {}
    assert ask("pragma integrity_check; select count(*) from t") == ["ok", "2"]


def test_each_name_of_a_hard_linked_file_can_be_changed(project):
    project.host("mkdir out; echo x >out/a; ln out/a out/b; ln src/deep/b src/c; ln a z")
    time.sleep(0.02)  # Or the links would cross with the cell's edits.
    output(project.cell("rm -r out; mv src lib; for f in a z; do echo $f >t; mv t $f; done"))
    assert project.held() == {}
    assert project.host("ls; cat a z").split() == ["a", "lib", "z", "a", "z"]


def test_a_hosts_edit_that_keeps_size_and_date_reaches_the_cell(users_project):
    with users_project.running() as cell:
        cell.run("echo 1.0 >f; touch -d 1985-10-26 f")
        cell.settle()
        users_project.host("echo 2.0 >f; touch -d 1985-10-26 f")
        cell.sync()
        cell.run("grep -q 2.0 f")
        assert cell.end() == ""


def test_a_file_that_the_host_has_open_is_said_to_be(users_project):
    with (users_project.path / "a").open("a"):
        assert "has it open" in users_project.cell("echo cell >a").stderr


def test_a_cell_does_not_outlive_the_place_of_its_workspace(project):
    with project.running() as cell:
        cell.run("echo cell >.envrc")
        project.host("mv ../work ../moved")
        cell.launcher.wait(10)
        assert "was moved" in cell.end()
    (project.who.home / "moved").rename(project.path)
    output(project.changes("apply"))
    assert project.read(".envrc") == "cell"


def test_a_name_like_a_journals_is_an_ordinary_name(users_project):
    with users_project.running() as cell:
        cell.run("git branch fix; git branch fix-wal; echo x | tee work >work-journal")
        cell.sync()
        users_project.host("git rev-parse fix fix-wal; cat work work-journal")
        cell.end()


def test_the_host_can_change_each_name_of_a_cells_hard_linked_file(users_project):
    with users_project.running() as cell:
        cell.run("echo cell >p; ln p q; ln p r; ln p s")
        cell.settle()
        users_project.host("rm p q; echo host | tee r >s")
        cell.sync()
        cell.run("test ! -e q && grep -q host s")
        assert cell.end() == ""
    assert users_project.host("ls").split() == ["a", "r", "s", "src"]


def test_a_backup_by_hard_links_is_no_change_to_a_proposed_file(users_project):
    with users_project.running("--review") as cell:
        cell.run("echo cell >a")
        cell.sync()
        users_project.host("cp -al . ../backup")
        cell.end()
    assert users_project.held() == {"a": "review"}
