"""An expression as a term: names, constants, and the operators that every engine reads alike."""

from collections.abc import Callable
from typing import Any

from sqlglot import exp

from gates.impact.equivalence import choices, constants
from gates.impact.equivalence.query_use import QueryUse, Relation, has_only
from gates.impact.equivalence.spelling import ARITHMETIC, COMPARISONS
from gates.impact.equivalence.synonyms import as_text, concatenation
from gates.impact.equivalence.terms import NotUnderstood, Term
from gates.impact.equivalence.windows import Windows
from gates.impact.equivalence.written import Written
from gates.sql.binder.bound import Field, Guess, Member, Merged, Output, Referent, Word
from gates.sql.names import unparenthesized

_OPPOSITE = {"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_MAY_MAKE_A_ROW = (exp.Column, exp.Tuple, exp.Struct, exp.Array, exp.Anonymous, exp.Cast, exp.Dot, exp.Bracket)
_NEVER_A_ROW = (*ARITHMETIC, exp.Neg)


class Expressions:
    def __init__(self, scope: QueryUse) -> None:
        self.scope = scope
        self._bound, self._logic, self._spelling = scope.side.bound, scope.side.logic, scope.side.spelling
        self._terms, self._kinds = self._logic.terms, self._logic.kinds
        self.written = Written(scope, self.term)
        self.windows = Windows(scope, self.written, self.term)

    def term(self, node: exp.Expr) -> Term:
        if self._spelling.is_plain_call(node):
            # Whatever sqlglot made of it, even parentheses or its own argument.
            if isinstance(node, exp.Column | exp.Literal):
                return self._terms.unknown()
            rule = None
        elif isinstance(node, exp.Paren):
            return self.term(node.this)
        elif (referent := self._bound.referent(node)) is not None and not isinstance(referent, Word):
            return self.referent(referent)
        else:
            rule = self._rule_for(node)
        term = (rule(self, node) if rule else None) or self.written.term(node)
        if isinstance(node, exp.Try):  # it catches the errors of what is written inside it, and of no column
            inside = (each.key for each in node.walk() if not isinstance(each, exp.Identifier | exp.Paren))
            term = self._terms.make("try", term, tuple(inside))
        if term.kind in ("truth", "number", "string", "null"):
            return term
        return self._kinds.note(term, self._bound.type_of(node), self._may_be_a_row(node))

    def holds(self, clause: exp.Expr | None) -> Term:
        """A diagram of the rows that a condition keeps."""
        return self._logic.where_true(self.term(clause)) if clause else self._logic.diagrams.yes

    def output(self, output: Output) -> Term:
        owner = next((level for level in self.scope.levels() if output in level.query.outputs), None)
        if owner is not self.scope:
            raise NotUnderstood("it uses an alias of an outer query")
        if output not in owner.outputs:
            if output.expression is not None:
                owner.outputs[output] = self.term(output.expression)
            elif output.referent is not None:
                owner.outputs[output] = self.referent(output.referent)
            else:
                raise NotUnderstood("an output's origin is not known")
        return owner.outputs[output]

    def referent(self, referent: Referent) -> Term:
        if isinstance(referent, Field):
            return self.scope.field_term(referent)
        if isinstance(referent, Output):
            term = self.output(referent)
            # An engine may evaluate an alias again.
            return term if term.stable else self._terms.make("alias", term)
        if isinstance(referent, Merged):
            return self._merged(referent)
        if isinstance(referent, Guess):
            term = self._terms.make("one of", referent.name, *map(self.referent, referent.candidates))
            term.understood = False
        elif isinstance(referent, Member) and referent.type:
            term = self._terms.make("member", self.referent(referent.of), referent.path)
        else:
            # A whole row has names and an order, and a key of JSON has a case.
            term = self._terms.unknown()
        return self._kinds.note(term, referent.type, maybe_row=True)

    def _rule_for(self, node: exp.Expr) -> "Rule | None":
        if type(node) in _STRUCTURES or self.scope.literal or self.scope.side.literal:
            return _STRUCTURES.get(type(node))
        agreed = isinstance(node, exp.Connector | exp.Not | exp.Case) or self._spelling.is_agreed(node)
        return _REWRITES.get(type(node)) if agreed else None

    def _merged(self, merged: Merged) -> Term:
        sides = left, right = self.referent(merged.left), self.referent(merged.right)
        same_type = merged.left.type == merged.right.type and merged.type is not None and merged.type.name
        if not same_type and not all(map(self._kinds.is_whole, sides)):
            return self._kinds.note(self._terms.make("merged", merged.side, left, right), merged.type, maybe_row=True)
        if merged.side == "FULL":
            return self._kinds.note(choices.coalesce(self._logic, sides), merged.type)
        return right if merged.side == "RIGHT" else left

    def _may_be_a_row(self, node: exp.Expr) -> bool:
        if self._bound.type_of(node) or isinstance(node, _NEVER_A_ROW):
            return False
        if isinstance(node, (*_MAY_MAKE_A_ROW, exp.Query)):
            return True
        return any(map(self._may_be_a_row, node.iter_expressions()))

    def _subquery(self, node: exp.Expr) -> Relation:
        query = self._bound.query_of(node)
        if query is None:
            raise NotUnderstood("a subquery is of an unknown kind")
        return self.scope.side.relation(self.scope.side, query, self.scope.frame.inner(), self.scope)

    def _query(self, node: exp.Query) -> Term:
        relation, query = self._subquery(node), self._bound.query_of(node)
        if query is None or query.open:
            return self._terms.unknown()
        # ARRAY(SELECT …) keeps only its own ORDER BY, and may make a struct of the names.
        bare = isinstance(node, exp.UNWRAPPED_QUERIES)
        shape = (relation.rows.labels, bool(node.args.get("order"))) if bare else ()
        columns = tuple(as_text(self._logic, column) for column in relation.columns)
        return self._terms.make("subquery", relation.rows.term(self._terms), columns, shape)

    def _exists(self, node: exp.Exists) -> Term | None:
        if not isinstance(node.this, exp.Query) or not has_only(node, {"this"}):
            return None
        return self._logic.fact("exists", self._subquery(node.this).rows.term(self._terms))

    def _literal(self, node: exp.Literal) -> Term | None:
        index = self._spelling.index(node)
        return None if index is None else self.written.constant(index)

    def _connective(self, node: exp.Connector) -> Term:
        operands, pending = [], [node.expression, node.this]
        while pending:
            operand = pending.pop()
            if type(operand) is type(node) and not self._spelling.is_plain_call(operand):
                pending += (operand.expression, operand.this)
            else:
                operands.append(self.term(operand))
        return (self._logic.conjunction if isinstance(node, exp.And) else self._logic.disjunction)(operands)

    def _comparison(self, node: exp.Binary) -> Term | None:
        sign, right = COMPARISONS[type(node)], node.expression
        if _is_row(node.this) or _is_row(right):
            return None
        if isinstance(right, exp.Any | exp.All):
            if not isinstance(right.this, exp.Query):
                return self._any_of_array(node.this, right) if sign == "=" else None
            if isinstance(right, exp.Any):
                return self._quantified(sign, node.this, right.this)
            # In all three values of logic, `x < ALL` is `NOT x >= ANY`; that takes a total order.
            if sign in ("=", "<>") or self._kinds.semantics.all_negates_any:
                return self._logic.negation(self._quantified(_OPPOSITE[sign], node.this, right.this))
        if any(map(self._is_quantifier, (node.this, right))):
            return None
        return self._logic.comparison(sign, self.term(node.this), self.term(right))

    def _any_of_array(self, subject: exp.Expr, quantifier: exp.Expr) -> Term | None:
        array = unparenthesized(quantifier.this)
        if not (
            isinstance(quantifier, exp.Any) and isinstance(array, exp.Array) and self._kinds.semantics.any_of_array
        ):
            return None
        tested, options = self.term(subject), [self.term(option) for option in array.expressions]
        # In an array a quoted literal is text, whatever the array meets.
        kinds = self._kinds.among([tested, *options])
        plain = options and (kinds == {"exact"} or kinds == {"text", "string"})
        return self._logic.in_list(tested, options) if plain else None

    def _is_quantifier(self, node: exp.Expr) -> bool:
        named = isinstance(node, exp.Anonymous) and node.name.lower() in ("any", "all", "some")
        return named or isinstance(node, exp.Any | exp.All)

    def _quantified(self, sign: str, subject: exp.Expr, node: exp.Expr) -> Term:
        relation = self._subquery(node)
        if len(relation.columns) != 1:
            return self._terms.unknown()
        column = as_text(self._logic, relation.columns[0])
        return self._logic.atom("any", sign, self.term(subject), relation.rows.term(self._terms), column)

    def _in(self, node: exp.In) -> Term | None:
        query = node.args.get("query")
        if _is_row(node.this) or any(map(_is_row, node.expressions)):
            return None
        if query and has_only(node, {"this", "query"}):
            # Engines disagree on whether `IN ((SELECT …))` is a list of one value.
            return None if isinstance(query.this, exp.Subquery) else self._quantified("=", node.this, query)
        if not node.expressions or not has_only(node, {"this", "expressions"}):
            return None
        return self._logic.in_list(self.term(node.this), [self.term(option) for option in node.expressions])

    def _between(self, node: exp.Between) -> Term | None:
        operands = [node.args[key] for key in ("this", "low", "high")]
        if not has_only(node, {"this", "low", "high"}) or any(map(_is_row, operands)):
            return None
        return self._logic.between(*map(self.term, operands))

    def _is(self, node: exp.Is) -> Term | None:
        tested, negated = node.expression, bool(node.args.get("negate"))
        if isinstance(tested, exp.Null):
            return self._logic.is_null(self.term(node.this), negated)
        if not isinstance(tested, exp.Boolean):
            return None
        holds = self._logic.two_valued(self._logic.table(self.term(node.this))[0 if tested.this else 1])
        return self._logic.negation(holds) if negated else holds

    def _distinct(self, node: exp.Binary) -> Term | None:
        if _is_row(node.this) or _is_row(node.expression):
            return None
        same = self._logic.not_distinct(self.term(node.this), self.term(node.expression))
        return same if isinstance(node, exp.NullSafeEQ) else self._logic.negation(same)

    def _like(self, node: exp.Binary) -> Term | None:
        if self._is_quantifier(node.expression):
            return None
        operands = self.term(node.this), self.term(node.expression)
        matches = self._logic.atom(node.key, *operands, null_with=operands)
        return self._logic.negation(matches) if node.args.get("negate") else matches

    def _arithmetic(self, node: exp.Binary) -> Term:
        left, right = self._operand(node.this), self._operand(node.expression)
        return constants.arithmetic(self._terms, ARITHMETIC[type(node)], left, right, self._kinds.dialect)

    def _operand(self, node: exp.Expr) -> Term:
        """A number that is written in place may have a narrower type than the same one from a column or a sum."""
        term, written = self.term(node), unparenthesized(node)
        digits = written.this if isinstance(written, exp.Neg) else written
        if self._kinds.semantics.folds_constants or not (isinstance(digits, exp.Literal) and digits.is_number):
            return term
        # The tree has no trace of a plus sign.
        index = self._spelling.index(digits)
        has_plus = not index or self._spelling.words[index - 1] == "+"
        return self._kinds.like(self._terms.make("in place", term, has_plus), term)

    def _concatenation(self, node: exp.DPipe) -> Term:
        return concatenation(self._logic, self.term(node.this), self.term(node.expression))

    def _case(self, node: exp.Case) -> Term | None:
        logic = self._logic
        tests = [self.term(branch.this) for branch in node.args["ifs"]]
        if node.this is not None:
            subject = self.term(node.this)
            rows = any(_is_row(each) for each in (node.this, *(branch.this for branch in node.args["ifs"])))
            if rows or not subject.stable or subject.kind == "string":
                return None
            if not (self._kinds.semantics.pairwise_case or self._kinds.compare_one_by_one(subject, tests)):
                return None
            tests = [logic.comparison("=", subject, test) for test in tests]
        values = [self.term(branch.args["true"]) for branch in node.args["ifs"]]
        arms = list(zip(map(logic.where_true, tests), values, strict=True))
        default = node.args.get("default")
        return choices.case(logic, arms, self.term(default) if default else None)


def _is_row(node: exp.Expr) -> bool:
    """A row constructor compares by rules of its own, even inside one engine."""
    node = unparenthesized(node)
    return isinstance(node, exp.Tuple | exp.Struct) or (isinstance(node, exp.Anonymous) and node.name.lower() == "row")


# A rule that gives None leaves the construct as it is written.
Rule = Callable[[Expressions, Any], Term | None]
_STRUCTURES: dict[type, Rule] = {
    **dict.fromkeys((exp.Subquery, exp.Select, exp.Union, exp.Intersect, exp.Except), Expressions._query),
    exp.Exists: Expressions._exists,
    exp.Literal: Expressions._literal,
    exp.Null: lambda self, _: self._logic.null,
    exp.Boolean: lambda self, node: self._logic.true if node.this else self._logic.false,
    exp.Window: lambda self, node: self.windows.term(node),
    exp.Ordered: lambda self, node: self.windows.sort_key(node),
}
_REWRITES: dict[type, Rule] = {
    **dict.fromkeys(COMPARISONS, Expressions._comparison),
    **dict.fromkeys(ARITHMETIC, Expressions._arithmetic),
    **dict.fromkeys((exp.And, exp.Or), Expressions._connective),
    **dict.fromkeys((exp.NullSafeEQ, exp.NullSafeNEQ), Expressions._distinct),
    **dict.fromkeys((exp.Like, exp.ILike), Expressions._like),
    exp.Not: lambda self, node: self._logic.negation(self.term(node.this)),
    exp.Neg: lambda self, node: constants.negative(
        self._terms, self.term(node.this), self._kinds.semantics.exact_literals
    ),
    exp.DPipe: Expressions._concatenation,
    exp.In: Expressions._in,
    exp.Between: Expressions._between,
    exp.Is: Expressions._is,
    exp.Case: Expressions._case,
}
