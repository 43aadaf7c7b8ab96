"""A module whose tensors are fitted to data, which also decides their sizes."""

from typing import ClassVar

import torch
from torch import Tensor, nn


class Fitted(nn.Module):
    """Each annotated tensor is a buffer, empty until it is given. So a stored one can be loaded without its sizes."""

    _names: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        cls._names += tuple(name for name, kind in cls.__annotations__.items() if kind is Tensor)

    def __init__(self, **tensors: Tensor) -> None:
        super().__init__()
        for name in self._names:
            self.register_buffer(name, tensors.get(name, torch.zeros(0)))

    @property
    def is_fitted(self) -> bool:
        return any(buffer.numel() for buffer in self.buffers())
