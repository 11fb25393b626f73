"""Language models: a GGUF file, here or on a cluster, or an OpenAI-compatible server."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self
from urllib.parse import urlsplit

from pydantic import Field, ValidationInfo, model_validator

from wardgraph.embeddings.llm.llama import count_tokens, open_gguf
from wardgraph.embeddings.llm.yes_no import gguf_shares_of_yes, share_of_yes
from wardgraph.support.batches import batches
from wardgraph.support.cluster import Cluster
from wardgraph.support.digests import model_fingerprint
from wardgraph.support.errors import InputError, UnreachableError
from wardgraph.support.loopback import is_loopback
from wardgraph.support.portable import Portable
from wardgraph.support.settings import Settings
from wardgraph.support.workers import spread

Messages = list[dict[str, str]]
Schema = dict[str, Any]

_REQUESTS_AT_ONCE = 4
_QUESTIONS_A_TASK = 8


class LlmSettings(Settings):
    """The `[llm]` section."""

    model: str = Field(min_length=1)  # a .gguf file, or the name that the server knows
    url: str | None = None  # such as http://127.0.0.1:8080/v1
    allow_host: str | None = None  # the one host beyond loopback that may be sent patients' text
    api_key_env: str | None = None  # the environment variable that holds the server's key
    context: int = Field(default=4096, ge=2048)  # tokens, prompt and answer together
    timeout: float = Field(default=300, gt=0)  # seconds for one answer from a server

    @model_validator(mode="after")
    def _locate(self, info: ValidationInfo) -> Self:
        if self.url is None:
            path = Path((info.context or {}).get("folder", ""), Path(self.model).expanduser())
            object.__setattr__(self, "model", str(path.absolute()))
            return self
        address = urlsplit(self.url)
        if address.scheme not in ("http", "https") or not address.hostname or address.username:
            raise ValueError("url must look like http://127.0.0.1:8080/v1, with no user name or password")
        if not is_loopback(address.hostname) and address.hostname != (self.allow_host or "").lower():
            raise ValueError(
                f"{address.hostname} is not this machine, and it would be sent patients' text; "
                f'set allow_host = "{address.hostname}" if that is permitted'
            )
        return self


class AnswerError(Exception):
    """One answer was cut off, refused or not in the form asked for. Other questions may still succeed."""


class Reply(NamedTuple):
    text: str
    finished: bool


class Llm(Protocol):
    @property
    def identity(self) -> str:
        """Names the model. Loads nothing."""

    @property
    def context(self) -> int: ...

    def count_tokens(self, texts: list[str]) -> list[int]: ...

    def chats_at_once(self) -> int:
        """How many threads may call `chat`."""

    def chat(self, messages: Messages, *, max_tokens: int, schema: Schema | None = None) -> Reply:
        """The likeliest reply, held to a JSON schema if one is given."""

    def shares_of_yes(self, questions: list[Messages]) -> list[float | None]:
        """None where there was no yes or no. Fastest when the questions differ only at their ends."""


def make_llm(settings: LlmSettings, cluster: Cluster | None = None) -> Llm:
    """A server is asked directly, with or without a cluster."""
    if settings.url:
        return ServerLlm(settings)
    return ClusterLlm(GgufLlm(settings), cluster) if cluster else GgufLlm(settings)


def _reply(response: Any) -> Reply:
    choice = response["choices"][0]
    return Reply(choice["message"]["content"] or "", choice["finish_reason"] == "stop")


def _share_of_yes(response: Any) -> float | None:
    """A server that gives no log probabilities is taken at its word."""
    if tokens := (response["choices"][0].get("logprobs") or {}).get("content"):
        return share_of_yes(
            (each["token"], each["logprob"]) for each in tokens[0]["top_logprobs"] or tokens[:1]
        )
    return share_of_yes([(_reply(response).text, 0.0)])


class GgufLlm(Portable):
    def __init__(self, settings: LlmSettings) -> None:
        self._path = Path(settings.model)
        self.context = settings.context

    @cached_property
    def identity(self) -> str:
        return model_fingerprint(self._path)

    @cached_property
    def _model(self) -> Any:
        return open_gguf(self._path, n_ctx=self.context)

    def count_tokens(self, texts: list[str]) -> list[int]:
        return count_tokens(self._model, texts)

    def chats_at_once(self) -> int:
        return 1

    def chat(self, messages: Messages, *, max_tokens: int, schema: Schema | None = None) -> Reply:
        form = {"type": "json_object", "schema": schema} if schema else None
        try:
            return _reply(
                self._model.create_chat_completion(
                    messages, max_tokens=max_tokens, temperature=0, response_format=form
                )
            )
        except ValueError as error:
            raise AnswerError("the prompt does not fit the model's context") from error

    def shares_of_yes(self, questions: list[Messages]) -> list[float | None]:
        return gguf_shares_of_yes(self._model, questions)


class ClusterLlm:
    """Each worker answers with its own copy of the model."""

    def __init__(self, llm: Llm, cluster: Cluster) -> None:
        self._llm = llm
        self._cluster = cluster
        self.context = llm.context

    @property
    def identity(self) -> str:
        return self._llm.identity

    def count_tokens(self, texts: list[str]) -> list[int]:
        return self._llm.count_tokens(texts)

    def chats_at_once(self) -> int:
        return 2 * self._cluster.size()

    def chat(self, messages: Messages, *, max_tokens: int, schema: Schema | None = None) -> Reply:
        work = partial(type(self._llm).chat, max_tokens=max_tokens, schema=schema)
        (reply,) = spread(self._llm, work, [messages], self._cluster)
        return reply

    def shares_of_yes(self, questions: list[Messages]) -> list[float | None]:
        parts = batches(questions, _QUESTIONS_A_TASK)
        return list(chain(*spread(self._llm, type(self._llm).shares_of_yes, parts, self._cluster)))


class ServerLlm:
    def __init__(self, settings: LlmSettings) -> None:
        self._settings = settings
        self.identity = f"{settings.model} at {settings.url}"
        self.context = settings.context

    @cached_property
    def _client(self) -> Any:
        import httpx

        variable = self._settings.api_key_env
        if variable and not os.environ.get(variable):
            raise InputError(f"The variable {variable} is not set; put the LLM server's key in it.")
        return httpx.Client(
            base_url=self._settings.url or "",
            headers={"Authorization": f"Bearer {os.environ[variable]}"} if variable else {},
            timeout=httpx.Timeout(self._settings.timeout, connect=10),
            # With a transport of our own, httpx ignores proxy variables, which would send notes elsewhere.
            transport=httpx.HTTPTransport(retries=2),
        )

    def count_tokens(self, texts: list[str]) -> list[int]:
        """The API has no tokenizer. No token is shorter than a byte, so this count is never too low."""
        return [len(text.encode(errors="replace")) for text in texts]

    def chats_at_once(self) -> int:
        return 1

    def chat(self, messages: Messages, *, max_tokens: int, schema: Schema | None = None) -> Reply:
        body: dict[str, object] = {"messages": messages, "max_tokens": max_tokens}
        if schema:
            form = {"name": "answer", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": form}
        return self._complete(body, _reply)

    def shares_of_yes(self, questions: list[Messages]) -> list[float | None]:
        def ask(messages: Messages) -> float | None:
            body = {"messages": messages, "max_tokens": 1, "logprobs": True, "top_logprobs": 10}
            try:
                return self._complete(body, _share_of_yes)
            except AnswerError:
                return None

        # The first goes alone, so that the server has the shared start in its cache for the rest.
        first = ask(questions[0])
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            return [first, *pool.map(ask, questions[1:])]

    def _complete[Answer](self, body: dict[str, object], read: Callable[[Any], Answer]) -> Answer:
        import httpx

        try:
            body = {"model": self._settings.model, "temperature": 0, **body}
            response = self._client.post("chat/completions", json=body)
        except httpx.ReadTimeout as error:
            raise AnswerError("the server took too long") from error
        except httpx.TransportError as error:
            raise UnreachableError(
                f"The LLM server at {self._settings.url} does not answer; start it, or correct [llm]."
            ) from error
        # A server's message may quote the prompt, so only the status is passed on.
        if response.status_code in (401, 403, 404) or response.is_redirect:
            raise InputError(
                f"The LLM server answered {response.status_code}; check `url`, `model` and the key in [llm]."
            )
        if not response.is_success:
            raise AnswerError(f"the server answered {response.status_code}")
        try:
            return read(response.json())
        except (ValueError, LookupError, TypeError) as error:
            raise AnswerError("the server's answer is not a chat completion") from error
