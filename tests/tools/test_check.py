import numpy as np


def test_exit_status_and_replay(tenon, write, tmp_path):
    def model(name, body, x="x"):
        text = f"g (float[N] {x}) => (float[N] y) <float c = {{-1}}> {{{body}}}"
        return write(f"{name}.onnxtxt", text)

    original = model("original", "y = Mul(x, c)")
    assert "equivalent" in tenon("check", original, model("same", "y = Neg(x)")).stdout

    wrong = model("wrong", "[culprit] y = Add(x, c)")
    found = tenon("check", original, wrong, "--save-inputs", "in.npz", status=1).stdout
    assert "Add 'culprit'" in found
    assert list(np.load(tmp_path / "in.npz")) == ["x"]
    replayed = tenon("check", original, wrong, "--inputs", "in.npz", "--seed", 5, status=1)
    assert replayed.stdout == found

    other = model("other", "y = Neg(z)", "z")
    assert "different interfaces" in tenon("check", original, other, status=2).stderr
    barren = model("barren", "r = Sqrt(c) y = Add(x, r)")
    unlike = model("unlike", "r = Sqrt(c) [last] y = Sub(x, r)")
    assert "undecided at   Sub 'last'" in tenon("check", barren, unlike, status=2).stderr


def test_given_inputs_alone(tenon, write, tmp_path):
    relu = write("relu.onnxtxt", "g (float[N] x) => (float[N] y) { y = Relu(x) }")
    absolute = write("abs.onnxtxt", "g (float[N] x) => (float[N] y) { y = Abs(x) }")
    np.savez(tmp_path / "plus.npz", x=np.float32([1, 2]))
    np.savez(tmp_path / "minus.npz", x=np.float32([1, -0.25, 3]))
    command = ("check", relu, absolute, "--inputs-only", "--inputs", "plus.npz")
    assert "'y' is off by at most 0," in tenon(*command).stdout
    assert "by at most 0.25," in tenon(*command, "--inputs", "minus.npz", status=1).stdout
    tenon(*command, "--inputs", "minus.npz", "--tolerance", 0.3)
