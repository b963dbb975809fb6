"""The plane's end of one engine for one run: a sandbox, and which tables are in it."""

import logging
import threading
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple

from gates.errors import PlainError
from gates.plane.engines import host
from gates.plane.engines.interface import Bounds, Lacks, Load, Opening, Relation, Result
from gates.plane.engines.plugin import Provider
from gates.plane.failure import ErrorClass, Failure
from gates.plane.sources.native import Definition, Locale
from gates.sandbox.cancelling import Cancelled, cancelled_by
from gates.sandbox.process import Sandbox, SandboxDied, SandboxFault, SandboxTimeout

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

log = logging.getLogger(__name__)

# Address space that libraries and stacks take before any query runs.
_OVERHEAD_BYTES = 1024**3
# An engine that does not stop itself at the time limit is killed this much later.
_GRACE_SECONDS = 3
_OPEN_SECONDS = 660
_CHORE_SECONDS = 120
_QUERIES_OF_A_QUESTION = 10
# Past this, tables that the next query does not read make room.
_KEPT_BYTES = 128 * 1024**2
_KEPT_TABLES = 64


@dataclass(frozen=True)
class Input:
    # Tells apart the contents that one name may have, such as a model's before and after.
    key: Hashable
    hidden: bool
    prepare: Callable[[], Load]


@dataclass(frozen=True)
class _Present:
    key: Hashable
    hidden: bool
    size: int


