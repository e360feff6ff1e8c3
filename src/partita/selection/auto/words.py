"""Says why a partition was chosen."""

from partita.models.model import Model
from partita.selection.auto.decision import Decision
from partita.selection.auto.refine import Draft

_MOST_NAMED = 6
_NO_BETTER = (
    "No partition beats a single population by more than chance, skew or a bend would give."
)
_MUCH_THE_SAME, _REAL, _FALSE = 0.8, 0.75, 0.4


def described(draft: Draft) -> str:
    proposal = draft.proposal
    whole = "a single population" if proposal.k == 1 else proposal.described
    return whole + f", and {draft.added} more split off" * (draft.added > 0)


def explanation(draft: Draft, decision: Decision) -> str:
    proposal, added = draft.proposal, draft.added
    split = f" An empty gap parts {added} further group{'s' * (added > 1)} from the rest."
    if proposal.k == 1 and added:
        return f"Most rows form one group.{split}"
    if proposal.k == 1:
        return f"There are no clusters: the rows form one group. {_why_one(decision)}"
    if not (added or decision.has_clusters):
        slices = f"These are {proposal.k} slices of one population, made as {proposal.described}."
        return f"{slices} {_NO_BETTER}"
    matches, real = decision.support(proposal)
    alike, touching = int((matches >= _MUCH_THE_SAME).sum()), int((real < _FALSE).sum())
    if real.min() > _REAL:
        borders = "few rows lie between them"
    elif 2 * touching < proposal.k:
        borders = "few rows lie along most of the borders between them"
    else:
        borders = "the clusters run into each other"
    others = f"{alike or 'None'} of the {len(matches)} other methods that were tried"
    found = f"It found {proposal.k} {proposal.description} (on {proposal.scene.view.description})."
    return f"{found} {others} gave much the same groups, and {borders}.{split * (added > 0)}"


def columns_at_work(model: Model) -> str:
    names = model.schema.names or [f"column {at}" for at in range(model.schema.width)]
    carrying = [names[at] for at in model.sources()]
    used = set(carrying)
    if not (rest := [name for name in names if name not in used]):
        return "Every column carries the clusters."
    verb = "describe" + "s" * (len(rest) == 1)
    return f"The clusters are carried by {_listed(carrying)}; {_listed(rest)} only {verb} them."


def _listed(names: list[str]) -> str:
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _why_one(decision: Decision) -> str:
    if decision.counts.most == 1 and not decision.counts.open_ended:
        return "One was asked for."
    if decision.leading_k == 1:
        return "There are too few rows for more."
    return _NO_BETTER
