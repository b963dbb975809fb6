"""Sort keys and windows, with their defaults spelled out."""

from collections.abc import Callable, Hashable

from sqlglot import exp

from gates.impact.equivalence.functions import FunctionKind, ignores_order
from gates.impact.equivalence.query_use import QueryUse, has_only
from gates.impact.equivalence.terms import Term
from gates.impact.equivalence.written import Written, called

_WINDOW_PARTS = frozenset({"this", "alias", "over", "partition_by", "order", "spec"})
_FRAME_PARTS = frozenset({"kind", "start", "start_side", "end", "end_side", "exclude"})
_DEFAULT_FRAME = ("RANGE", "UNBOUNDED", "PRECEDING", "CURRENT ROW", None, None)
_LONGEST_CHAIN = 32


class Windows:
    def __init__(self, scope: QueryUse, written: Written, translate: Callable[[exp.Expr], Term]) -> None:
        self._scope, self._written, self._translate = scope, written, translate
        self._side, self._terms, self._kinds = scope.side, scope.side.logic.terms, scope.side.logic.kinds

    def sort_key(self, node: exp.Ordered, key: Term | None = None) -> Term:
        descending, nulls_first = bool(node.args.get("desc")), bool(node.args.get("nulls_first"))
        if not has_only(node, {"this", "desc", "nulls_first"}):
            return self._terms.unknown()
        semantics, spelling = self._kinds.semantics, self._side.spelling
        # Whether sqlglot's reading of the default is right.
        certain = (semantics.nulls_descending if descending else semantics.nulls_ascending) is not None
        if not certain and "NULLS" in spelling.words:
            after = spelling.run(node)[1]
            certain = spelling.words[after - 2] == "NULLS"
            if descending and spelling.words[after - (3 if certain else 1)] != "DESC":
                return self._terms.unknown()
        return self._terms.make("sort key", key or self._translate(node.this), descending, nulls_first, certain)

    def term(self, node: exp.Window) -> Term:
        chain = [node]
        while len(chain) < _LONGEST_CHAIN and (base := self._side.bound.window(chain[-1])):
            chain.append(base)
        known = all(has_only(each, _WINDOW_PARTS) for each in chain) and not chain[-1].args.get("alias")
        partition, order, frame = (
            next((each.args[key] for each in chain if each.args.get(key)), None)
            for key in ("partition_by", "order", "spec")
        )
        known = known and (frame is None or has_only(frame, _FRAME_PARTS))
        if not known or str(node.args.get("over")).upper() != "OVER":
            return self._terms.unknown()
        call, rows = called(node.this), self._scope.rows
        bounds = self._frame(frame)
        peers_alike = ignores_order(self._side.spelling.call_name(call)) and "ROWS" not in bounds
        term = self._terms.make(
            "window",
            self._written.plain(node.this),
            frozenset(map(self._translate, partition or ())),
            tuple(map(self._translate, order.expressions if order else ())),
            bounds,
            rows.term(self._terms),
            () if peers_alike else self._scope.ties(),
        )
        term.understood &= self._side.function_kind(call) is not FunctionKind.UNKNOWN
        return term

    def _frame(self, frame: exp.Expr | None) -> tuple[Hashable, ...]:
        if frame is None:
            return _DEFAULT_FRAME if self._kinds.semantics.one_default_frame else ()
        parts = [frame.args.get(key) for key in ("kind", "start", "start_side", "end", "end_side", "exclude")]
        parts[3] = parts[3] or "CURRENT ROW"
        parts[5] = parts[5] and parts[5].name
        return tuple(self._translate(part) if isinstance(part, exp.Expr) else part and part.upper() for part in parts)
