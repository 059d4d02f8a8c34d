"""What a run needs of a backend."""

from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.primitives import BaseSamplerV2
from qiskit.transpiler import Target

from ...common.errors import Option, OptionError
from ...simulate import Declined, Task
from ...simulate.circuits import STANDARD
from ..compiling import translate
from ..limits import Limits
from ..options import InitialLayout
from ..placing import place, translate_in_place
from ..schedule import Chunk
from ..template import Body, Settings, build_template, make_pub, read_bits

if TYPE_CHECKING:
    from qiskit_ibm_runtime import QiskitRuntimeService

# What a chunk runs: a template, once a setting, or a task that is simulated once for all of them.
Program: TypeAlias = QuantumCircuit | Task

UNLIMITED = 2**62
# Aer seeds a job's settings 2113 apart and their shots 1 apart, so more shots would overlap.
AER_SEED_STRIDE = 2113
# A job that we wait for takes a few seconds and little memory.
_BATCH_SETTINGS, _BATCH_ANGLES, _BATCH_SHOTS = 2000, 2**17, 2**20


class Sent(NamedTuple):
    """One setting as the service receives it: twirled ``copies`` of a circuit, and all shots."""

    circuit: QuantumCircuit
    copies: int
    shots: int


class Quota(NamedTuple):
    """What a provider takes in one job: circuits, shots of each, and shots in all."""

    circuits: int = UNLIMITED
    least_shots: int = 1
    most_shots: int = UNLIMITED
    total_shots: int = UNLIMITED

    def settings_per_job(self, shots: int) -> int:
        if not self.least_shots <= shots <= self.most_shots:
            nearest = min(max(shots, self.least_shots), self.most_shots)
            raise OptionError(
                f"The device takes at {'least' if shots < nearest else 'most'} {nearest:,} shots "
                f"a circuit, not {shots:,}. Pass ",
                Option("shots_per_setting", nearest),
                ".",
            )
        return min(self.circuits, self.total_shots // shots)


class Device:
    """A backend that runs a chunk while we wait.

    Attributes:
        name: For people.
        alias: A name by which a new process can make this device again, if there is one.
        options: The Runtime options to make it with.
        opened_with: The other arguments of ``service.backend``, such as the instance.
        service: The account to which its jobs belong.
        target: The gates and coupling map, if circuits must be laid out on them.
        quota: The limits on a job that another provider than IBM states.
        chooses_qubits: Whether a narrow circuit goes to the best qubits even if it fits as written.
        noisy: Whether to twirl and calibrate readout by default.
        exact_start: Whether qubits are known to start in 0 without error, as in a simulation.
        simulator: Whether the device is known to be one, so that shots cost only time.
        from_ibm: Whether it is an IBM device or a model of one, and so has a cost.
        mock: Whether it returns random bits.
        probe_circuits: How many circuits of two shots it runs first, to check the sampler.
        twirls: Whether the device adds random gates of its own, which several shots share.
        queued: Whether jobs outlive this process, and go through ``submit`` instead of ``run``.
    """

    name: str
    alias: str | None = None
    options: dict[str, Any] | None = None
    opened_with: dict[str, Any] = {}  # noqa: RUF012
    service: "QiskitRuntimeService | None" = None
    target: Target | None = None
    quota = Quota()
    chooses_qubits = True
    noisy = True
    exact_start = False
    simulator = True
    from_ibm = False
    mock = False
    probe_circuits = 0
    twirls = False
    queued = False

    def header(self) -> dict[str, Any]:
        """What must agree for a call to be a repeat of the one that made a folder."""
        return {
            "device": self.identity(),
            "alias": self.alias,
            "options": self.options,
            "queued": self.queued,
        }

    def identity(self) -> str:
        """Text that differs between devices whose shots must not be mixed in one run."""
        return self.name

    def for_calibration(self) -> "Device":
        """The device that runs calibration chunks."""
        return self

    def check(self, body: Body) -> None:
        """Refuse a user's circuit that the device's options would change."""

    def place(self, body: Body, initial_layout: InitialLayout = None) -> Body:
        """The body on physical qubits and in native gates, if the device has any."""
        if self.target is None:
            return body
        return place(body, self.target, initial_layout, stay=not self.chooses_qubits)

    def compile(self, body: Body) -> QuantumCircuit:
        """The template of a placed body, ready to run."""
        if self.target is not None:
            return translate_in_place(build_template(body, barriers=True), self.target)
        return translate(build_template(body), STANDARD)

    def as_simulated(self, template: QuantumCircuit) -> QuantumCircuit:
        """What a model of a device simulates, to show what the device would do with a template."""
        return template

    def direct_task(self, body: Body, shots: int) -> Task:
        """A task from which ``run`` draws all snapshots of a placed body, after simulating once.

        Raises:
            Declined: If there is none. A device that never samples directly gives no reason.
        """
        raise Declined("")

    def accept(self, program: Program) -> dict[str, Any]:
        """Check a program, and return what provenance should say about running it."""
        return {"method": "sampler"}

    def announce(
        self, template: QuantumCircuit, first: Settings, run: Chunk, reason: Declined | None
    ) -> None:
        """Before one circuit a setting is run, refuse what cannot finish or say what is slow.

        ``first`` is the run's first setting, and ``reason`` says why it is not sampled directly.
        """

    def as_sent(self, template: QuantumCircuit, shots: int) -> Sent:
        """What the device's own options make of a setting. Refuses what it would refuse later."""
        return Sent(template, 1, shots)

    def job_limits(self, limits: Limits) -> Limits:
        """The user's limits, completed by the device's."""
        return limits

    def batch(self, template: QuantumCircuit, shots: int) -> int:
        """The most settings in one chunk, for memory, steady progress and separate seeds."""
        if shots > AER_SEED_STRIDE and self.simulator:
            return 1
        by_angles = _BATCH_ANGLES // max(template.num_parameters, 1)
        return max(1, min(_BATCH_SETTINGS, by_angles, _BATCH_SHOTS // shots))

    def sampler(self, template: QuantumCircuit, seed: int) -> BaseSamplerV2:
        """A sampler for one job. A seeded sampler replays one stream, so none is reused."""
        raise NotImplementedError

    def run(
        self, program: Program, settings: Settings, shots: int, rng: np.random.Generator
    ) -> np.ndarray:
        """The (settings, shots, measured) outcomes, with the twirl undone."""
        # Seeds this wide keep the runs of seeds that Aer gives to different jobs apart.
        sampler = self.sampler(program, int(rng.integers(UNLIMITED)))
        return read_bits(sampler.run([make_pub(program, settings, shots)]).result()[0], settings)


def circuit_of(program: Program) -> QuantumCircuit:
    return program.circuit if isinstance(program, Task) else program
