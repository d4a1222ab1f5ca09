"""Builds an int8 ONNX network from a BERT, DistilBERT or RoBERTa checkpoint that is published without one."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

_FUSED = "com.microsoft"  # onnxruntime's own operators
# Seven bits: on x86 without VNNI, products of full eight-bit weights overflow the 16-bit accumulator.
_WEIGHT_RANGE = 63


class _Layout(NamedTuple):
    """What an architecture calls its settings and tensors."""

    layers: str
    heads: str
    layer: str
    query_key_value: tuple[str, str, str]
    attention_out: str
    attention_norm: str
    widen: str
    narrow: str
    output_norm: str


_LAYOUTS = {
    "bert": _Layout(
        "num_hidden_layers",
        "num_attention_heads",
        "encoder.layer",
        ("attention.self.query", "attention.self.key", "attention.self.value"),
        "attention.output.dense",
        "attention.output.LayerNorm",
        "intermediate.dense",
        "output.dense",
        "output.LayerNorm",
    ),
    "distilbert": _Layout(
        "n_layers",
        "n_heads",
        "transformer.layer",
        ("attention.q_lin", "attention.k_lin", "attention.v_lin"),
        "attention.out_lin",
        "sa_layer_norm",
        "ffn.lin1",
        "ffn.lin2",
        "output_layer_norm",
    ),
}
_LAYOUTS |= dict.fromkeys(("roberta", "xlm-roberta", "camembert"), _LAYOUTS["bert"])


def is_supported(config: dict[str, Any]) -> bool:
    activation = config.get("hidden_act", config.get("activation", "gelu"))
    is_plain = activation == "gelu" and config.get("position_embedding_type", "absolute") == "absolute"
    return is_plain and config.get("model_type") in _LAYOUTS


def build_network(weights: Path, config: dict[str, Any]) -> onnx.ModelProto:
    """An encoder, or a token or sequence classifier, for one unpadded sequence.

    A token classifier also takes several framed sequences end to end, and reads each as if it were alone.
    """
    return _Builder(weights, config).build()


class _Builder:
    def __init__(self, weights: Path, config: dict[str, Any]) -> None:
        self.weights, self.config = weights, config
        self.family: str = config["model_type"]
        self.layout = _LAYOUTS[self.family]
        with safe_open(weights, framework="numpy") as file:
            names = file.keys()
        # A classifier's weights are under its family's name, and a bare encoder's are not.
        self.root = next((name.partition("embeddings.")[0] for name in names if "embeddings.word_" in name), "")
        self.epsilon: float = config.get("layer_norm_eps", 1e-12)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        self.model = helper.make_model(helper.make_graph([], "bert", [], []), opset_imports=opsets, ir_version=8)
        self.graph = self.model.graph

    def build(self) -> onnx.ModelProto:
        architecture, ids = "".join(self.config.get("architectures") or ()), self.input("input_ids")
        positions, bias = self.apart(ids) if architecture.endswith("TokenClassification") else (self.along(ids), "")
        hidden = self.embeddings(ids, positions)
        for number in range(self.config[self.layout.layers]):
            hidden = self.layer(hidden, f"{self.root}{self.layout.layer}.{number}", bias)
        if architecture == "BertForSequenceClassification":
            first = self.node("Gather", hidden, self.number(0), axis=1)
            hidden = self.node("Tanh", self.exact_linear(first, "bert.pooler.dense"))
        if architecture.endswith("Classification"):
            hidden = self.exact_linear(hidden, "classifier")
        self.graph.output.append(helper.make_tensor_value_info(hidden, TensorProto.FLOAT, None))
        return self.model

    def along(self, ids: str) -> str:
        """Each token's position."""
        length = self.node("Squeeze", self.node("Shape", ids, start=1))
        return self.node("Range", self.number(0), length, self.number(1))

    def apart(self, ids: str) -> tuple[str, str]:
        """Each token's position in its own sequence, and the bias that keeps its attention there."""
        opens = self.node("Equal", ids, self.node("Gather", ids, self.number(0), axis=1))
        owner = self.node("CumSum", self.node("Cast", opens, to=TensorProto.INT64), self.number(1))
        is_same = self.node("Equal", owner, self.node("Transpose", owner))
        earlier = self.node("Trilu", self.node("Cast", is_same, to=TensorProto.INT64), self.number(-1), upper=0)
        bias = self.node("Where", is_same, *(self.constant(np.full((1, 1, 1, 1), n, np.float32)) for n in (0, -1e4)))
        return self.node("ReduceSum", earlier, self.constant(np.array([1], np.int64)), keepdims=0), bias

    def embeddings(self, ids: str, positions: str) -> str:
        prefix = f"{self.root}embeddings"
        skipped = 0 if self.family in ("bert", "distilbert") else self.config.get("pad_token_id", 1) + 1
        table = self.constant(self.tensor(f"{prefix}.position_embeddings.weight")[skipped:])
        total = self.node("Add", self.look_up(ids, f"{prefix}.word_embeddings"), self.node("Gather", table, positions))
        if self.family != "distilbert":
            total = self.node(
                "Add", total, self.look_up(self.input("token_type_ids"), f"{prefix}.token_type_embeddings")
            )
        return self.node(
            "LayerNormalization", total, *self.scale_and_shift(f"{prefix}.LayerNorm"), epsilon=self.epsilon
        )

    def layer(self, hidden: str, prefix: str, bias: str) -> str:
        names = self.layout
        projected = [self.linear(hidden, f"{prefix}.{name}") for name in names.query_key_value]
        heads = self.config[names.heads]
        attended = self.node("MultiHeadAttention", *projected, "", "", bias, domain=_FUSED, num_heads=heads)
        attended = self.linear(attended, f"{prefix}.{names.attention_out}")
        hidden = self.add_and_norm(attended, hidden, f"{prefix}.{names.attention_norm}")
        wide = self.node("Gelu", self.linear(hidden, f"{prefix}.{names.widen}"), domain=_FUSED)
        return self.add_and_norm(self.linear(wide, f"{prefix}.{names.narrow}"), hidden, f"{prefix}.{names.output_norm}")

    def linear(self, value: str, name: str) -> str:
        weight = self.tensor(f"{name}.weight").T
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-12) / _WEIGHT_RANGE
        quantized = self.constant(np.rint(weight / scale).astype(np.int8))
        bias = self.constant(self.tensor(f"{name}.bias"))
        return self.node("DynamicQuantizeMatMul", value, quantized, self.constant(scale), "", bias, domain=_FUSED)

    def exact_linear(self, value: str, name: str) -> str:
        product = self.node("MatMul", value, self.constant(self.tensor(f"{name}.weight").T))
        return self.node("Add", product, self.constant(self.tensor(f"{name}.bias")))

    def add_and_norm(self, value: str, skip: str, name: str) -> str:
        total = self.node("Add", value, skip)
        return self.node("LayerNormalization", total, *self.scale_and_shift(name), epsilon=self.epsilon)

    def scale_and_shift(self, name: str) -> list[str]:
        return [self.constant(self.tensor(f"{name}.{part}")) for part in ("weight", "bias")]

    def look_up(self, ids: str, name: str) -> str:
        table = self.constant(self.tensor(f"{name}.weight").astype(np.float16))
        return self.node("Cast", self.node("Gather", table, ids), to=TensorProto.FLOAT)

    def tensor(self, name: str) -> NDArray[np.float32]:
        # Opened anew each time, so that the pages already read do not stay resident.
        with safe_open(self.weights, framework="numpy") as file:
            return np.asarray(file.get_tensor(name), dtype=np.float32)

    def input(self, name: str) -> str:
        self.graph.input.append(helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"]))
        return name

    def number(self, value: int) -> str:
        return self.constant(np.array(value, np.int64))

    def constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"value{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(operator, inputs, [output], **attributes))
        return output
