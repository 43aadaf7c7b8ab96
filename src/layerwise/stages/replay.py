"""Whole training steps as CUDA graphs: one launch, in place of a hundred kernels' worth of Python."""

from collections.abc import Callable

import torch
from torch import Tensor

EAGER_STEPS = 3  # which let the optimizer and the libraries allocate their state before the capture

Step = Callable[[Tensor], Tensor]


class Replay:
    """Stands in for `step`, which maps the places of a batch's rows to its loss and must never read from the device."""

    def __init__(self, step: Step, optimizer: torch.optim.Optimizer, generator: torch.Generator) -> None:
        self._step, self._generator = step, generator
        self._stream = torch.cuda.Stream(generator.device)
        self._calls = 0
        for group in optimizer.param_groups:
            if "lr" in group:  # a float would be baked into the graph
                group["lr"] = torch.as_tensor(group["lr"], dtype=torch.float32, device=generator.device)

    def __call__(self, index: Tensor) -> Tensor:
        self._calls += 1
        if self._calls <= EAGER_STEPS:
            return self._on_side_stream(index)
        if self._calls == EAGER_STEPS + 1:
            self._capture(index)
        self._index.copy_(index)
        self._graph.replay()
        return self._loss

    def _on_side_stream(self, index: Tensor) -> Tensor:
        main = torch.cuda.current_stream(index.device)
        self._stream.wait_stream(main)
        with torch.cuda.stream(self._stream):
            loss = self._step(index)
        main.wait_stream(self._stream)
        return loss

    def _capture(self, index: Tensor) -> None:
        self._index, self._graph = index.clone(), torch.cuda.CUDAGraph()
        self._graph.register_generator_state(self._generator)  # so that each replay draws fresh noise
        with torch.cuda.graph(self._graph, stream=self._stream):
            self._loss = self._step(self._index)
