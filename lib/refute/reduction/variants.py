"""A model and all that its simplifications can make of it.

Every simplification is built into one model behind a flag, so the family is compiled once. A
member is also written out plainly, for export and to see which parameters it still has.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial

from refute.model import (
    Formula,
    Model,
    edited,
    products,
    rewrite,
    symbols,
    tidy,
    unused_prefix,
    with_values,
)
from refute.problem import Problem, named_by
from refute.reduction.candidates import Simplification

Member = tuple[int, ...]  # the numbers of the simplifications made


class Family:
    def __init__(self, full: Problem, candidates: Sequence[Simplification]) -> None:
        self.full, self.candidates = full, candidates
        prefix = unused_prefix(full.model, "simplified_")
        self._flags = [f"{prefix}{number}" for number in range(len(candidates))]
        change = partial(self._changed, range(len(candidates)), self._behind_flag)
        document = edited(full.model, change, dict.fromkeys(self._flags, 0.0))
        self._flagged = Model.from_document(document)

    def problem(self, member: Member) -> Problem:
        """The member as it is fitted. Parameters that it has lost simply have no effect."""
        on = {flag: float(number in member) for number, flag in enumerate(self._flags)}
        return self.full.with_same_rows(model=self._flagged, fixed={**self.full.fixed, **on})

    def plain_problem(self, member: Member) -> Problem:
        """The member without flags, and without the reactions and parameters that it drops."""
        model = self._plain(member)
        kept = self._still_counting(member, model)
        return self.full.with_same_rows(
            model=model,
            parameters=tuple(p for p in self.full.parameters if p.name in kept),
            fixed={name: value for name, value in self.full.fixed.items() if name in model.initial},
        )

    def as_fitted(self, plain: Model, fitted: Mapping[str, float]) -> Model:
        """The plain member with fitted and fixed values written in."""
        values = {**self.full.fixed, **{p.symbol: fitted[p.name] for p in self.full.parameters}}
        return with_values(plain, {n: value for n, value in values.items() if n in plain.initial})

    def _plain(self, member: Member) -> Model:
        def change(name: str, formula: Formula) -> Formula:
            changed = self._changed(sorted(member), lambda _, new, old: new, name, formula)
            return formula if changed == formula else tidy(changed)

        document = edited(self.full.model, change, {})
        model = Model.from_document(document)
        named = {symbol for formula in self._formulas(model) for symbol in symbols(formula)}
        before = {name for formula in self.full.model.formulas() for name in symbols(formula)}
        target = document.getModel()
        for name in model.reactions.keys() - named:
            if model.reactions[name].rate == 0:
                target.removeReaction(name)
        for name in (model.constants.keys() & before) - named:
            target.removeParameter(name)
        return Model.from_document(document)

    def _still_counting(self, member: Member, plain: Model) -> list[str]:
        roots: list[Formula] = [*plain.species, *plain.compartments, *plain.rate_rules]
        roots += [*plain.reactions, *plain.rate_rules.values(), *self._named_by_data]
        for event in plain.events:
            roots += [event.trigger, *event.timing, *dict(event.assignments).values()]
        used = plain.reached_from(roots)
        places = [product for formula in self._formulas(plain) for product in products(formula)]
        kept = {
            p.name: [p.symbol in product for product in places]
            for p in self.full.parameters
            if p.symbol in used
        }
        # V / K is one parameter, if neither appears without the other.
        for name in (self.candidates[number].constant for number in member):
            if name in kept and list(kept.values()).count(kept[name]) > 1:
                del kept[name]
        return list(kept)

    def _behind_flag(self, number: int, new: Formula, old: Formula) -> Formula:
        return ("piecewise", new, ("gt", self._flags[number], 0.5), old)

    def _changed(
        self,
        numbers: Sequence[int],
        choose: Callable[[int, Formula, Formula], Formula],
        name: str,
        formula: Formula,
    ) -> Formula:
        """The formula that defines `name`. Where simplifications clash, the last one holds."""

        def replace_part(part: Formula, current: Formula) -> Formula:
            for number in numbers:
                if part in (parts := self.candidates[number].parts):
                    current = choose(number, parts[part], current)
            return current

        formula = rewrite(formula, replace_part)
        for number in numbers:
            if name in (laws := self.candidates[number].laws):
                formula = choose(number, rewrite(laws[name], replace_part), formula)
        return formula

    def _formulas(self, model: Model) -> list[Formula]:
        return [*model.formulas(), *self._named_by_data]

    @cached_property
    def _named_by_data(self) -> list[str]:
        """What is observed, what conditions set or refer to, and the conversion factors."""
        rows = self.full.measurements
        names = {*rows["output"], *rows["noise"]}
        names |= {species.conversion for species in self.full.model.species.values()}
        names |= named_by(self.full.conditions)
        return sorted(name for name in names if name and isinstance(name, str))
