"""What every part of an algorithm has: parameters, events, a generator and a choice of hooks."""

import itertools
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, ClassVar, TypeAlias

from eckity_like.core.checks import list_of
from eckity_like.core.parameters import Parameterised, is_ours
from eckity_like.core.streams import CurrentRng

Callback: TypeAlias = Callable[[Any, dict[str, Any]], object]

_callback_ids = itertools.count()


class Component(Parameterised):
    """Base of creators, operators, selections, evaluators, breeders and algorithms.

    Every attribute has a class-level default, so a subclass need not call this constructor.

    Parameters
    ----------
    events : list of str, optional
        Names of further events that this component may `publish`.

    Attributes
    ----------
    rng : numpy.random.Generator
        The run's seeded generator. Read it inside a hook, each time you need it.
    checkpointed_attributes : tuple of str
        The attributes that change during a run and belong in its checkpoint: arrays, or what JSON holds.
    """

    rng = CurrentRng()
    events: Sequence[str] | None = None
    checkpointed_attributes: ClassVar[tuple[str, ...]] = ()

    _own_events: ClassVar[tuple[str, ...]] = ()
    _shared: ClassVar[tuple[str, ...]] = ("_callbacks",)
    # A component that this one hands its work to, and whose code, attributes and state count as its own.
    _wrapped: "Component | None" = None
    # Replaced, never edited, so that copies of a component can register independently.
    _callbacks: tuple[tuple[str, int, Callback], ...] = ()

    def __init__(self, events: Sequence[str] | None = None) -> None:
        self.events = events

    def register(self, event: str, callback: Callback) -> int:
        """Have ``callback(sender, data_dict)`` called on ``event``, and return an id for `unregister`."""
        self._check_event(event)
        if not callable(callback):
            raise TypeError(f"register needs a function of (sender, data_dict), not {callback!r}.")
        callback_id = next(_callback_ids)
        self._callbacks = (*self._callbacks, (event, callback_id, callback))
        return callback_id

    def unregister(self, event: str, callback: int | Callback) -> None:
        """Remove a callback, given as itself or as the id that `register` returned."""
        kept = tuple(entry for entry in self._callbacks if entry[0] != event or callback not in entry[1:])
        if len(kept) == len(self._callbacks):
            raise ValueError(f"{callback!r} is not registered for {event!r} on {type(self).__name__}.")
        self._callbacks = kept

    def publish(self, event: str, data_dict: dict[str, Any] | None = None) -> None:
        """Call the callbacks of ``event``, in the order of their registration."""
        self._check_event(event)
        for name, _, callback in self._callbacks:
            if name == event:
                callback(self, self.event_name_to_data(event) if data_dict is None else data_dict)

    def event_name_to_data(self, event_name: str) -> dict[str, Any]:
        """Return the ``data_dict`` that callbacks of an event receive."""
        return {}

    def start_run(self) -> None:
        """Check the parameters and forget any earlier run. Called once before each run."""

    def _shows_parents(self) -> bool:
        """Tell whether any individuals that it makes come of operators, so that a lineage can follow them."""
        return True

    def _event_names(self) -> tuple[str, ...]:
        if self.events is None:
            return self._own_events
        return *self._own_events, *list_of(str, self, "events", self.events)

    def _check_event(self, event: str) -> None:
        if event not in (known := self._event_names()):
            raise ValueError(
                f"{type(self).__name__} has no event {event!r}. It has {list(known)}; "
                "list further names in its events parameter."
            )


def chosen_hook(component: object, *hooks: str) -> tuple[str, type]:
    """Return the most-derived of ``hooks``, the earlier winning a tie, and the class that defines it."""
    if component.__dict__.keys().isdisjoint(hooks):
        return _hook_of_class(type(component), hooks)  # type: ignore[arg-type]
    return next(hook for hook in hooks if hook in vars(component)), object


@lru_cache(maxsize=256)
def _hook_of_class(cls: type, hooks: tuple[str, ...]) -> tuple[str, type]:
    return next((hook, base) for base in cls.__mro__ for hook in hooks if hook in vars(base))


def forget_hooks() -> None:
    """Look hooks up afresh from now on, in case a class has been patched."""
    _hook_of_class.cache_clear()
    _our_start_run.cache_clear()


def require_hook(component: object, base: type, single: str, batch: str) -> None:
    """Refuse a component that leaves both of its hooks to ``base``, which derives each from the other."""
    if chosen_hook(component, single, batch)[1] is base:
        hint = f" Rename _{single} to {single}." if hasattr(component, f"_{single}") else ""
        raise TypeError(f"{type(component).__name__} must define {single}() or {batch}().{hint}")


def check_parameters(component: Component) -> None:
    """Run the checks of our own ``start_run``, for a hook called directly. A user's override may reset their state."""
    _our_start_run(type(component))(component)  # type: ignore[arg-type]


@lru_cache(maxsize=256)
def _our_start_run(cls: type) -> Any:
    return next(vars(base)["start_run"] for base in cls.__mro__ if is_ours(base) and "start_run" in vars(base))


def bad_result(component: object, hook: str, wanted: str, got: str) -> TypeError:
    """Build the error for a hook that returned the wrong thing."""
    return TypeError(f"{type(component).__name__}.{hook}() must return {wanted}, but returned {got}.")


def public_attributes(component: object) -> dict[str, Any]:
    """Return what users may assign to, for `any_reassigned` to compare later."""
    own = {name: value for name, value in getattr(component, "__dict__", {}).items() if name[0] != "_"}
    if isinstance(component, Component) and isinstance(wrapped := component._wrapped, Component):
        own |= {f".{name}": value for name, value in public_attributes(wrapped).items()}
    return own


def with_wrapped(component: object) -> list[Any]:
    """Return a component, followed by those that it hands its work to."""
    wrapped = component._wrapped if isinstance(component, Component) else None
    return [component, *with_wrapped(wrapped)] if isinstance(wrapped, Component) else [component]


def any_reassigned(component: object, before: dict[str, Any]) -> bool:
    """Tell whether a public attribute has been assigned since ``before`` was taken."""
    now = public_attributes(component)
    return now.keys() != before.keys() or any(value is not before[name] for name, value in now.items())


def runs_user_code(component: Component) -> bool:
    """Tell whether a component is a user's, or holds a user's function or class."""
    if not (is_ours(type(component)) and all(map(is_ours, filter(callable, component.__dict__.values())))):
        return True
    return isinstance(wrapped := getattr(component, "_wrapped", None), Component) and runs_user_code(wrapped)
