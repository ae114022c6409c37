"""Long lists go out a page at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Page:
    offset: int = 0
    limit: int | None = None

    def cut(self, rows: Sequence[T]) -> Sequence[T]:
        return rows[self.offset : None if self.limit is None else self.offset + self.limit]

    def of(self, key: str, rows: Sequence[T], encode: Callable[[T], Any]) -> dict[str, Any]:
        return {"total": len(rows), "offset": self.offset, key: [encode(row) for row in self.cut(rows)]}


WHOLE = Page()
