"""`layerwise export`: a model as an ONNX graph, with its preprocessing."""

import json
import logging
import warnings
from collections.abc import Collection
from pathlib import Path

import torch
from torch import Tensor, nn

from layerwise.common.files import atomically, check_output
from layerwise.common.imports import import_extra
from layerwise.nn.model import Decoder, Model
from layerwise.nn.storage import load_model


class _Outputs(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model, self.decoder = model, Decoder(model) if model.info.decodes_to else None

    def forward(self, rows: Tensor) -> dict[str, Tensor]:
        rows = self.model.preprocessing(rows)
        outputs = {"codes": self.model.encode(rows)}
        if self.decoder:
            outputs["decoded"] = self.decoder(outputs["codes"])
        if self.model.info.classifies:
            outputs["probabilities"] = self.model.probabilities(rows)
        if self.model.info.regresses:
            outputs["outcome"] = self.model.outcome(rows)
        return outputs


def export_onnx(run: Path, output: Path, *, overwrite: bool = False, trusted: Collection[str] = ()) -> None:
    """The input `rows` is in the file's own units. The graph's metadata lists the features and classes in order."""
    onnx = import_extra("onnx", "onnx")
    import_extra("onnxscript", "onnx")
    check_output(output, [".onnx"], [run], lambda path: overwrite or _is_ours(path))
    model = load_model(run, trusted)
    module = _Outputs(model).eval()
    example = torch.ones(
        2, model.info.n_features, dtype=torch.float64 if len(model.preprocessing.origin) else torch.float32
    )
    with warnings.catch_warnings(action="ignore"):
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the optional libraries that are missing
        program = torch.onnx.export(
            module,
            (example,),
            input_names=["rows"],
            output_names=list(module(example)),
            dynamic_shapes=({0: "batch"},),
            optimize=False,  # which would take a tiny constant for zero
            verbose=False,
        )
    assert program is not None
    graph = program.model_proto
    classes = [] if model.info.regresses else model.info.classes
    described = {"features": json.dumps(model.info.features), "classes": json.dumps(classes)}
    onnx.helper.set_model_props(graph, described)
    with atomically(output) as scratch:
        scratch.write_bytes(graph.SerializeToString())


def _is_ours(path: Path) -> bool:
    import onnx
    from google.protobuf.message import DecodeError

    try:
        return {entry.key for entry in onnx.load(path, load_external_data=False).metadata_props} == {
            "features",
            "classes",
        }
    except DecodeError:
        return False
