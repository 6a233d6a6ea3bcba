"""A real pretrained model, which is downloaded from Hugging Face on the first run."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import propagule as pg
from propagule.graph.features import Features

onnxruntime, hub = pytest.importorskip("onnxruntime"), pytest.importorskip("huggingface_hub")

MODEL = "Xenova/all-MiniLM-L6-v2"
# Each pair means much the same, in other words.
TEXTS = [
    *("a puppy barks loudly", "dogs make much noise"),
    *("she bought some shares", "he invests in stock markets"),
    *("heavy rain is expected", "storms are forecast for tomorrow and for most of next week"),
]


@pytest.fixture
def encoded(text_model, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return pg.Graph.from_features(TEXTS, text_model=MODEL).features


def test_texts_are_compared_by_meaning_whatever_their_batch(encoded, tmp_path, monkeypatch):
    assert cdist(encoded.points, encoded.points).argsort(axis=1)[:, 1].tolist() == [1, 0, 3, 2, 5, 4]
    assert MODEL in encoded.encoder.summary
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "other"))
    back = Features.from_arrays(encoded.to_arrays())
    np.testing.assert_allclose(back.encode(TEXTS[:1]).points, encoded.points[:1], atol=1e-5)
    assert np.isfinite(back.encode(["word " * 5000, None]).points).all()


def test_texts_are_embedded_once(encoded, monkeypatch):
    monkeypatch.delattr(onnxruntime, "InferenceSession")
    np.testing.assert_array_equal(encoded.encode(TEXTS[::-1]).points, encoded.points[::-1])


def test_a_cache_that_cannot_be_written_costs_only_a_warning(encoded, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    with pytest.warns(pg.PropaguleWarning, match="not cached"):
        np.testing.assert_allclose(encoded.encode(TEXTS).points, encoded.points, atol=1e-5)


def test_a_folder_serves_and_must_not_change(encoded, tmp_path):
    (folder := tmp_path / "model").mkdir()
    for file in "tokenizer.json", "onnx/model.onnx":
        (folder / file.removeprefix("onnx/")).symlink_to(hub.hf_hub_download(MODEL, file, local_files_only=True))
    features = Features.from_table(TEXTS, text_model=folder)
    np.testing.assert_allclose(features.points, encoded.points, atol=1e-5)
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 4}')
    with pytest.raises(pg.InputError, match="changed"):
        features.encode(["something new"])


def test_a_model_that_cannot_serve_is_refused(tmp_path):
    with pytest.raises(pg.InputError, match=r"lacks tokenizer\.json"):
        Features.from_table(TEXTS, text_model=tmp_path)
    with pytest.raises(pg.InputError, match="is no folder"):
        Features.from_table(TEXTS, text_model=tmp_path / "absent")
    with pytest.raises(pg.InputError, match="nothing to read"):
        Features.from_table(pd.DataFrame({"x": [0.5, 2]}), text_model=MODEL)


def test_the_summary_mentions_the_option_when_it_sees_text():
    assert "--text-model" in Features.from_table(TEXTS).encoder.summary
