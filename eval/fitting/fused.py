"""Writing the default encoder's graph with its operations fused, and where its weights are published."""

import json
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper

from reach_router.core.settings import DEFAULT_MODEL
from reach_router.matching.retrieval.encoders import DEFAULT_REVISION
from reach_router.matching.retrieval.onnx_encoder import FUSED_GRAPH, FUSED_PLACES

_LAYERS, _HEADS = 6, 12
_MICROSOFT = "com.microsoft"


class _Graph:
    def __init__(self, published: Path) -> None:
        self._file = published.read_bytes()
        graph = onnx.load_from_string(self._file).graph
        self._tensors = {tensor.name: tensor for tensor in graph.initializer}
        self._matrices = {
            node.name: node.input[1].removesuffix("_quantized")
            for node in graph.node
            if node.op_type == "MatMulInteger"
        }
        self.places: dict[str, list[object]] = {}
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: dict[str, TensorProto] = {}

    def node(self, kind: str, *inputs: str, outputs: int = 1, **attributes: object) -> list[str]:
        names = [f"{kind}{len(self.nodes)}.{place}" for place in range(outputs)]
        self.nodes.append(helper.make_node(kind, inputs, names, **attributes))
        return names

    def constant(self, *values: int) -> str:
        name = f"constant{values}"
        self.initializers[name] = numpy_helper.from_array(np.array(values, dtype=np.int64), name)
        return name

    def weight(self, name: str) -> str:
        tensor = self._tensors[name]
        if tensor.dims:
            array = numpy_helper.to_array(tensor)
            self.places[name] = [array.shape, array.dtype.str, self._file.index(array.tobytes())]
            tensor = TensorProto(name=name, data_type=tensor.data_type, dims=tensor.dims)
            tensor.data_location = TensorProto.EXTERNAL
            tensor.external_data.add(key="location", value="given at load")
        self.initializers[name] = tensor
        return name

    def embedded(self, table: str, kind: str, *where: str) -> str:
        name = f"embeddings.{table}_embeddings.weight"
        rows = self.node(kind, self.weight(f"{name}_quantized"), *where)
        return self.node(
            "DequantizeLinear", *rows, *map(self.weight, (f"{name}_scale", f"{name}_zero_point"))
        )[0]

    def normalized(self, states: str, added: str, module: str) -> str:
        weights = (self.weight(f"{module}.LayerNorm.{part}") for part in ("weight", "bias"))
        return self.node("LayerNormalization", *self.node("Add", states, added), *weights, epsilon=1e-12)[0]

    def linear(self, module: str) -> list[str]:
        """Its matrix, scales and bias. The zero points are all 0."""
        matrix = self._matrices[f"/{module.replace('.', '/').replace('layer/', 'layer.')}/MatMul_quant"]
        assert not numpy_helper.to_array(self._tensors[f"{matrix}_zero_point"]).any()
        return list(map(self.weight, (f"{matrix}_quantized", f"{matrix}_scale", f"{module}.bias")))

    def dense(self, states: str, module: str) -> str:
        matrix, scales, bias = self.linear(module)
        return self.node("DynamicQuantizeMatMul", states, matrix, scales, "", bias, domain=_MICROSOFT)[0]

    def attended(self, states: str, module: str) -> str:
        parts = zip(*(self.linear(f"{module}.{part}") for part in ("query", "key", "value")), strict=True)
        matrix, scales, bias = (self.node("Concat", *three, axis=-1)[0] for three in parts)
        quantized, scale, zero = self.node("DynamicQuantizeLinear", states, outputs=3)
        inputs = quantized, matrix, bias, scale, scales, "", zero
        return self.node("QAttention", *inputs, num_heads=_HEADS, domain=_MICROSOFT)[0]


def write_fused_graph() -> None:
    published = hf_hub_download(DEFAULT_MODEL, "onnx/model_quantized.onnx", revision=DEFAULT_REVISION)
    graph = _Graph(Path(published))
    words = graph.embedded("word", "Gather", "input_ids")
    kinds = graph.embedded("token_type", "Gather", graph.constant(0))
    places = graph.embedded(
        "position", "Slice", graph.constant(0), *graph.node("Shape", "input_ids", start=1)
    )
    states = graph.normalized(*graph.node("Add", words, kinds), places, "embeddings")
    for layer in (f"encoder.layer.{number}" for number in range(_LAYERS)):
        heard = graph.dense(
            graph.attended(states, f"{layer}.attention.self"), f"{layer}.attention.output.dense"
        )
        states = graph.normalized(heard, states, f"{layer}.attention.output")
        [wide] = graph.node("Gelu", graph.dense(states, f"{layer}.intermediate.dense"), domain=_MICROSOFT)
        states = graph.normalized(graph.dense(wide, f"{layer}.output.dense"), states, f"{layer}.output")
    fused = helper.make_graph(
        graph.nodes,
        "encoder",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "pieces"])],
        [helper.make_tensor_value_info(states, TensorProto.FLOAT, None)],
        list(graph.initializers.values()),
    )
    versions = [helper.make_opsetid("", 17), helper.make_opsetid(_MICROSOFT, 1)]
    FUSED_GRAPH.write_bytes(
        helper.make_model(fused, opset_imports=versions, ir_version=8).SerializeToString()
    )
    FUSED_PLACES.write_text(json.dumps(graph.places) + "\n", encoding="utf-8")
