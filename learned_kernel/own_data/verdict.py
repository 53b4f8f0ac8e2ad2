"""How good the answering model was, and what to beware of, in words that need no statistics."""

import shlex
from typing import Any, NamedTuple

import numpy as np

from .._support.html import number
from .answers import shown
from .doubts import Doubt
from .files.totals import KEPT
from .models import YOURS, Models
from .quick import Trial
from .scores import Record
from .split import quoted

FEW_HELD_OUT = 50
FEW_OF_A_CLASS = 10
LISTED_CLASSES = 6
TILT = 0.05  # of a class's chances, below which a real tilt does not matter


class Caution(NamedTuple):
    text: str  # goes wherever an answer goes
    advice: str = ""  # only on the first page


def how_good(models: Models) -> list[str]:
    problem = models.problem
    name = models.answering
    record = models.records[name]
    target = problem.data.y_train.name
    best_of = f"the best of {len(models.fitted)} kinds of model that were tried, called “{name}”"
    source = models.title(name) if name == YOURS else best_of
    said = [
        f"The answers on “{target}” come from {source}. It learned from "
        f"{len(problem.data.y_train):,} past cases.",
        f"Tested on {len(record.truth):,} others, it {_did(record)}.",
    ]
    if problem.classify and len(models.classes) > 2:
        said.insert(1, _the_outcomes(models.classes))
    if problem.classify:
        commonest = shown(models.classes[record.guess[0].argmax()])
        said.append(f"Always guessing “{commonest}” {_did(record, guessing=True)}.")
        said += _how_it_sorts(record, models.classes)
    else:
        middle = number(record.median)
        said.append(f"Always guessing the middle value, {middle}, {_did(record, guessing=True)}.")
        if record.has_skill and record.plain_score() >= record.plain_score(guessing=True):
            said.append(
                "So the model gains nothing by this measure, though it does tell higher outcomes "
                "from lower ones."
            )
    best = models.records[models.best]
    sign = 1 if problem.classify else -1
    if sign * best.plain_score() > sign * record.plain_score() and _did(best) != _did(record):
        said.append(f"For comparison, {models.in_words(models.best)} {_did(best)}.")
    return said


def _the_outcomes(classes: np.ndarray) -> str:
    """A stray one, such as "pending", may stand for no outcome at all."""
    names = quoted([shown(name) for name in classes[:LISTED_CLASSES]])
    among = ", among them" if len(classes) > LISTED_CLASSES else ":"
    return f"They had {len(classes)} outcomes{among} {names}."


def _did(record: Record, guessing: bool = False) -> str:
    score = _figure(record.plain_score(guessing), record.classify)
    return f"was right in {score} of cases" if record.classify else f"missed by {score} on average"


def _figure(score: float, is_share: bool) -> str:
    if is_share:
        return f"{score:.{1 if 0.99 < score < 1 else 0}%}"
    return number(float(f"{score:.3g}"))


def _how_it_sorts(record: Record, classes: np.ndarray) -> list[str]:
    """Where one outcome is rare, a useful model may be right no more often than a guess."""
    can_sort = len(classes) == 2 and record.ranks_classes and record.has_skill
    if not can_sort or len(record.truth) < FEW_HELD_OUT:
        return []
    rare = record.guess[0].argmin()
    truth = record.truth[np.argsort(-record.output[:, rare], kind="stable"), rare]
    return [
        f"Of the fifth that the model thought likeliest to be “{shown(classes[rare])}”, "
        f"{truth[: len(truth) // 5].mean():.0%} were, against {truth.mean():.0%} of them all."
    ]


def relies_on(models: Models) -> str:
    columns = models.reliance.columns
    if not columns:
        return "The model's answers do not change with any column."
    return f"The model relies most on {quoted(columns)}."


def rests_on(models: Models) -> dict[str, Any]:
    """What the first page always says: both assumptions, and what the other way would cost."""
    problem = models.problem
    reliance = models.reliance
    first = reliance.columns[:1]
    columns = [("with every column", reliance.with_all)] if first else []
    columns += [(f"without “{name}”", reliance.without_first) for name in first]
    splits = [way for doubt in problem.doubts for way in _both_ways(doubt)]
    has_pairs = all(trial.auc is not None for _, trial in columns + splits)
    heads = [
        "right answers" if problem.classify else "average miss",
        *["pairs told apart"] * has_pairs,
    ]

    def line(name: str, trial: Trial) -> list[str]:
        score = _figure(1 - trial.error if trial.classify else trial.error, trial.classify)
        return [name, score, *[_figure(trial.auc or 0, True)] * has_pairs]

    return {
        "relies_on": relies_on(models),
        "drop": _option("DROP", first[0]) if first else None,
        "unread": quoted(problem.unread) if problem.unread else None,
        "how_split": problem.how_split,
        "heads": heads,
        "by_columns": [line(*way) for way in columns],
        "by_splits": list(dict.fromkeys(tuple(line(*way)) for way in splits)),
        "by_chance": problem.doubts and not any(doubt.differs for doubt in problem.doubts),
        "pair": list(map(shown, models.classes)) if has_pairs and columns + splits else None,
    }


