"""Helpers for running Relay expressions on arrays."""

import numpy as np
from relay_grammar import check_parses


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(np.float32)


def integers(dtype, *shape, seed=0):
    limits = np.iinfo(dtype)
    random = np.random.default_rng([seed, *shape])
    return random.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def module(body, inputs, header=""):
    parameters = ", ".join(
        f"%{name}: Tensor[({', '.join(map(str, array.shape))}), {array.dtype}]"
        for name, array in inputs.items()
    )
    return f"{header}\ndef @main({parameters}) {{\n{body}\n}}"


class Relay:
    def __init__(self, tenon, folder):
        self.tenon, self.folder = tenon, folder

    def written(self, source):
        self.tenon("convert", source, "-o", "out.relay")
        text = (self.folder / "out.relay").read_text()
        check_parses(text)
        return text

    def gives(self, expected, body, header="", **inputs):
        """Asserts the result of a text, and of the one that Tenon writes for it. Returns that."""
        (self.folder / "in.relay").write_text(module(body, inputs, header))
        np.savez(self.folder / "in.npz", **inputs)
        text = self.written("in.relay")
        for model in ("in.relay", "out.relay"):
            self.tenon("run", model, "--inputs", "in.npz", "-o", "out.npz")
            found = np.load(self.folder / "out.npz")["output"]
            assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
            if found.dtype.kind == "f":
                tolerance = 200 * np.finfo(found.dtype).eps if found.itemsize > 2 else 1e-2
                np.testing.assert_allclose(found, expected, tolerance, tolerance)
            else:
                np.testing.assert_array_equal(found, expected)
        return text

    def refuses(self, message, body, **inputs):
        (self.folder / "in.relay").write_text(module(body, inputs))
        said = self.tenon("convert", "in.relay", "-o", "out.onnx", status=2).stderr
        assert "in.relay:3:" in said
        assert message in said


def windows(x, kernel, strides, padding, dilation):
    """Yields each tap of a kernel, and what it meets in each window of zero-padded NC... data."""
    rank = len(kernel)
    x = np.pad(x, [(0, 0), (0, 0), *zip(padding[:rank], padding[rank:], strict=True)])
    for tap in np.ndindex(*kernel):
        cuts = [
            slice(t * d, n - (k - 1 - t) * d, s)
            for t, k, s, d, n in zip(tap, kernel, strides, dilation, x.shape[2:], strict=True)
        ]
        yield tap, x[:, :, *cuts]


def convolve(x, w, strides, padding, dilation, groups=1):
    parts = [
        sum(
            np.einsum("nc...,oc->no...", met, filters[:, :, *tap])
            for tap, met in windows(data, w.shape[2:], strides, padding, dilation)
        )
        for data, filters in zip(np.split(x, groups, 1), np.split(w, groups), strict=True)
    ]
    return np.concatenate(parts, 1)
