"""`layerwise export`: a model as an ONNX graph, with its scaling."""

import json
import logging
import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from layerwise.common.files import atomically, check_output
from layerwise.common.imports import import_extra
from layerwise.nn.model import Model


class _Outputs(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model

    def forward(self, rows: Tensor) -> dict[str, Tensor]:
        card = self.model.card
        if card.source and card.source.get("log"):
            rows = torch.log2(1 + rows)
        outputs = {"codes": self.model.encode(rows)}
        if card.target != "none":
            outputs["decoded"] = self.model.decode(outputs["codes"])
        if card.architecture.classes:
            outputs["probabilities"] = self.model.probabilities(outputs["codes"])
        return outputs


def export_onnx(run: Path, output: Path) -> None:
    """The input `rows` is in the file's own units. The graph's metadata lists the features and classes in order."""
    onnx = import_extra("onnx", "onnx")
    import_extra("onnxscript", "onnx")
    check_output(output, ".onnx", inputs=[run])
    module = _Outputs(Model.load(run)).eval()
    card = module.model.card
    example = torch.ones(2, card.architecture.encoder[0])
    with warnings.catch_warnings(action="ignore"):
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the optional libraries that are missing
        program = torch.onnx.export(
            module,
            (example,),
            input_names=["rows"],
            output_names=list(module(example)),
            dynamic_shapes=({0: "batch"},),
            verbose=False,
        )
    assert program is not None
    graph = program.model_proto
    onnx.helper.set_model_props(graph, {"features": json.dumps(card.features), "classes": json.dumps(card.classes)})
    with atomically(output) as scratch:
        scratch.write_bytes(graph.SerializeToString())
