import json
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from support.processes import run_command, run_python
from tightflow._src.cli.main import main
from tightflow._src.diagnostics.lifetime_reader import diagnose

SCRIPT = """\
import sys
import tensorflow as tf
class Log:
    pass
kept, log = [], Log()
log.rows = {}
for step in range(20):
    kept.append(tf.ones([1000]) * step)  # <b>bold</b>
log.rows["<i>"] = tf.Variable([1.0, 2.0])
print("done", sys.argv[1:])
sys.exit(3)
"""


def test_leaks_ranks_lines_and_names_their_holders(tmp_path):
    (script := tmp_path / "a<b>&.py").write_text(SCRIPT)
    process = run_command("leaks", "--json", "--html", tmp_path / "page.html", script, "--json", "x")
    assert (process.returncode, process.stderr) == (3, "done ['--json', 'x']\n")
    found = [
        [leak[key] for key in ("file", "line", "kind", "count", "bytes", "held_by")]
        for leak in json.loads(process.stdout)["leaks"]
    ]
    assert found == [
        [str(script), 8, "tensor", 20, 80_000, "kept[0]"],
        [str(script), 9, "variable", 1, 8, "log.rows['<i>'].handle"],
    ]
    page = (tmp_path / "page.html").read_text()
    assert "&lt;b&gt;bold" in page and not any(raw in page for raw in ("<b>", "<i>", "http", "<script"))


def diagnosed(path, capsys):
    assert main(["diagnose", str(path), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    return (
        [leak["line"] for leak in report["leaks"]],
        [entry["line"] for entry in report["double_releases"]],
        report,
    )


def test_a_log_survives_a_crash_and_names_the_line(tmp_path, capsys):
    source = "import os\nkept = tf.zeros([3])\ntf.ones([3]) + 1\nos.abort()"
    assert (
        run_python(source, env={"TIGHTFLOW_LIFETIME_LOG": str(tmp_path / "log")}, cwd=tmp_path).returncode < 0
    )
    assert [leak["text"] for leak in diagnosed(tmp_path / "log", capsys)[2]["leaks"]] == ["<string>:4"]


def test_a_saved_log_of_format_1_still_reads(capsys):
    assert diagnosed(Path(__file__).parents[1] / "fixtures/lifetime-v1.log", capsys)[:2] == ([5], [])


DOTNET = """\
New Tensor 0x0a Data: 0x99
New Tensor 0x0A Data: 0x99
Delete Tensor 0x000a

Take EagerTensorHandle 0x10 7 Resolving 0x20
Delete EagerTensorHandle 0x10
Take EagerTensorHandle 0x30 8 Resolving 0x40
Created Resource 0x50 kernel:0
Deleted Resource 0x50 kernel:0
Deleted Resource 0x50 kernel:0
New TString 0x60
Delete Tensor 0x60
Epoch 3: 0x12 KB
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_logs_of_tensorflow_net_in_windows_encodings(tmp_path, capsys, encoding):
    (tmp_path / "log").write_text(DOTNET, encoding, newline="\r\n")
    assert diagnosed(tmp_path / "log", capsys)[:2] == ([1, 5, 7, 11], [10, 12])


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 2)), min_size=1))
def test_reused_addresses_match_the_latest_open_creation(tmp_path_factory, events):
    path, opened = tmp_path_factory.getbasetemp() / "reused.log", []
    path.write_text("".join(f"{'New' if new else 'Delete'} Tensor {address:#x}\n" for new, address in events))
    for line, (new, address) in enumerate(events, 1):
        matches = [entry for entry in opened if entry[1] == address]
        if new:
            opened.append((line, address))
        elif matches:
            opened.remove(matches[-1])
    with path.open("rb") as file:
        assert [(leak.line, leak.address) for leak in diagnose(file).leaks] == opened


@pytest.mark.parametrize(
    ("text", "complaint"), [("hello\n", "no lifetime lines"), ("tightflow-lifetime 9\n", "version 1")]
)
def test_a_file_that_is_no_log_is_not_called_clean(tmp_path, capsys, text, complaint):
    (tmp_path / "log").write_text(text)
    assert main(["diagnose", str(tmp_path / "log")]) == 2
    assert complaint in capsys.readouterr().err


@pytest.mark.parametrize(("lost", "leaks"), [(1, [5]), (2, [3, 5]), (4, [3, 5]), (9, [3, 5])])
def test_a_last_line_counts_if_only_its_end_is_missing(tmp_path, capsys, lost, leaks):
    whole = (Path(__file__).parents[1] / "fixtures/lifetime-v1.log").read_bytes()
    (tmp_path / "log").write_bytes(whole[:-lost])
    assert diagnosed(tmp_path / "log", capsys)[:2] == (leaks, [])