def _both_ways(doubt: Doubt) -> list[tuple[str, Trial]]:
    name = doubt.column
    if doubt.role == "group":
        return [(f"on a familiar “{name}”", doubt.mixed), (f"on a new “{name}”", doubt.apart)]
    return [("on cases of any date", doubt.mixed), (f"on the latest by “{name}”", doubt.apart)]


def cautions(models: Models) -> list[Caution]:
    problem = models.problem
    said = []
    if models.has_no_skill:
        said.append(
            Caution(
                "This model did not beat guessing by more than luck could, so do not rely on its "
                "answers."
            )
        )
    if names := models.reliance.give_away:
        said.append(
            Caution(
                f"The outcome can nearly be read from {quoted(names)}. If that is only known "
                "afterwards, the answers for new cases will not hold."
            )
        )
    said += [_on_doubt(d, models) for d in problem.doubts if d.differs and d.is_guess]
    said += _on_chances(models)
    advice = "If it is a total, delete it, as it distorts every figure."
    said += [Caution(note, advice) for note in problem.notes if note.endswith(KEPT)]
    if (count := len(np.unique(problem.groups))) < FEW_HELD_OUT:
        unit = ("group" if problem.roles.groups else "case") + "s" * (count > 1)
        said.append(Caution(f"With only {count} {unit} to test on, all the figures are rough."))
    elif problem.classify:
        said += _on_rare_outcomes(models)
    return said


def _on_rare_outcomes(models: Models) -> list[Caution]:
    """However many cases are tested, skill shows only in those that did not end as usual."""
    counts = models.records[models.answering].truth.sum(axis=0)
    unusual = int(counts.sum() - counts.max())
    if unusual >= FEW_OF_A_CLASS:
        return []
    usual = shown(models.classes[counts.argmax()])
    return [
        Caution(
            f"All but {unusual} of the tested cases were “{usual}”, so the test says little of "
            "how good the model is."
        )
    ]


def _on_doubt(doubt: Doubt, models: Models) -> Caution:
    """The scores depend on a guess, so say which way they were made."""
    name = doubt.column
    roles = models.problem.roles
    if doubt.role == "group" and name in roles.groups:
        return Caution(
            f"Cases with the same “{name}” end alike, so the model was made and tested for a new "
            f"“{name}”.",
            "If it is a category whose values come again, as postcodes do, make the report again "
            "with GROUP=none.",
        )
    if doubt.role == "group":
        return Caution(
            f"The model does worse on a case with a new “{name}” than its scores show.",
            f"To test on new ones, make the report again with {_option('GROUP', name)}.",
        )
    if name == roles.time:
        return Caution(
            f"“{name}” was taken to say when a case arose, as the latest cases are harder to "
            "predict.",
            "If it does not, make the report again with TIME=none.",
        )
    return Caution(
        f"If “{name}” says when a case arose, the model will do worse on later cases than its "
        "scores show.",
        f"To test on the latest, make the report again with {_option('TIME', name)}.",
    )


def _option(option: str, column: str) -> str:
    """As it must be typed after `make report`."""
    return f"{option}={shlex.quote(column)}"


def _on_chances(models: Models) -> list[Caution]:
    """Class weights, for one, tilt every probability."""
    record = models.records[models.answering]
    if not record.classify or not record.has_probabilities:
        return []
    excess = record.output - record.truth
    worst = excess.mean(axis=0).argmax()
    if excess[:, worst].mean() < TILT or not record.is_above_zero(excess[:, worst]):
        return []
    return [
        Caution(
            f"This model's chances of “{shown(models.classes[worst])}” run high: they averaged "
            f"{record.output[:, worst].mean():.0%} in the test, where "
            f"{record.truth[:, worst].mean():.0%} of the cases ended so."
        )
    ]
