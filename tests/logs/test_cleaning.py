"""No secret and no control character of a log gets out, whether the run is read or was stored."""

import json
import shutil
from dataclasses import replace

import pytest

from ipmviz.model.text import masked, visible
from ipmviz.storage import files, run_files
from tests.support import CASES, RING, ROOT, load

# With what each is shown as. None stands for no change.
COMMANDS = {
    "--password=hunter2 -n 4": "--password=*** -n 4",
    "--Password 'two words' in.dat": "--Password *** in.dat",
    "--db-passwd='two words'": "--db-passwd=***",
    "-token -x9 --api-key k --key k --authToken k": "-token *** --api-key *** --key *** --authToken ***",
    "AWS_SECRET_ACCESS_KEY=a/b DB_PASS=x OMP_NUM_THREADS=4": "AWS_SECRET_ACCESS_KEY=*** DB_PASS=*** OMP_NUM_THREADS=4",
    "--export=ALL,HF_TOKEN=x": "--export=ALL,HF_TOKEN=***",
    "--db=postgres://ann:p@s/s@db/runs": "--db=postgres://ann:***@db/runs",
    "https://host/data?token=x": "https://host/data?token=***",
    "https://0123456789abcdefghijk@host/repository": "https://***@host/repository",
    """'{"apiKey": "x y", "n": "4"}'""": """'{"apiKey": "***", "n": "4"}'""",
    "-H 'Authorization: Bearer abc.def'": "-H 'Authorization: Bearer ***'",
    "http://host:8080/a@b ssh://ann@host": None,
    "--max-tokens 512 --passes=3 --keyword x --monkey 1 --bypass on key 5": None,
    "--ask-password --verbose": None,
}


@pytest.mark.parametrize("command", COMMANDS)
def test_secrets_are_masked_and_nothing_else(command):
    expected = COMMANDS[command] or command
    assert (masked(command), masked(expected)) == (expected, expected)


def test_characters_that_act_are_shown_as_text():
    assert visible("é 日本\n\t\x1b\x85\u2028\u202e\u2066\udcff") == r"é 日本\n\t\x1b\x85\u2028\u202e\u2066\udcff"


def test_a_command_forges_no_line_and_shows_no_password(cli, workspace, tmp_path):
    log, shown = CASES / "wrong" / "command-line.log", r"./a.out --password=***\nranks  999\u202e"
    assert f"command     {shown}\n" in cli("info", log).out
    cli("add", log)
    assert workspace.runs()["command"].tolist() == [shown]
    assert cli("report", log, "-o", tmp_path / "report.html").status == 0
    assert "hunter2" not in (tmp_path / "report.html").read_text()


def test_hosts_users_regions_and_calls_are_cleaned(read):
    log = (CASES / "regions.ipm.xml").read_text()
    first = load(CASES / "regions.ipm.xml")
    host, region = first.tasks["host"][0], first.regions["label"].iloc[-1]
    marked = log.replace(f">{host}<", ">h\x1bost<").replace(f'label="{region}"', 'label="re\u202egion"')
    run = read(marked.replace('username="', 'username="\x07').replace('call="MPI_Send"', 'call="MPI_\x1bSend"'))
    assert set(run.tasks["host"]) == {r"h\x1bost"}
    assert run.facts.user.startswith(r"\x07")
    assert r"re\u202egion" in set(run.regions["label"]) & set(run.entries["region"])
    assert all(call.isprintable() for call in run.entries["call"])


def test_a_pdf_report_with_an_escape_character_in_a_host_s_name(cli, tmp_path, exporter):
    assert cli("report", CASES / "wrong" / "pdf-host-esc.log", "-o", tmp_path / "report.pdf").status == 0
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("format", [1, 2])
def test_the_runs_of_an_earlier_release_are_masked_without_their_logs(workspace, cli, format):
    shutil.copytree(ROOT / "tests" / f"library-format-{format}", workspace.library_folder)
    folder = workspace.library_folder / "runs" / "d63aa1a0d366403ed7b5"
    shutil.rmtree(folder / "originals", ignore_errors=True)
    record = json.loads((folder / "run.json").read_text())
    record["facts"]["command"], record["paths"] = "a.out --token hunter2\n", []
    (folder / "run.json").write_text(json.dumps(record))
    assert cli("info", folder.name, "--json").json["command"] == r"a.out --token ***\n"
    assert r"a.out --token ***\n" in workspace.runs()["command"].tolist()


def test_stored_tables_are_cleaned(tmp_path):
    run = load(RING)
    run_files.write(tmp_path, replace(run, tasks=run.tasks.assign(host="a\nb")), run_files.Origin())
    assert set(run_files.read(tmp_path, run_files.read_record(tmp_path)).tasks["host"]) == {r"a\nb"}


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_mode(tmp_path, mode):
    (path := tmp_path / "report.html").touch()
    path.chmod(mode)
    files.write_whole(path, b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", mode)


@pytest.mark.parametrize(
    "command",
    ['a --config {"password":"%s"}', "git clone https://%s@example.org/x", "curl -H 'Authorization: Bearer %s' host"],
)
def test_secrets_that_are_no_option_s_value(command):
    assert masked(command % "ghp_0123456789abcdefghij") == masked(command % "***") == command % "***"
