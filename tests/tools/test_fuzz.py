import re
import shlex

VENDOR = """format: 1
ops:
  - domain: com.example
    function: AddRelu (a, b) => (y) { sum = Add(a, b)  y = Relu(sum) }
rules:
  - name: Wrong
    match: Relu(a - b)
    rewrite: AddRelu(a, b)
"""

UNWRITABLE = """format: 1
rules:
  - name: Wrong
    match: Relu(x)
    rewrite: Cast(x, **root.attrs)
"""


def test_the_replay_command_shows_the_difference(tenon, write):
    printed = tenon("fuzz", write("my rules.yaml", VENDOR), "--cases", 20, status=1).stdout
    replay = shlex.split(re.search("replay: tenon (.*)", printed)[1])
    assert "worst element" in tenon(*replay, status=1).stdout


def test_a_result_that_no_file_can_hold_is_still_a_finding(tenon, write, tmp_path):
    folder = tmp_path / "counterexamples/Wrong"
    folder.mkdir(parents=True)
    (folder / "after.onnx").write_text("of an earlier run")
    printed = tenon("fuzz", write("rules.yaml", UNWRITABLE), "--cases", 20, status=1).stdout
    assert "'to' is required" in printed
    assert "replay" not in printed
    assert sorted(path.name for path in folder.iterdir()) == ["before.onnx", "inputs.npz"]
