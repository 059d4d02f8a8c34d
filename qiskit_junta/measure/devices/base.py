"""What a run needs of a backend."""

from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.transpiler import Target

from ..compiling import STANDARD, place, translate
from ..limits import Limits
from ..template import Body, Settings, build_template, make_pub, read_bits

# Aer seeds a job's settings 2113 apart and their shots 1 apart, so more shots would overlap.
AER_SEED_STRIDE = 2113


class Device:
    """A backend that runs a chunk while we wait.

    Attributes:
        name: For people.
        alias: A name by which a new process can make this device again, if there is one.
        options: The Runtime options to make it with.
        target: The gates and coupling map, if circuits must be laid out on them.
        noisy: Whether to twirl and calibrate readout by default.
        simulator: Whether the device is known to be one, so that shots cost only time.
        twirls: Whether the device adds random gates of its own, which several shots share.
        queued: Whether jobs outlive this process. If so, ``submit``, ``find`` and ``fetch`` work.
    """

    name: str
    alias: str | None = None
    options: dict[str, Any] | None = None
    target: Target | None = None
    noisy = True
    simulator = True
    twirls = False
    queued = False

    def header(self) -> dict[str, Any]:
        """What a run's folder keeps of the device."""
        fields = ("alias", "options", "queued")
        return {"device": self.identity(), **{key: getattr(self, key) for key in fields}}

    def identity(self) -> str:
        """Text that differs between devices whose shots must not be mixed in one run."""
        return self.name

    def compile(self, body: Body, initial_layout: Any = None) -> QuantumCircuit:
        """The template, ready to run."""
        if self.target is not None:
            return place(build_template(body, barrier=True), body, self.target, initial_layout)
        return translate(build_template(body), STANDARD)

    def accept(self, template: QuantumCircuit) -> dict[str, Any]:
        """Check a compiled template, and return what provenance should say about running it."""
        return {"method": "sampler"}

    def compile_direct(
        self, body: Body, shots: int, initial_layout: Any = None
    ) -> QuantumCircuit | None:
        """A circuit from which ``run`` draws all snapshots after simulating once, if it can."""
        return None

    def shots_taken(self, shots: int) -> int:
        """How many shots a setting gets when this many are asked for."""
        return shots

    def service_limits(self) -> Limits | None:
        """The limits of IBM's service, if this is its device or a model of one."""
        return None

    def batch(self, template: QuantumCircuit, shots: int) -> int:
        """The most settings in one chunk, for memory, steady progress and separate seeds."""
        if shots > AER_SEED_STRIDE and self.simulator:
            return 1
        return max(1, min(2000, 2**17 // max(template.num_parameters, 1), 2**20 // shots))

    def sampler(self, template: QuantumCircuit, seed: int) -> Any:
        """A ``SamplerV2`` for one job. A seeded sampler replays one stream, so none is reused."""
        raise NotImplementedError

    def run(
        self, circuit: QuantumCircuit, settings: Settings, shots: int, rng: np.random.Generator
    ) -> np.ndarray:
        """The (settings, shots, measured) outcomes, with the twirl undone."""
        # Seeds this wide keep the runs of seeds that Aer gives to different jobs apart.
        sampler = self.sampler(circuit, int(rng.integers(2**62)))
        return read_bits(sampler.run([make_pub(circuit, settings, shots)]).result()[0], settings)
