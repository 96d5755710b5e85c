"""The models that the benchmark makes for itself: common architectures with seeded weights."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

TEXT_SHAPE = (1, 128)

# The name in torchvision, whether torch.export exports it, and whether the batch is dynamic.
VISION = {
    "resnet50": ("resnet50", False, False),
    "mobilenet_v3": ("mobilenet_v3_large", True, False),
    "efficientnet_b0": ("efficientnet_b0", False, True),
    "densenet121": ("densenet121", False, False),
    "shufflenet_v2": ("shufflenet_v2_x1_0", False, False),
    "convnext_tiny": ("convnext_tiny", True, False),
}
TEXT: dict[str, tuple[str, dict[str, int]]] = {
    "bert_base": ("bert", {}),
    "llama_small": (
        "llama",
        {
            "vocab_size": 8000,
            "hidden_size": 512,
            "intermediate_size": 1376,
            "num_hidden_layers": 8,
            "num_attention_heads": 8,
            "num_key_value_heads": 2,
        },
    ),
}


def cached(path: Path, make: Callable[[Path], None]) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        make(path)
    return path


def architectures(folder: Path) -> list[Path]:
    return [cached(folder / f"{name}.onnx", export) for name in (*VISION, *TEXT)]


def export(path: Path) -> None:
    import torch

    torch.manual_seed(0)
    inputs: dict[str, Any]
    if path.stem in VISION:
        import torchvision

        name, dynamo, dynamic_batch = VISION[path.stem]
        module = torchvision.models.get_model(name)
        inputs = {"x": torch.randn(1 + dynamic_batch, 3, 224, 224)}
        axes = {0: "batch"} if dynamic_batch else None
    else:
        import transformers

        family, sizes = TEXT[path.stem]
        config = transformers.AutoConfig.for_model(family, use_cache=False, **sizes)
        module = transformers.AutoModel.from_config(config, attn_implementation="eager")
        tokens = torch.randint(1000, (2, 64))
        inputs = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
        dynamo, axes = True, {0: "batch", 1: "seq"}

    # Fresh normalisations are identities, which an optimiser would drop instead of folding.
    with torch.no_grad():
        for parameter in module.parameters():
            if parameter.ndim == 1:
                parameter += torch.randn_like(parameter) / 10
        for layer in module.modules():
            if hasattr(layer, "running_mean"):
                layer.momentum = 1
        module.train()(*(torch.cat([value, value.roll(1)]) for value in inputs.values()))

    dynamic = dict.fromkeys(inputs, axes) if axes else None
    unoptimised: dict[str, Any] = {"do_constant_folding": False, "dynamic_axes": dynamic}
    if dynamo:
        unoptimised = {"optimize": False, "external_data": False, "dynamic_shapes": dynamic}
    torch.onnx.export(
        module.eval(),
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        opset_version=17 + dynamo,
        dynamo=dynamo,
        **unoptimised,
    )


def sample_inputs(model: Path) -> dict[str, Any]:
    if model.with_suffix(".npz").exists():
        return dict(np.load(model.with_suffix(".npz")))
    if model.stem in TEXT:
        tokens = np.random.default_rng(0).integers(1000, size=TEXT_SHAPE)
        return {"input_ids": tokens, "attention_mask": np.ones_like(tokens)}
    return {"x": np.random.default_rng(0).standard_normal((1, 3, 224, 224), np.float32)}


def save(path: Path, nodes: list[Any], weights: list[Any], shape: list[int]) -> None:
    x, y = (
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
        for name in ("x", nodes[-1].output[0])
    )
    graph = helper.make_graph(nodes, path.stem, x, y, weights)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=opsets), path)


def chain(folder: Path, length: int) -> Path:
    """Blocks of Mul, Conv, BatchNormalization and Relu on tiny tensors. Half of the nodes fold."""
    block: list[tuple[str, list[tuple[float, float, tuple[int, ...]]]]] = [
        ("Mul", [(0.5, 1, ())]),
        ("Conv", [(-0.4, 0.4, (4, 4, 1, 1))]),
        ("BatchNormalization", [(0.5, 1, (4,))] * 2 + [(-0.1, 0.1, (4,)), (0.8, 1.2, (4,))]),
        ("Relu", []),
    ]

    def make(path: Path) -> None:
        random = np.random.default_rng(0)
        nodes, weights = [], []
        for i in range(length):
            op, parameters = block[i % len(block)]
            names = [f"w{i}_{k}" for k in range(len(parameters))]
            for name, draw in zip(names, parameters, strict=True):
                weights.append(numpy_helper.from_array(random.uniform(*draw).astype("f4"), name))
            nodes.append(helper.make_node(op, [f"v{i - 1}" if i else "x", *names], [f"v{i}"]))
        save(path, nodes, weights, [1, 4, 4, 4])

    return cached(folder / f"chain_{length}.onnx", make)


def matrix_product(folder: Path, size: int) -> Path:
    def make(path: Path) -> None:
        weight = np.random.default_rng(0).standard_normal((size, size), np.float32)
        product = helper.make_node("MatMul", ["x", "w"], ["y"])
        save(path, [product], [numpy_helper.from_array(weight, "w")], [size, size])

    return cached(folder / f"matmul_{size}.onnx", make)
