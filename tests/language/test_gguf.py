"""Real models through llama-cpp-python. They are converted here from their published weights."""

import numpy as np
import pytest

from wardgraph.embeddings.llm.client import LlmSettings, make_llm
from wardgraph.embeddings.text.encoder import EncoderSettings, make_encoder
from wardgraph.support.errors import InputError

pytest.importorskip("llama_cpp", reason="the extra `llm` is not installed")
gguf = pytest.importorskip(
    "gguf", reason="the gguf package, which converts the test models, is not installed"
)


@pytest.fixture(scope="module")
def minilm(tmp_path_factory):
    from gguf_models import convert

    def describe(writer, config, tokenizer, tokens):
        writer.add_layer_norm_eps(config["layer_norm_eps"])
        writer.add_causal_attention(False)
        writer.add_pooling_type(gguf.PoolingType.MEAN)
        writer.add_token_type_count(2)
        writer.add_tokenizer_model("bert")
        # llama.cpp marks where a word starts, and BERT where it goes on.
        special = tokenizer.all_special_tokens
        writer.add_token_list(
            [t if t in special else t[2:] if t.startswith("##") else "\u2581" + t for t in tokens]
        )

    return convert(
        EncoderSettings().model,
        gguf.MODEL_ARCH.BERT,
        tmp_path_factory.mktemp("gguf") / "minilm.gguf",
        describe,
    )


def test_a_gguf_encoder_agrees_with_the_model_it_was_made_from(minilm, encoder):
    texts = ["heart attack", "Sjögren syndrome", "She fell on the stairs and broke a wrist."]
    vectors = make_encoder(EncoderSettings(model=minilm)).encode(texts)
    assert vectors.dtype == np.float32
    assert (vectors * encoder.encode(texts)).sum(axis=1).min() > 0.99


def test_a_gguf_encoder_reads_the_end_of_a_long_text(minilm):
    start = "The ward was quiet that night. " * 100
    texts = [start + "Kidney failure. " * 150, start + "Broken ankle. " * 150, "kidney failure", ""]
    kidney, ankle, query, _ = make_encoder(EncoderSettings(model=minilm)).encode(texts)
    assert kidney @ query > ankle @ query + 0.05


def test_a_real_model_names_conditions_that_are_in_the_note(smollm, annotator_with):
    note = "He has asthma and a migraine."
    annotator = annotator_with(extractors=["llm"], llm=LlmSettings(model=smollm, context=2048), llm_rounds=2)
    (mentions,) = annotator.extract([note])
    assert "asthma" in [note[mention.start : mention.end] for mention in mentions]
    assert {mention.extractor for mention in mentions} == {"llm"}


def test_a_real_answer_that_runs_out_of_tokens_says_so(smollm):
    question = [{"role": "user", "content": "Tell me a long story."}]
    assert not make_llm(LlmSettings(model=smollm)).chat(question, max_tokens=3).finished


def test_a_file_that_is_no_model_is_named(tmp_path):
    (tmp_path / "broken.gguf").write_bytes(b"GGUF")
    with pytest.raises(InputError, match=r"broken\.gguf"):
        make_llm(LlmSettings(model=str(tmp_path / "broken.gguf"))).count_tokens(["a"])
