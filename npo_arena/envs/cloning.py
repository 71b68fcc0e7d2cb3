"""A deep copy that is quick on what games are made of: lists, dicts, tuples and plain objects."""

import copy
import copyreg
from functools import lru_cache
from types import FunctionType, NoneType
from typing import Any

_IMMUTABLE = frozenset({str, int, float, bool, bytes, NoneType, FunctionType})
_HOOKS = ("__new__", "__deepcopy__", "__reduce_ex__", "__reduce__", "__getstate__", "__setstate__", "__getattr__")


def copy_deeply(value: Any, memo: dict[int, Any]) -> Any:
    """As `copy.deepcopy`, to which it hands all else. The two share the memo, so shared references stay shared."""
    kind: Any = type(value)
    if kind in _IMMUTABLE:
        return value
    if (key := id(value)) in memo:
        return memo[key]
    if kind is list and _IMMUTABLE.issuperset(map(type, value)):
        other = memo[key] = value.copy()
    elif kind is list:
        other = memo[key] = []
        other.extend([copy_deeply(item, memo) for item in value])
    elif kind is dict:
        other = memo[key] = {}
        for name, item in value.items():
            own = item if type(item) in _IMMUTABLE else copy_deeply(item, memo)
            other[name if type(name) in _IMMUTABLE else copy_deeply(name, memo)] = own
    elif kind is tuple and _IMMUTABLE.issuperset(map(type, value)):
        other = value
    elif _is_plain(kind):
        other = memo[key] = object.__new__(kind)
        vars(other).update(copy_deeply(vars(value), memo))
    else:
        other = copy.deepcopy(value, memo)
    return other


class _Plain:
    """A class whose instances hold nothing outside their `__dict__`."""


@lru_cache(maxsize=1024)
def _is_plain(kind: type) -> bool:
    """Whether an instance is only its `__dict__`, and its class has no say in how it is copied."""
    return (
        (kind.__basicsize__, kind.__dictoffset__) == (_Plain.__basicsize__, _Plain.__dictoffset__)
        and all(getattr(kind, hook, None) is getattr(_Plain, hook, None) for hook in _HOOKS)
        and kind not in copyreg.dispatch_table
    )
