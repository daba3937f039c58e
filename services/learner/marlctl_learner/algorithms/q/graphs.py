"""A whole update as one CUDA graph. With networks so small, launching kernels is most of the cost."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from marlctl_learner.algorithms.episodes import DeviceBatch, Plan, plan
from marlctl_shared.envs.base import EnvSpec
from marlctl_shared.experience import Batch

Work = Callable[[], Any]


class CudaRecorder:
    def __init__(self) -> None:
        self._memory = torch.cuda.graph_pool_handle()  # shared, since one graph runs at a time
        self._stream = torch.cuda.Stream()  # cuBLAS keeps a workspace for each stream, and for good

    def record(self, rehearsal: Work, work: Work) -> tuple[Work, Any]:
        """A function that repeats `work`, and the result that it fills. Recording does not do the work."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            rehearsal()  # cuDNN and cuBLAS set themselves up in ways that cannot be recorded
        torch.cuda.current_stream().wait_stream(self._stream)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=self._memory, stream=self._stream):
            result = work()
        return graph.replay, result


class _Recording(NamedTuple):
    plan: Plan  # what it reads
    replay: Work
    result: Any


def padded_length(steps: int) -> int:
    """Four lengths an octave, so that a run needs few graphs."""
    granule = 1 << max(steps.bit_length() - 3, 3)
    return steps + -steps % granule


class Graphs:
    """A graph has fixed shapes and addresses, so it takes padded episodes from a pool that stays put."""

    def __init__(self, spec: EnvSpec, device: torch.device, dtype: torch.dtype) -> None:
        self._spec, self._device, self._dtype = spec, device, dtype
        self._recorder = CudaRecorder()
        self._recordings: dict[int, _Recording] = {}
        self.lr_share = torch.ones((), device=device)  # a graph would freeze a Python number

    def run(
        self, batch: Batch, rehearse: Callable[[DeviceBatch], Any], step: Callable[[DeviceBatch], Any]
    ) -> Any:
        """The result of `step`, which is valid until the next run. `rehearse` must change nothing."""
        length = padded_length(int(batch.steps[0]))
        new, counts = plan(batch, length=length)
        if length not in self._recordings:
            fixed = new.to(self._device)

            def gathered() -> DeviceBatch:
                return DeviceBatch(fixed, counts, batch, self._spec, self._dtype)

            recorded = self._recorder.record(lambda: rehearse(gathered()), lambda: step(gathered()))
            self._recordings[length] = _Recording(fixed, *recorded)
        recording = self._recordings[length]
        for part, values in zip(recording.plan, new, strict=True):
            part.copy_(values)
        recording.replay()
        return recording.result
