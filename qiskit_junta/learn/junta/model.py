"""A learned junta as users get it: with its summary and its file."""

from typing import Self

from ...common.display import Rows, Summarised
from ...io.results import Fields, Saved
from ...paulis.kinds import Kind
from . import stored, wording
from .junta_fit import JuntaFit


class JuntaModel(JuntaFit, Summarised, Saved):
    """The fields that states, distributions and channels share.

    A model is *dense*, with a value for every Pauli on its support, or *sparse*, with a list of
    terms. For a sparse one, ``values`` and the other tables are made when first asked for.

    Attributes:
        error_bound: The distance to the truth on the whole register, in ``metric``, at confidence
            ``1 - delta``. It assumes a k-junta, so it is ``None`` without k, if the data show more
            than k qubits, if the search was cut short, or if k is too large for a dense table.
            A channel also has one, in any of these cases but the second, if that is below the
            error of guessing 0. With ``min_effect`` it is on the support's marginal only.
        marginal_bound: The distance to the true marginal on the support. It assumes nothing.
        typical_error: The distance to expect on the support: an estimate, not a bound. A channel's
            also counts inputs that are too weak to be named. ``None`` if the plan leaves out a
            basis on the support, and in a result that was saved without one.
        prediction_bound: For a channel with one output, the most often that the likelier bit of
            ``predict`` is wrong, over uniformly random bitstrings, at confidence ``1 - delta``. It
            is from held-out shots, and needs no promise. ``None`` if it would be 1/2 or more, for
            the paper's methods, and for other models.
        unexplained: Significant terms that leave the support, the strongest evidence first.
        small_terms: Significant terms that are confidently below ``min_effect``.
        left_out: Qubits with evidence for which there was no room in k.
        relevance: For each column, its best z-score over its threshold. Above 1 is significant.
        k: As given.
        method: As given.
    """

    def highlights(self) -> dict[str, object]:
        """Plain values for other programs."""
        return {
            "summary": wording.headline(self),
            "support": self.support,
            "error_bound": self.error_bound,
            "marginal_bound": self.marginal_bound,
            "typical_error": self.typical_error,
            "metric": self.metric,
            "left_out": self.left_out,
            "unexplained": self.unexplained[:100].to_sparse_list(),
        }

    def summary(self) -> tuple[str, Rows]:
        """The headline and the rows that ``repr`` and Jupyter show."""
        return wording.headline(self), wording.rows(self, self._details())

    def _details(self) -> Rows:
        return []

    def to_stored(self) -> Fields:
        return stored.write_junta(self)

    @classmethod
    def _kind_in(cls, fields: Fields) -> Kind:
        raise NotImplementedError

    @classmethod
    def from_stored(cls, fields: Fields) -> Self:
        return cls(**stored.read_junta(fields, cls._kind_in(fields)))
