"""A language model's answers in a form that is checked, each asked for once."""

import json
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from wardgraph.embeddings.llm.client import AnswerError, Llm, Messages
from wardgraph.support.digests import fingerprint
from wardgraph.support.hash_store import HashStore


class Form(BaseModel):
    """The base of an answer's fields. The model is held to its JSON schema."""

    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


class Answers:
    """Answers may quote a note, so `folder` belongs with the patients' data. Failures are not kept."""

    def __init__(self, llm: Llm, folder: Path) -> None:
        self.llm = llm
        self._store = HashStore(folder, "answers", fingerprint(llm.identity))

    def ask[FormT: Form](self, messages: Messages, form: type[FormT], max_tokens: int) -> FormT:
        schema = form.model_json_schema()
        key = json.dumps([messages, schema])
        if kept := self._store.get([key])[0]:
            return form.model_validate_json(kept)
        reply = self.llm.chat(messages, max_tokens=max_tokens, schema=schema)
        if not reply.finished:
            raise AnswerError("the answer was cut off")
        try:
            answer = form.model_validate_json(reply.text)
        except ValidationError:
            raise AnswerError("the answer is not in the form asked for") from None  # the cause quotes it
        self._store.add({key: answer.model_dump_json().encode()})
        return answer
