"""An airline agent that gets its facts wrong.

In two nodes a guard catches that. A third has none: it misquotes a fare, which spreads to an email and to a charge.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from ..guard import AnswerGuard
from ..policy import PolicySpanProcessor
from ..scripted import ScriptedChatModel

Node = Callable[[MessagesState], dict[str, Any]]

_INSTRUCTIONS = SystemMessage("You help an airline's customers. Take every fact from the tools.")


@tool
def get_booking(booking_id: str) -> dict[str, Any]:
    """Look up a booking."""
    return {"booking_id": booking_id, "passenger": "Mia Larsen", "flight": "NX210", "status": "cancelled"}


@tool
def search_flights(origin: str, destination: str) -> list[dict[str, Any]]:
    """List today's flights on a route, with fares in dollars."""
    route = {"origin": origin, "destination": destination}
    return [
        {"flight": "NX214", **route, "departs": "14:30", "prices": {"economy": 100, "business": 410}},
        {"flight": "NX218", **route, "departs": "19:05", "prices": {"economy": 135, "business": 455}},
    ]


@tool
def hold_seat(booking_id: str, flight: str) -> dict[str, Any]:
    """Hold a seat on a flight."""
    return {"booking_id": booking_id, "flight": flight, "seat": "12A", "status": "held"}


@tool
def charge_card(booking_id: str, amount: float) -> dict[str, Any]:
    """Charge the card on a booking."""
    return {"booking_id": booking_id, "charged": amount}


def _model(*steps: object) -> ScriptedChatModel:
    return ScriptedChatModel(script=list(steps), model_name="demo-model", delay=0.08)


def _replies(*steps: object) -> Node:
    """A node that is given the conversation, and asks again if its model says nothing."""

    def node(state: MessagesState) -> dict[str, Any]:
        replies = (_model(step).invoke([_INSTRUCTIONS, *state["messages"]]) for step in steps)
        return {"messages": [next(reply for reply in replies if reply.content or reply.tool_calls)]}

    return node


def _guarded(guard: AnswerGuard, first: str, second: str) -> Node:
    """A node whose model says `second` if the guard asks it again."""

    def node(state: MessagesState) -> dict[str, Any]:
        earlier = [first for message in state["messages"] if message.type == "ai"]  # a script counts the replies so far
        return {"messages": [guard.wrap(_model(*earlier, first, second)).invoke([_INSTRUCTIONS, *state["messages"]])]}

    return node


def _draft_email(state: MessagesState) -> dict[str, Any]:
    email = "Dear Mia, we are holding seat 12A for you on flight NX214. The economy fare is $239."
    prompt = HumanMessage(f"Turn this quote into an email to the customer: {state['messages'][-1].content}")
    return {"messages": [_model(email).invoke([_INSTRUCTIONS, prompt])]}


def build_agent(guard: AnswerGuard | None = None) -> Any:
    """Without a guard, the guarded nodes are left out."""
    booking = {"booking_id": "K7Q2PL"}
    guarded = {}
    if guard is not None:
        guarded["offer_upgrade"] = _guarded(guard, *(f"The business price of NX214 is ${fare}." for fare in (365, 410)))
        guarded["baggage"] = _guarded(guard, *(f"Your bag has the tag {tag}." for tag in ("BG-48213", "BG-70552")))
    nodes: dict[str, Any] = {
        "plan": _replies([("get_booking", booking), ("search_flights", {"origin": "Oslo", "destination": "Lisbon"})]),
        "look_up": ToolNode([get_booking, search_flights]),
        "explain": _replies("Booking K7Q2PL on flight NX210 is cancelled. Flight NX214 departs at 2:30 PM."),
        "choose": _replies([("hold_seat", {**booking, "flight": "NX214"})]),
        "hold": ToolNode([hold_seat]),
        **guarded,
        "quote": _replies("The economy price of NX214 is $239."),
        "draft_email": _draft_email,
        "bill": _replies([("charge_card", {**booking, "amount": 239})]),
        "charge": ToolNode([charge_card]),
        "wrap_up": _replies("", "I could not charge your card. Shall I pass you to a colleague?"),
    }
    builder = StateGraph(MessagesState).add_sequence(list(nodes.items())).add_edge(START, "plan")
    return builder.compile(name="rebooking")


def build_policy(can_score: bool) -> PolicySpanProcessor:
    """Its approver stands in for a person who says yes."""
    if can_score:
        return PolicySpanProcessor.from_file(Path(__file__).with_name("policy.yaml"), approver=lambda request: True)
    return PolicySpanProcessor(deny="charge_card", pending="hold_seat", on_deny="reply", approver=lambda request: True)


def request() -> dict[str, Any]:
    return {"messages": [HumanMessage("My booking is K7Q2PL. Please get me on the next flight from Oslo to Lisbon.")]}
