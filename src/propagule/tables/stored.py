"""An encoder as plain arrays, with no pickle.

`encoder` holds the UTF-8 bytes of a JSON tree. In it an object is {"type": class name, field: value, ...}, and an array
is {"array": key}. Long lists of text are {"texts": key}: UTF-8 bytes, with their offsets under `<key>_offsets`.
"""

import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pyarrow as pa

from propagule.neighbours.projection import Projection
from propagule.tables.counts import Counts
from propagule.tables.encoder import Encoder
from propagule.tables.parts import Category, Identifiers, Numbers, Text
from propagule.tables.scaling import Scaling
from propagule.tables.schema import Schema
from propagule.tables.sentences import SentenceModel
from propagule.tables.sparse import Bag
from propagule.tables.text import Grams

# Nothing else is ever built from a file. These names and their fields are part of the format.
_CLASSES = Encoder, Numbers, Category, Text, Identifiers, Scaling, Bag, Counts, Projection, Grams, SentenceModel
_TYPES = {kind.__name__: kind for kind in _CLASSES}


def pack(encoder: Encoder) -> dict[str, np.ndarray]:
    """The arrays that hold an encoder and its schema. Their names all start with "encoder"."""
    arrays: dict[str, np.ndarray] = {}

    def plain(value: Any) -> Any:
        key = f"encoder_{len(arrays)}"
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray):
            arrays[key] = value
            return {"array": key}
        if isinstance(value, pa.Array):
            _, offsets, data = value.buffers()
            arrays[f"{key}_offsets"] = np.frombuffer(offsets, np.int64)[value.offset :][: len(value) + 1]
            arrays[key] = np.frombuffer(data or b"", np.uint8)[: arrays[f"{key}_offsets"][-1]]
            return {"texts": key}
        if isinstance(value, Schema):
            return {"schema": value.to_json(), "type": "Schema"}
        return {"type": type(value).__name__} | {field.name: getattr(value, field.name) for field in fields(value)}

    tree = json.dumps(encoder, default=plain)
    return {"encoder": np.frombuffer(tree.encode(), np.uint8), **arrays}


def unpack(arrays: Mapping[str, np.ndarray]) -> Encoder:
    """The encoder that `pack` stored. Damaged arrays raise KeyError, TypeError or ValueError."""

    def build(node: dict[str, Any]) -> Any:
        if "array" in node:
            return arrays[node["array"]]
        if "texts" in node:
            data, offsets = arrays[node["texts"]], arrays[f"{node['texts']}_offsets"].astype(np.int64)
            texts = pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))
            texts.validate(full=True)
            return texts
        if "type" not in node:
            return node
        kind = node.pop("type")
        return Schema.from_json(node["schema"]) if kind == "Schema" else _TYPES[kind](**node)

    encoder = json.loads(arrays["encoder"].tobytes(), object_hook=build)
    if not isinstance(encoder, Encoder):
        raise ValueError("it holds no encoder")
    return encoder
