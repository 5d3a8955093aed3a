"""How far an output stands above all other outputs of the same input."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from pymagic.core.errors import InputError, check_count
from pymagic.core.model import BaseModel
from pymagic.core.space import IMPOSSIBLE, Floats
lazy from pymagic.learn._sampling import draw


class Significance(NamedTuple):
    """Where one output stands among all outputs of the same input, each counted once."""

    score: float
    mean: float
    deviation: float
    """The exact mean and standard deviation of the scores of all outputs."""
    z: float
    """(score − mean) / deviation; 0 if all outputs score alike."""
    bound: float
    """At most this share of the outputs score as high: 1 / (1 + z²), or 1 unless z > 0."""
    rank: float
    """That share as sampled: (1 + the draws that score as high) / (1 + the draws)."""
    shuffled_z: float | None = None
    """For an alignment: the Z-score of `score` among the best scores of shuffled sequences."""


class ScoreDistribution(NamedTuple):
    """The scores of all outputs of one input."""

    best: float
    mean: float
    variance: float
    draws: Floats
    matched: bool = True
    """Whether `draws` are scored as in `mean` and `variance`. With two gap costs they are not."""


class SignificanceMixin(BaseModel):
    def significance(
        self, *inputs: Any, score: float | None = None, samples: int = 1000, seed: int = 0
    ) -> Significance:
        """Return where an output stands among all outputs of an input.

        Parameters
        ----------
        *inputs
            What the task predicts from.
        score
            The output's score under this model, such as a result's `.score`. By default, the best.
        samples
            How many outputs to draw for the estimate of the rank.

        Returns
        -------
        Significance
            The exact `z`, the `bound` on the share of outputs that score as high, and the sampled
            `rank`.
        """
        return summarise(self._score_distribution("significance", inputs, samples, seed), score)

    def _score_distribution(
        self, call: str, inputs: tuple[Any, ...], samples: int, seed: int
    ) -> ScoreDistribution:
        """Check the arguments of a user's call, and return `_all_scores`."""
        self._fitted()
        rng = np.random.default_rng(check_count("seed", seed, least=0))
        return self._all_scores(self._one_input(call, inputs), check_count("samples", samples), rng)

    def _all_scores(self, inputs: Any, samples: int, rng: np.random.Generator) -> ScoreDistribution:
        """Describe the scores of all outputs of an input. A non-linear kind overrides it."""
        space, theta = self._input_space(*inputs), self._fitted()
        mean, covariance = space.covariance_times(np.zeros(len(theta)), theta)
        draws = np.concatenate([rows @ theta for rows in draw(space, samples, rng)])
        best, variance = (space.best(theta).features @ theta)[0], (covariance @ theta)[0]
        return ScoreDistribution(float(best), float(mean[0]), float(variance), draws)


def summarise(scores: ScoreDistribution, score: float | None) -> Significance:
    """Compare a score, by default the best, with all scores. The bound is Cantelli's inequality."""
    if score is None:
        score = scores.best
    elif not (isinstance(score, Real) and np.isfinite(float(score))):
        raise InputError(f"score must be a finite number, not {score!r:.60}")
    possible = scores.draws[scores.draws > IMPOSSIBLE / 2]
    rounding = 1e-6 * max(abs(score), float(np.abs(possible).sum()) / max(len(possible), 1))
    deviation = float(np.sqrt(max(scores.variance, 0)))
    z = (score - scores.mean) / deviation if deviation > rounding else 0.0
    rank = (1 + int(np.count_nonzero(scores.draws >= score - rounding))) / (1 + len(scores.draws))
    return Significance(float(score), scores.mean, deviation, z, 1 / (1 + max(z, 0) ** 2), rank)
