"""The probability that a language model answers "yes" rather than "no", from its first token alone."""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import takewhile
from typing import Any

from wardgraph.support.errors import InputError

_QUESTIONS_AT_ONCE = 32
_TOKENS_AT_ONCE = 1024
_WORDS = [
    space + case(word) for word in ("yes", "no") for case in (str.lower, str.title) for space in ("", " ")
]


def share_of_yes(tokens: Iterable[tuple[str, float]]) -> float | None:
    """Of tokens with their log probabilities or logits. None if no token is a yes or a no."""
    said = [
        (word, score)
        for token, score in tokens
        if (word := token.strip(" \n.\u2581").lower()) in ("yes", "no")
    ]
    if not said:
        return None
    highest = max(score for _, score in said)
    weights = [(word, math.exp(score - highest)) for word, score in said]
    return sum(weight for word, weight in weights if word == "yes") / sum(weight for _, weight in weights)


def gguf_shares_of_yes(model: Any, questions: list[list[dict[str, str]]]) -> list[float | None]:
    """What the prompts share is evaluated once, and their endings side by side in one batch."""
    import llama_cpp as llama

    prompts = _tokens(model, questions)
    columns = zip(*(prompt[:-1] for prompt in prompts), strict=False)
    shared = sum(1 for _ in takewhile(lambda tokens: len(set(tokens)) == 1, columns))
    if max(map(len, prompts)) > _TOKENS_AT_ONCE:
        raise InputError("A question is too long for the model; shorten the cohort's phrase.")
    spelled = {word: model.tokenize(word.encode(), add_bos=False) for word in _WORDS}
    answers = {tokens[0]: word for word, tokens in spelled.items() if len(tokens) == 1}

    # The model's own context holds one sequence only.
    parameters = llama.llama_context_params.from_buffer_copy(model.context_params)
    parameters.n_ctx, parameters.n_batch = 2 * _TOKENS_AT_ONCE, _TOKENS_AT_ONCE
    parameters.n_seq_max, parameters.kv_unified = _QUESTIONS_AT_ONCE + 1, True
    parameters.flash_attn_type = llama.LLAMA_FLASH_ATTN_TYPE_AUTO
    with ExitStack() as stack:
        context = llama.llama_init_from_model(model.model, parameters)
        if not context:
            raise InputError("There is not enough memory for the model in [llm]; choose a smaller one.")
        stack.callback(llama.llama_free, context)
        batch = llama.llama_batch_init(_TOKENS_AT_ONCE, 0, 1)
        stack.callback(llama.llama_batch_free, batch)
        memory = llama.llama_get_memory(context)

        def decode(parts: dict[int, list[int]], first_place: int) -> list[int]:
            """The parts are by sequence. Returns where each ends in the batch."""
            ends, at = [], 0
            for sequence, tokens in parts.items():
                for place, token in enumerate(tokens):
                    batch.token[at], batch.pos[at] = token, first_place + place
                    batch.n_seq_id[at], batch.seq_id[at][0] = 1, sequence
                    batch.logits[at] = place == len(tokens) - 1
                    at += 1
                ends.append(at - 1)
            batch.n_tokens = at
            if at and llama.llama_decode(context, batch):
                raise InputError(
                    "llama.cpp cannot batch this model's questions; serve it, and set `url` in [llm]."
                )
            return ends

        decode({0: prompts[0][:shared]}, 0)
        shares = []
        for endings in _groups([prompt[shared:] for prompt in prompts]):
            for sequence in endings:
                llama.llama_memory_seq_cp(memory, 0, sequence, -1, -1)
            for end in decode(endings, shared):
                logits = llama.llama_get_logits_ith(context, end)
                shares.append(share_of_yes((word, logits[token]) for token, word in answers.items()))
            for sequence in endings:
                llama.llama_memory_seq_rm(memory, sequence, -1, -1)
    return shares


def _tokens(model: Any, questions: list[list[dict[str, str]]]) -> list[list[int]]:
    from llama_cpp.llama_chat_format import Jinja2ChatFormatter

    if "tokenizer.chat_template" not in model.metadata:
        raise InputError("The model in [llm] has no chat template; use an instruction-tuned one.")
    end, start = (
        model.detokenize([token], special=True).decode() if token >= 0 else ""
        for token in (model.token_eos(), model.token_bos())
    )
    template = Jinja2ChatFormatter(model.metadata["tokenizer.chat_template"], end, start)
    prompts = (template(messages=question, enable_thinking=False).prompt for question in questions)
    return [
        model.tokenize(prompt.encode(errors="replace"), add_bos=False, special=True) for prompt in prompts
    ]


def _groups(endings: list[list[int]]) -> Iterator[dict[int, list[int]]]:
    group: dict[int, list[int]] = {}
    for ending in endings:
        if len(group) == _QUESTIONS_AT_ONCE or sum(map(len, group.values())) + len(ending) > _TOKENS_AT_ONCE:
            yield group
            group = {}
        group[len(group) + 1] = ending
    yield group
