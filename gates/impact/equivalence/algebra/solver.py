"""Questions about conditions. What is known is a sequence of diagrams that all hold."""

from collections.abc import Callable, Mapping, Sequence

from gates.impact.equivalence.algebra.substitution import Substitution, Uses
from gates.impact.equivalence.algebra.theory import is_possible, points
from gates.impact.equivalence.algebra.values import Values
from gates.impact.equivalence.terms import Term

Known = Sequence[Term]


class Solver:
    def __init__(self, values: Values) -> None:
        self.values, self.terms, self.diagrams = values, values.terms, values.diagrams
        self.uses = Uses(values)
        self._forced: dict[Term, dict[Term, bool]] = {self.diagrams.yes: {}, self.diagrams.no: {}}
        self._answers: dict[tuple[Term, ...], bool] = {}

    def substitution(self, mapping: Mapping[Term, Term]) -> Substitution:
        return Substitution(self.values, self.uses, mapping)

    def implies(self, known: Known, claim: Term) -> bool:
        return claim in known or not self.may_hold(known, self.diagrams.negation(claim))

    def may_hold(self, known: Known, claim: Term) -> bool:
        """False only if it surely cannot."""
        if claim is self.diagrams.no:
            return False
        related = self._related(known, claim)
        if related not in self._answers:
            # Joined, the first two often cancel out with no search.
            self._answers[related] = self._search((self.diagrams.all(*related[:2]), *related[2:]), {})
        return self._answers[related]

    def _related(self, known: Known, claim: Term) -> tuple[Term, ...]:
        """The claim and what bears on it, nearest first."""
        found, rest = [claim], dict.fromkeys(known)
        for diagram in found:
            near = [each for each in rest if not self._subjects(each).isdisjoint(self._subjects(diagram))]
            found += near
            for each in near:
                del rest[each]
        return tuple(found)

    def _subjects(self, diagram: Term) -> frozenset[Term]:
        used = self.uses(diagram)
        return used.union(each.args[1] for each in used if each.args[1])

    def _search(self, diagrams: tuple[Term, ...], literals: dict[Term, bool]) -> bool:
        """Looks for a way through each diagram in turn that the theory allows."""
        yes, no = self.diagrams.yes, self.diagrams.no
        literals = dict(literals)
        for place, diagram in enumerate(diagrams):
            node = diagram
            while node is not yes:
                if node is no:
                    return False
                self.terms.spend()
                atom, high, low = node.args
                if atom not in literals and no not in (high, low):
                    rest = (node, *diagrams[place + 1 :])
                    # Values that are there, and that differ, are the likeliest to be possible.
                    order = (high is yes, high is not yes)
                    possible = is_possible(self.values, literals)
                    return possible and any(self._search(rest, literals | {atom: each}) for each in order)
                node = high if literals.setdefault(atom, low is no) else low
        return is_possible(self.values, literals)

    def forced(self, diagram: Term) -> dict[Term, bool]:
        """The atoms that have one value wherever it holds."""
        if diagram not in self._forced:
            self.terms.spend()
            atom, high, low = diagram.args
            if self.diagrams.no in (high, low):
                holds = low is self.diagrams.no
                found = self.forced(high if holds else low) | {atom: holds}
            else:
                others = self.forced(low)
                found = {each: holds for each, holds in self.forced(high).items() if others.get(each) == holds}
            self._forced[diagram] = found
        return self._forced[diagram]

    def equals(self, diagram: Term, term: Term) -> list[Term]:
        """The other terms of its domain that are equal to `term`, and so not NULL, wherever the diagram holds."""
        domain = self.values.types.domain(term)
        pairs = [atom.args for atom, holds in self.forced(diagram).items() if holds and atom.kind == "equal"]
        pairs = [pair for pair in pairs if (found := points(self.values, *pair)) and found[0][0] == domain]
        equal = [self.values.core(term)]
        for each in equal:
            equal += [pair[pair[0] is each] for pair in pairs if each in pair and pair[pair[0] is each] not in equal]
        return equal[1:]

    def about(self, diagram: Term, kept: Callable[[Term], bool]) -> Term:
        """What it says of the atoms that are kept, whatever the others are."""
        done: dict[Term, Term] = {}

        def of(node: Term) -> Term:
            if node.args and node not in done:
                atom, high, low = node.args[0], of(node.args[1]), of(node.args[2])
                test = self.diagrams.variable(atom.kind, *atom.args)
                done[node] = self.diagrams.choice(test, high, low) if kept(atom) else self.diagrams.any(high, low)
            return done.get(node, node)

        return of(diagram)

    def given(self, diagram: Term, known: Term) -> Term:
        """A diagram that agrees with this one wherever `known` holds, and does not test that again."""
        diagrams = self.diagrams
        done: dict[tuple[Term, Term], Term] = {}

        def of(node: Term, care: Term) -> Term:
            if not node.args or not care.args:
                return node
            if (node, care) not in done:
                self.terms.spend()
                atom = node.args[0]
                high, low = care.args[1:] if care.args[0] is atom else (care, care)
                if care.args[0].serial < atom.serial:
                    result = of(node, diagrams.any(*care.args[1:]))
                elif diagrams.no in (high, low):
                    result = of(node.args[1], high) if low is diagrams.no else of(node.args[2], low)
                else:
                    test = diagrams.variable(atom.kind, *atom.args)
                    result = diagrams.choice(test, of(node.args[1], high), of(node.args[2], low))
                done[node, care] = result
            return done[node, care]

        return of(diagram, known)
