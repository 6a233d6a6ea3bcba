"""Turn free text into vectors with a pretrained sentence model, run by ONNX Runtime.

A model is a folder, or a repository at Hugging Face, with `tokenizer.json` and `onnx/model.onnx` or `model.onnx`.
"""

import hashlib
import importlib
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from propagule.engine.threads import thread_count
from propagule.errors import InputError
from propagule.progress import advise, stage
from propagule.tables.scaling import normalise_rows

MOST_TOKENS = 256  # Of a text, unless the model states its own limit. The rest is not read.
BATCH = 32  # Texts run together. They are of like length, so little is padding.

_NETWORKS = ("onnx/model.onnx", "model.onnx")
_POOLING, _SETTINGS = "1_Pooling/config.json", "sentence_bert_config.json"


@dataclass(frozen=True)
class SentenceModel:
    """A model by its name or folder. The `digest` of its files shows that later rows meet the very same model."""

    name: str
    digest: str
    width: int

    @classmethod
    def fetch(cls, name: str | os.PathLike[str]) -> "SentenceModel":
        """Open a folder, or download the named model unless it is at hand. Nothing else ever downloads."""
        for package in ("onnxruntime", "tokenizers", "huggingface_hub"):
            _require(package)
        name = str(Path(name).resolve()) if Path(name).is_dir() else str(name)
        with stage(f"Fetching {name}"):
            files = _files(name, download=False) or _files(name, download=True)
        if not files:
            raise InputError(
                f"The text model {name!r} lacks tokenizer.json or {' or '.join(_NETWORKS)}. "
                "Choose one that was exported to ONNX, such as Xenova/all-MiniLM-L6-v2."
            )
        return cls(name, _digest(files), _LoadedModel(files).run(["a"]).shape[1])

    def embed(self, texts: pa.Array) -> np.ndarray:
        """A vector of length 1 for each text. Texts that were embedded before come from the cache."""
        cells = texts.to_pylist()
        keys = [hashlib.blake2b(cell.encode(), digest_size=16).digest() for cell in cells]
        points = np.zeros((len(cells), self.width), np.float32)
        with closing(_Cache(self.digest)) as cache:
            lacking = []
            for row, key in enumerate(keys):
                if vector := cache.get(key):
                    points[row] = np.frombuffer(vector, np.float32)
                elif cells[row]:
                    lacking.append(row)
            for rows, vectors in self._run(cells, lacking) if lacking else ():
                points[rows] = vectors
                cache.put([(keys[row], points[row].tobytes()) for row in rows])
        normalise_rows(points)
        return points

    def _run(self, cells: list[str], rows: list[int]) -> Iterator[tuple[list[int], np.ndarray]]:
        files = _files(self.name, download=False)
        if not files or _digest(files) != self.digest:
            raise InputError(
                f"The text model {self.name!r}, which encoded the first rows, is {'changed' if files else 'not'} on "
                "this machine. Put the same model there, or fetch it by running any job with --text-model."
            )
        network, rows = _LoadedModel(files), sorted(rows, key=lambda row: len(cells[row]))
        with stage("Embedding the texts", sum(len(cells[row]) for row in rows)) as advance:
            for start in range(0, len(rows), BATCH):
                batch = [cells[row] for row in rows[start : start + BATCH]]
                yield rows[start : start + BATCH], network.run(batch)
                advance(sum(map(len, batch)))


def _require(package: str) -> Any:
    try:
        return importlib.import_module(package)
    except ImportError as error:
        raise InputError('A text model needs a few more packages. Run: pip install "propagule[text]"') from error


def _files(name: str, download: bool) -> dict[str, Path]:
    """The files of a model, by their names in it, or none if the tokenizer or the network is not there."""
    folder, small = Path(name), ["tokenizer.json", _POOLING, _SETTINGS]
    if not folder.is_dir():
        hub = _require("huggingface_hub")
        try:
            folder = Path(
                hub.snapshot_download(name, allow_patterns=[*small, *_NETWORKS], local_files_only=not download)
            )
        except Exception as error:  # The client raises errors of its own, of its HTTP library, and of the system.
            if not download:
                return {}
            raise InputError(
                f"The text model {name!r} is no folder, and could not be fetched from Hugging Face: "
                f"{str(error).strip().splitlines()[0]}"
            ) from error
    files = {file: folder / file for file in small if (folder / file).is_file()}
    networks = [folder / file for file in _NETWORKS if (folder / file).is_file()]
    return files | {"network": networks[0]} if networks and small[0] in files else {}


def _digest(files: dict[str, Path]) -> str:
    digest = hashlib.sha256()
    for path in files.values():
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:32]


class _LoadedModel:
    """A loaded model: its tokenizer, its network, and the way it pools the vectors of the tokens."""

    def __init__(self, files: dict[str, Path]) -> None:
        runtime, tokenizers = _require("onnxruntime"), _require("tokenizers")
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = thread_count(), 3
        try:
            notes = {name: json.loads(files[name].read_bytes()) for name in (_POOLING, _SETTINGS) if name in files}
            self.tokenizer = tokenizers.Tokenizer.from_file(str(files["tokenizer.json"])).compile()
            self.session = runtime.InferenceSession(str(files["network"]), options, ["CPUExecutionProvider"])
        except Exception as error:  # Both libraries raise plain exceptions.
            raise InputError(f"The text model in {files['tokenizer.json'].parent} cannot be loaded: {error}") from error
        self.first_token = bool(notes.get(_POOLING, {}).get("pooling_mode_cls_token"))
        self.limit = tokenizers.Truncation(notes.get(_SETTINGS, {}).get("max_seq_length") or MOST_TOKENS)

    def run(self, texts: list[str]) -> np.ndarray:
        encodings = [self.tokenizer.encode(text, padding=None, truncation=self.limit).ids for text in texts]
        mask = np.arange(max(map(len, encodings))) < np.array([len(ids) for ids in encodings])[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(encodings)
        inputs = {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": 0 * ids}
        wanted = [each.name for each in self.session.get_inputs()]
        if not set(wanted) <= set(inputs):
            raise InputError(f"The text model takes {', '.join(wanted)}, so it is no sentence encoder. Choose another.")
        outputs = [each.name for each in self.session.get_outputs()]
        output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        vectors = self.session.run([output], {name: inputs[name] for name in wanted})[0]
        if vectors.ndim == 2:
            return vectors
        return (
            vectors[:, 0] if self.first_token else np.einsum("ijk,ij->ik", vectors, mask / mask.sum(1, keepdims=True))
        )


class _Cache:
    """One model's vectors by the digests of their texts, in a SQLite file. If that fails, work goes on without it."""

    def __init__(self, digest: str) -> None:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "propagule")
        self.path, self.store = folder / f"texts-{digest}.sqlite", None
        with self._unless_broken():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.store = sqlite3.connect(self.path, timeout=60)
            self.store.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")

    def get(self, key: bytes) -> bytes | None:
        found = None
        with self._unless_broken():
            found = self.store and self.store.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone()
        return found[0] if found else None

    def put(self, pairs: list[tuple[bytes, bytes]]) -> None:
        if self.store:
            with self._unless_broken(), self.store:
                self.store.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", pairs)

    def close(self) -> None:
        if self.store:
            self.store.close()
        self.store = None

    @contextmanager
    def _unless_broken(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            advise(f"The embeddings are not cached, because {self.path} cannot be used: {error}.")
            self.close()
