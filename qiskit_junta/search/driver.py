"""The search: terms of rising weight, tested against a background, within a limit on the work."""

from dataclasses import dataclass
from typing import Protocol, TypeVar

Result_co = TypeVar("Result_co", covariant=True)


@dataclass
class WorkBudget:
    """The operations that a search may still spend.

    Attributes:
        main: For tests that the answer depends on.
        spare: For further checks.
    """

    main: float
    spare: float

    def spend(self, work: float, *, main: bool, spare: bool) -> bool:
        """Take the work from the first of the accounts allowed that can pay for it, if any."""
        if main and work <= self.main:
            self.main -= work
        elif spare and work <= self.spare:
            self.spare -= work
        else:
            return False
        return True


class Background(Protocol[Result_co]):
    """What most columns are taken to be like, and the tests that show where they are not."""

    @property
    def max_weight(self) -> int:
        """The highest weight worth testing, given what has been found."""

    def test(self, weight: int, budget: WorkBudget) -> bool:
        """Run the tests of this weight that remain. True starts the search again at weight 1."""

    def covers(self, weight: int) -> bool:
        """Whether this weight was searched, so that the next one is worth trying."""

    def findings(self) -> Result_co:
        """The frozen result."""


def search(background: Background[Result_co], budget: WorkBudget) -> Result_co:
    """Test by rising weight, which is by rising cost, as far as the budget goes."""
    weight = 1
    while weight <= background.max_weight:
        if background.test(weight, budget):
            weight = 1
        elif background.covers(weight):
            weight += 1
        else:
            break
    return background.findings()