class Session:
    """For one thread at a time. Whatever goes wrong is a `Failure`, and after a death it starts anew."""

    def __init__(self, provider: Provider, bounds: Bounds, setup: Path | None) -> None:
        self._provider, self._bounds, self._setup = provider, bounds, setup
        preload = host.__name__, provider.implementation.partition(":")[0]
        self._sandbox = Sandbox(preload, bounds.memory_bytes + _OVERHEAD_BYTES, forked=provider.is_forked)
        self._opened: Opening | None = None
        self._database: str | None = None
        self._unswept = False
        self._busy = threading.Lock()
        # The one used longest ago comes first.
        self._present: dict[Relation, _Present] = {}
        # The locale outlasts a run: the next one most likely wants the same, and finds its database ready.
        self._locale: Locale | None = None
        self._definitions: tuple[Definition, ...] = ()
        self._lacks = Lacks()
        self.version = ""

    def open(self, database: str | None = None) -> None:
        """Have a database ready. One that is open already stays if it is what would be made now."""
        try:
            setup = self._setup.read_text(encoding="utf-8-sig") if self._setup else ""
        except (OSError, UnicodeError):
            raise Failure(ErrorClass.ENGINE_DOWN, "Its `setup` file cannot be read.") from None
        try:
            address, variables = self._provider.address(), self._provider.variables()
            opening = Opening(self._bounds, setup, database, address, variables, self._locale)
            if opening != self._opened:
                self._opened, self._database, self._present = None, database, {}
                self.version = self._call(
                    host.open_engine, self._provider.implementation, opening, seconds=_OPEN_SECONDS
                )
                self._define()
                self._opened, self._unswept = opening, False
        except Failure as failure:
            raise Failure(ErrorClass.ENGINE_DOWN, failure.detail) from None
        except PlainError as error:
            raise Failure(ErrorClass.ENGINE_DOWN, str(error)) from None

    def adopt(self, locale: Locale | None, definitions: Sequence[Definition]) -> Lacks:
        """Have a database with a source's locale and types, and no others. They outlive a death."""

        def attempt() -> Lacks:
            self._define()
            return self._lacks

        if locale != self._locale or self._definitions or (definitions and self._present):
            self._opened = None
        self._locale, self._definitions = locale, tuple(definitions)
        return self._once_more_if_lost(attempt)

    def run(self, sql: str, search_path: Sequence[str], inputs: Mapping[Relation, Input]) -> Result:
        """No hidden table is there but those among `inputs`."""

        def attempt() -> Result:
            self._provide(inputs)
            return self._call(host.run, sql, tuple(search_path), seconds=self._bounds.seconds + _GRACE_SECONDS)

        return self._once_more_if_lost(attempt)

    def convert(self, table: Load, common_types: Mapping[str, str]) -> Result:
        return self._once_more_if_lost(lambda: self._call(host.convert, table, common_types))

    def ask(self, function: Callable[[Any, *Arguments], T], *arguments: *Arguments) -> T:
        """Call a module-level function on the engine, in its sandbox. It bounds each of its own queries."""
        seconds = _QUERIES_OF_A_QUESTION * self._bounds.seconds + _GRACE_SECONDS
        asking: Callable[[], T] = partial(host.ask, function, *arguments)
        return self._once_more_if_lost(lambda: self._call(asking, seconds=seconds))

    def empty(self) -> None:
        """Remove the database, with every row that the run put there."""
        self._definitions = ()
        with suppress(Failure), cancelled_by(None):
            if self._unswept:  # a killed sandbox leaves its database to the next one's sweep
                self.open()
            self._opened, self._present = None, {}
            self._call(host.close_engine)

    def close(self, *, server_stays: bool = False) -> None:
        """Waits for a query that another thread is running."""
        with self._busy:
            if (server_stays and self._opened) or (self._provider.is_external and (self._opened or self._unswept)):
                self.empty()
            self._sandbox.close()

    def _define(self) -> None:
        self._lacks = self._call(host.define, self._definitions) if self._locale or self._definitions else Lacks()

    def _once_more_if_lost(self, attempt: Callable[[], T]) -> T:
        """A warm engine may have died long before this query came."""
        with self._busy:
            try:
                return self._while_open(attempt)
            except Failure as failure:
                if failure.error_class is not ErrorClass.ENGINE_LOST:
                    raise
            return self._while_open(attempt)

    def _while_open(self, attempt: Callable[[], T]) -> T:
        if self._opened is None:
            self.open(self._database)
        address = self._opened.address if self._opened else ""
        try:
            return attempt()
        except Failure as failure:
            if failure.error_class in (ErrorClass.ENGINE_LOST, ErrorClass.ENGINE_FAULT):
                self._opened, self._unswept = None, True
            elif failure.error_class is ErrorClass.TIME_LIMIT and self._provider.restart(address):
                self._opened, self._unswept = None, False
            raise

    def _provide(self, inputs: Mapping[Relation, Input]) -> None:
        if unwanted := self._unwanted(inputs):
            try:
                self._call(host.drop, tuple(unwanted))
            except Failure:
                raise Failure(ErrorClass.ENGINE_LOST) from None  # what it holds is no longer known
            self._present = {relation: each for relation, each in self._present.items() if relation not in unwanted}
        for relation, wanted in inputs.items():
            if (present := self._present.pop(relation, None)) is None:
                table = wanted.prepare()
                self._call(host.load, table)
                present = _Present(wanted.key, wanted.hidden, table.rows.get_total_buffer_size())
            self._present[relation] = present

    def _unwanted(self, inputs: Mapping[Relation, Input]) -> Collection[Relation]:
        unwanted = set()
        size, count = sum(each.size for each in self._present.values()), len(self._present)
        for relation, each in self._present.items():
            crowded = size > _KEPT_BYTES or count > _KEPT_TABLES
            if inputs[relation].key != each.key if relation in inputs else each.hidden or crowded:
                unwanted.add(relation)
                size, count = size - each.size, count - 1
        return unwanted

    def _call(self, function: Callable[[*Arguments], T], *arguments: *Arguments, seconds: float = _CHORE_SECONDS) -> T:
        try:
            return self._sandbox.call(function, *arguments, seconds=seconds)
        except Cancelled as cancelled:
            if cancelled.in_a_call:
                self._opened, self._unswept = None, True
            raise
        except SandboxTimeout:
            error_class = ErrorClass.TIME_LIMIT
        except SandboxDied:
            error_class = ErrorClass.ENGINE_LOST
        except SandboxFault as fault:
            log.warning("An engine's sandbox raised %s", fault)
            error_class = ErrorClass.MEMORY_LIMIT if "Memory" in fault.error_class else ErrorClass.ENGINE_FAULT
        self._opened, self._unswept = None, True
        raise Failure(error_class)
