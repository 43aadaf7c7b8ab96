"""The sentences that sum up a comparison."""

from collections import Counter

from layerwise.report.comparison import Comparison
from layerwise.report.metrics import EVALUATIONS, SECONDS, format_value, name_of, range_of
from layerwise.report.statistics import confidence_interval
from layerwise.report.study import REPLICATES, Condition, FinishedRun, flattened, split_by, with_collapses

MOST_NAMED = 3
TOLERANCES = {EVALUATIONS: (1.1, 0), SECONDS: (1.5, 2)}  # a ratio, and the seconds of a worker's warm-up
PHASE_OF_RECIPE = {"rbm": "pretrain", "gaussian_rbm": "pretrain"} | {
    phase: phase for phase in ("pretrain", "finetune", "softmax", "classifier")
}


def conclude(comparison: Comparison, group: list[Condition]) -> str:
    """The group's best condition, how sure that is, and how the baselines do."""
    best, *others = comparison.ranked(group)
    metric, task = comparison.metric, comparison.study.label(best, comparison.fixed)
    if others:
        clauses = [
            f"{comparison.name(best)} is best, with {_score(best, metric)}",
            _certainty(comparison, best, others),
        ]
    else:
        clauses = [f"{with_collapses('the model' if task else 'The model', best.runs)} has {_score(best, metric)}"]
    for name, score in best.baselines(metric).items():
        ours, theirs = format_value(metric, best.mean(metric)), format_value(metric, score)
        outcome = "better" if comparison.sign * (score - best.mean(metric)) < 0 else "worse"
        clauses.append(f"{name} does {'as well' if ours == theirs else outcome} ({theirs})")
    sentences = [f"At {task}, " * bool(task) + f"{'; '.join(clauses)}."]
    if others and comparison.chosen_by(group) != metric:
        sentences.append("It was chosen on validation rows.")
    elif others:
        sentences.append("Without validation rows it was chosen on the test rows, which flatters its score.")
    if not any(run.has_evidence or run.result.collapsed for run in best.runs):
        sentences.append("No run of it is significantly better than chance.")
    return " ".join(sentences + _confounds(comparison, group))


def compare_methods(comparison: Comparison) -> list[str]:
    """How often each method won, and then a sentence for each setting."""
    groups = [group for group in comparison.groups if len(group) > 1]
    if len(groups) < 2 or not comparison.tests:
        return []
    wins = Counter(comparison.name(winner) for group in groups if (winner := comparison.winner(group)))
    tally = [f"{name} won in {count}" for name, count in wins.most_common()]
    if undecided := len(groups) - wins.total():
        tally.append(f"{undecided} had no winner")
    opening = f"Of {len(groups)} settings compared on {name_of(comparison.metric)}, {'; '.join(tally)}."
    return [opening, *(_outcome(comparison, group) for group in groups)]


def _outcome(comparison: Comparison, group: list[Condition]) -> str:
    setting, metric = comparison.study.label(group[0], comparison.fixed), comparison.metric
    ranked = comparison.ranked(group)
    best = comparison.winner(group) or ranked[0]
    name, score = comparison.name(best), format_value(metric, best.mean(metric))
    if unbeaten := comparison.unbeaten_by(best, ranked):
        return f"At {setting}, {name} leads with {score}, but is not shown to beat {_listed(comparison, unbeaten)}."
    second = next(condition for condition in ranked if condition is not best)
    return f"At {setting}, {name} won with {score}, ahead of {_listed(comparison, [second])}."


def _score(condition: Condition, metric: str) -> str:
    values, runs = condition.values(metric), condition.runs
    text = f"a {'mean ' * (len(values) > 1)}{name_of(metric)} of {format_value(metric, condition.mean(metric))}"
    if len(set(values)) > 1:
        ends = confidence_interval(values, range_of(metric))
        text += f" (95% interval {' to '.join(format_value(metric, end, like=ends[1]) for end in ends)})"
    counts = {
        noun: len(split_by([key], runs)) for key, noun in zip(REPLICATES, ("chunk", "split", "seed"), strict=True)
    }
    replicates = " and ".join(f"{count} {noun}s" for noun, count in counts.items() if count > 1) or "one seed"
    return f"{text} on {min(run.result.rows.get('test', 0) for run in runs):,} held-out rows and {replicates}"


def _certainty(comparison: Comparison, best: Condition, others: list[Condition]) -> str:
    tested = {side for test in comparison.tests if best in (sides := (test.better, test.worse)) for side in sides}
    if not tested:
        return f"a test against the next best, {_listed(comparison, others[:1])}, needs two shared seeds or chunks"
    if unbeaten := comparison.unbeaten_by(best, others):
        return (
            f"it is not shown to beat {_listed(comparison, [each for each in unbeaten if each in tested] or unbeaten)}"
        )
    return f"it significantly beats {'all others, led by ' * (len(others) > 1)}{_listed(comparison, others[:1])}"


def _listed(comparison: Comparison, conditions: list[Condition]) -> str:
    metric = comparison.metric
    names = [f"{comparison.name(each)} ({format_value(metric, each.mean(metric))})" for each in conditions]
    return " or ".join(_first_few(names))


def _first_few(names: list[str]) -> list[str]:
    return names if len(names) <= MOST_NAMED + 1 else [*names[:MOST_NAMED], f"{len(names) - MOST_NAMED} more"]


def _confounds(comparison: Comparison, group: list[Condition]) -> list[str]:
    """What differs between the conditions, beyond the keys that were swept."""
    runs = [run for condition in group for run in condition.runs]
    sentences = []
    if settings := _unswept_differences(runs, comparison.varied):
        names = [f"{key} ({', '.join(_first_few(values))})" for key, values in settings.items()]
        sentences.append(f"The conditions also differ in settings that were not swept: {'; '.join(_first_few(names))}.")
    ranges = []
    for cost, (ratio, slack) in TOLERANCES.items():
        means = [condition.mean(cost) for condition in group]
        if max(means) > ratio * min(means) + slack:
            low, high = (format_value(cost, end(means)) for end in (min, max))
            ranges.append(f"{low} to {high} {cost.replace('_', ' ')}")
    if ranges:
        sentences.append(f"Compute is unequal: a run takes {' and '.join(ranges)}.")
        if "pretrain" in comparison.varied and all(run.options.get("budget") != "equal" for run in runs):
            sentences.append("Set budget=equal to compare the methods on one budget.")
    return sentences


def _unswept_differences(runs: list[FinishedRun], swept: list[str]) -> dict[str, list[str]]:
    """The resolved settings that differ within a replicate, with their values. Chunks may resolve differently."""
    phases = set.intersection(*({stage.phase for stage in run.result.stages} for run in runs))
    unused = [f"protocol.{recipe}" for recipe, phase in PHASE_OF_RECIPE.items() if phase not in phases]
    skipped = tuple(f"{key}." for key in (*swept, *unused, "device"))
    differences = {}
    for twins in split_by(list(REPLICATES), runs):
        resolved = [dict(flattened(run.result.resolved)) for run in twins]
        for key in resolved[0]:
            values = (each[key] for each in resolved if key in each)
            texts = list(dict.fromkeys(f"{value:.3g}" if isinstance(value, float) else str(value) for value in values))
            if len(texts) > 1 and not f"{key}.".startswith(skipped):
                differences[key] = texts
    return differences
