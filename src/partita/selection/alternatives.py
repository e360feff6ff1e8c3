"""The other answers worth a look. Each labels the rows only when it is first read."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from partita.blocks.blas import single_threaded_blas
from partita.search.problem import Problem
from partita.selection.choice import Choice, Counts, Outline
from partita.selection.criteria import criterion_named
from partita.selection.plan import partitioned

if TYPE_CHECKING:
    from partita.selection.result import Result

Answer = TypeVar("Answer", bound="Result")
_RUNNERS_UP = 3


@dataclass(frozen=True)
class Offer:
    """What it takes to repeat the call, or to make its alternatives. It can be pickled."""

    #: The problem that was solved, with its criterion by name.
    arguments: dict[str, Any]
    counts: Counts
    may_have_gaps: bool
    #: Best first. Without an outline, the problem is solved again for that k.
    outlines: Mapping[int, Outline | None]

    @classmethod
    def of(cls, whole: Problem, counts: Counts, may_have_gaps: bool, choice: Choice) -> "Offer":
        ks = [*dict.fromkeys([*choice.alternatives, *(each.k for each in choice.candidates)])]
        if counts.open_ended or len(counts.ks) == 1:
            ks = [k for k in ks if k != choice.k][:_RUNNERS_UP]
        else:
            ks = [choice.k, *ks, *(k for k in counts.ks if k * whole.min_size <= whole.rows.n)]
        ks = [k for k in ks if k == choice.k or k * whole.sizes.most >= whole.rows.n]
        arguments = vars(whole) | {"criterion": whole.criterion.name}
        return cls(arguments, counts, may_have_gaps, {k: choice.alternatives.get(k) for k in ks})

    def problem(self) -> Problem:
        criterion = criterion_named(self.arguments["criterion"])
        return replace(Problem(**self.arguments), criterion=criterion)


class Alternatives(Mapping[int, Answer], Generic[Answer]):
    def __init__(self, result: Answer) -> None:
        self._result, self._made = result, {result.k: result}
        self._outlines = result.offer.outlines if result.offer else {}

    def __iter__(self) -> Iterator[int]:
        return iter(self._outlines)

    def __len__(self) -> int:
        return len(self._outlines)

    def __contains__(self, k: object) -> bool:
        return k in self._outlines

    def __getitem__(self, k: int) -> Answer:
        outline = self._outlines[k]
        if k not in self._made:
            with single_threaded_blas():
                self._made[k] = self._answer(k, outline)
        return self._made[k]

    def __repr__(self) -> str:
        return f"Alternatives(k={list(self)})"

    def _answer(self, k: int, outline: Outline | None) -> Answer:
        result, offer = self._result, self._result.offer
        assert offer
        whole, counts = offer.problem(), Counts((k,), False)
        if outline:
            from partita.selection.auto.rule import carried_over

            known = replace(whole.criterion, choose=lambda some, _: carried_over(outline, some))
            whole = replace(whole, criterion=known)
        choice, headcount = partitioned(whole, counts, offer.may_have_gaps)
        candidates = tuple(each for each in result.candidates if each.k == k)
        choice = replace(choice, candidates=candidates, one_population=result.one_population)
        own = replace(offer, counts=counts, outlines={})
        given = result.clustered_rows(), result.weights
        return type(result).of(*given, choice, headcount, result.settings | {"k": k}, own)
