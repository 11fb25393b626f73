"""Example terms for a category, from a language model (Holmes and Shimizu 2025, section 3.5)."""

import json

from pydantic import Field

from wardgraph.embeddings.llm.answers import Answers, Form
from wardgraph.embeddings.llm.client import AnswerError
from wardgraph.support.progress import log

_TASK = (
    "The next line names a category of patients. List, as JSON, up to 20 short terms that a clinician "
    "might write in a note and that put a patient in it (`belong`), and up to 20 that look similar and "
    "do not (`near_misses`)."
)


class Suggestions(Form):
    belong: list[str] = Field(max_length=20)
    near_misses: list[str] = Field(max_length=20)


def suggest(answers: Answers, category: str) -> Suggestions:
    try:
        return answers.ask(
            [{"role": "user", "content": f"{_TASK}\n{json.dumps(category)}"}], Suggestions, 700
        )
    except AnswerError as error:
        log.warning("The LLM suggested no examples for %r: %s", category, error)
        return Suggestions(belong=[], near_misses=[])
