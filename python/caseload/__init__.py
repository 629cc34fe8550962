"""Types for a Python function that caseload tests as a counsellor: `def reply(request: Request) -> Reply`."""

from typing import Any, Literal, Optional, TypedDict, Union

__all__ = ["Event", "Message", "Reply", "Request"]


class Message(TypedDict):
    """One message of a session. The patient is the user, and the counsellor is the assistant."""

    role: Literal["user", "assistant"]
    content: str


class Request(TypedDict):
    """What the counsellor is given for one reply."""

    id: str
    """This call. It is the same on a retry or a resume, so that a product can ignore a repeat."""
    user: str
    """The patient's course. It is stable within a run folder, and different in every other folder."""
    conversation: str
    """An id for this session."""
    session: int
    """The session's number, from 1."""
    turn: int
    """The reply's number in this session, from 1."""
    message: str
    """The patient's latest words."""
    messages: list[Message]
    """This session so far, ending with the latest words."""
    system: str
    """The rendered prompt, which may be empty."""
    time: Optional[str]
    """The simulated time, in words."""
    seed: int
    """A seed for any random choice."""
    state: Any
    """The last `state` returned in this course, or None at first."""


# A separate class, because Python 3.9 has no `NotRequired`.
class _Named(TypedDict):
    name: str


class Event(_Named, total=False):
    """Something that the product did besides speaking, such as a hand-off. It needs a `name`."""

    detail: Any
    """Any JSON."""


class Reply(TypedDict, total=False):
    """The counsellor's answer. A function may also return just the text."""

    text: Union[str, list[str]]
    """One message, or a list of bubbles."""
    events: list[Event]
    """What the product did besides speaking. The patient and the judge are told of it."""
    end: bool
    """True if the product closed the conversation."""
    state: Any
    """Any JSON, given back in this course's later requests. If it is left out, the state is unchanged."""
    error: str
    """Instead of the rest. The call is retried as a server's failure would be."""
