"""Writing a traced policy in each format, and running it from the bytes alone."""

import io
import logging
import warnings
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch.export import ExportedProgram

from marlctl.export.standalone import BATCH, INPUTS, OUTPUTS
from marlctl_shared.extras import require_extra

Runner = Callable[..., Sequence[np.ndarray]]
"""From the arrays of `INPUTS` to those of `OUTPUTS`."""
METADATA = "marlctl.json"


class Pt2:
    usage = "actions, memory = torch.export.load(FILE).module()(obs, action_mask, memory)"

    def dump(self, program: ExportedProgram, metadata: str) -> bytes:
        content = io.BytesIO()
        torch.export.save(program, content, extra_files={METADATA: metadata})
        return content.getvalue()

    def load(self, content: bytes) -> Runner:
        module = torch.export.load(io.BytesIO(content)).module()
        return lambda *inputs: [output.numpy() for output in module(*map(torch.from_numpy, inputs))]


class Onnx:
    usage = (
        "actions, memory = onnxruntime.InferenceSession(FILE)"
        ".run(None, dict(obs=obs, action_mask=action_mask, memory=memory))"
    )

    def __init__(self) -> None:
        require_extra("onnx", "ONNX", "onnx", "onnxscript", "onnxruntime")

    def dump(self, program: ExportedProgram, metadata: str) -> bytes:
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists what it lacks of torchvision
        with warnings.catch_warnings(action="ignore"):  # of torch's own deprecated calls
            converted = torch.onnx.export(
                program,
                input_names=INPUTS,
                output_names=OUTPUTS,
                dynamic_shapes=[{0: BATCH}] * len(INPUTS),
                verbose=False,
            )
        assert converted is not None
        for node in converted.model.graph:
            node.metadata_props.clear()  # notes on torch's graph, which can outweigh the weights
        converted.model.metadata_props[METADATA] = metadata
        return converted.model_proto.SerializeToString()

    def load(self, content: bytes) -> Runner:
        import onnxruntime  # type: ignore[import-untyped]

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        return lambda *inputs: session.run(None, dict(zip(INPUTS, inputs, strict=True)))


FORMATS: dict[str, type[Pt2 | Onnx]] = {"pt2": Pt2, "onnx": Onnx}
