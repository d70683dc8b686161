"""Saying from what to what."""

from collections.abc import Mapping


def shown(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return "none" if value in (None, "") else str(value)


def changes_between(before: Mapping[str, object], after: Mapping[str, object]) -> str:
    """Such as "timeout from 30 to 60; user from none to ann". Empty if nothing differs."""
    pairs = {name: (shown(before.get(name)), shown(after.get(name))) for name in {**before, **after}}
    return "; ".join(f"{name} from {old} to {new}" for name, (old, new) in pairs.items() if old != new)
