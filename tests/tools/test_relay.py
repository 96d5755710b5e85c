SCALED = """fn (%x: Tensor[(1, 8, 8, 3), float32]) {
  %0 = nn.conv2d(%x, meta[relay.Constant][0] /* ty=Tensor[(3, 3, 3, 4), float32] */, LAYOUT);
  %1 = image.resize2d(%0, size=[4, 4], layout="NHWC");
  %2 = multiply(2.5f, %1);
  nn.conv2d(%2, meta[relay.Constant][1] /* ty=Tensor[(1, 1, 4, 2), float32] */, LAYOUT)
}""".replace("LAYOUT", 'data_layout="NHWC", kernel_layout="HWIO"')


def test_opt_folds_into_stand_ins_and_keeps_layouts(tenon, write, tmp_path):
    done = tenon("opt", write("in.relay", SCALED), "-o", "out.relay", "--stand-ins", "--strict")
    text = (tmp_path / "out.relay").read_text()
    assert "seeded stand-ins" in done.stderr
    assert text.count('data_layout="NHWC", kernel_layout="HWIO"') == 2
    assert "multiply" not in text
    assert "transpose" not in text


def test_opt_makes_up_no_data_unless_asked(tenon, write, tmp_path):
    done = tenon("opt", write("in.relay", SCALED), "-o", "out.relay", "--strict")
    text = (tmp_path / "out.relay").read_text()
    assert "no data is given for 2 constants" in done.stderr
    assert "multiply(meta[relay.Constant][1]" in text
    assert "#[metadata]" not in text
    assert "transpose" not in text


def test_extract_cuts_at_the_numbers_of_the_text(tenon, write, tmp_path):
    tenon("extract", write("in.relay", SCALED), "-o", "part.relay", "--from", "0", "--to", "2")
    text = (tmp_path / "part.relay").read_text()
    assert "%v0: Tensor[(1, 6, 6, 4), float32]) -> Tensor[(1, 4, 4, 4), float32]" in text
    assert 'layout="NHWC"' in text
    assert "conv2d" not in text
