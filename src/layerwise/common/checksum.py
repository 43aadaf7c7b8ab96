"""The checksum that a model file carries in its metadata. Free of torch, so that a sweep can check its runs."""

import json
import zlib
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, deserialize


def checksum(card: str, tensors: dict[str, Any]) -> str:
    """Of a model's card, and of the bytes of each of its tensors."""
    total = zlib.crc32(card.encode())
    for name in sorted(tensors):
        total = zlib.crc32(tensors[name], total)
    return f"{total:08x}"


def is_intact(model_file: Path) -> bool:
    try:
        content = model_file.read_bytes()
        tensors = {name: tensor["data"] for name, tensor in deserialize(content)}
        metadata = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])["__metadata__"]
        return metadata["checksum"] == checksum(metadata["layerwise"], tensors)
    except (FileNotFoundError, SafetensorError, LookupError):
        return False
