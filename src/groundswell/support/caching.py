"""Numba's cache of compiled code, made so that no fault in it stops the work."""

from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache


class DispensableCache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:
            # Unpickling a damaged file can raise anything. An empty index lets the new code be saved.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        # The disk may be full, or the index damaged and read-only.
        with suppress(Exception):
            super().save_overload(signature, result)
