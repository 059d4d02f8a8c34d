"""Qiskit's own samplers, other providers' backends, and any other ``SamplerV2``."""

import dataclasses

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.primitives import BackendSamplerV2, BaseSamplerV2, SamplerPubResult, StatevectorSampler
from qiskit.providers import BackendV2
from qiskit.providers.basic_provider import BasicSimulator
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import Target
from qiskit_aer import AerSimulator

from ..template import Body, Pub, Settings, make_pub, read_bits
from .base import UNLIMITED, Device

# X on a qubit in 0: a fair coin, tossed in 64 equal settings.
PROBE = Settings(np.zeros((64, 0), np.uint8), *np.zeros((2, 64, 1), np.uint8))


class StatevectorDevice(Device):
    name = "StatevectorSampler"
    noisy = False

    def sampler(self, template: QuantumCircuit, seed: int) -> StatevectorSampler:
        # An integer seed would be used afresh for every setting.
        return StatevectorSampler(seed=np.random.default_rng(seed))

    def compile(self, body: Body) -> QuantumCircuit:
        template = super().compile(body)
        # After a reset that does anything, all shots of a setting follow one unseeded trajectory.
        fresh = set(template.qubits)
        for step in template.data:
            if step.name != "reset":
                fresh -= set(step.qubits)
            elif step.qubits[0] not in fresh:
                raise ValueError("StatevectorSampler cannot sample a reset. Leave backend unset.")
        return template


class BackendDevice(Device):
    """A ``BackendV2`` from any provider, through ``BackendSamplerV2``."""

    def __init__(self, sampler: BackendSamplerV2) -> None:
        self.backend, self._options = sampler.backend, dataclasses.asdict(sampler.options)
        self.name, self.target = self.backend.name, _target(self.backend)
        self.simulator = isinstance(self.backend, AerSimulator | BasicSimulator | GenericBackendV2)
        self.chooses_qubits = not isinstance(self.backend, AerSimulator)
        self.noisy = not isinstance(self.backend, BasicSimulator)

    def batch(self, template: QuantumCircuit, shots: int) -> int:
        # The sampler would split a longer list into jobs that share a seed.
        return min(super().batch(template, shots), self.backend.max_circuits or UNLIMITED)

    def sampler(self, template: QuantumCircuit, seed: int) -> BackendSamplerV2:
        seeded = self.simulator or hasattr(self.backend.options, "seed_simulator")
        options = {**self._options, "seed_simulator": seed if seeded else None}
        return BackendSamplerV2(backend=self.backend, options=options)


class ForeignDevice(Device):
    """A sampler whose seed we cannot set. Two tiny jobs first check that it replays nothing."""

    simulator = False

    def __init__(self, sampler: BaseSamplerV2) -> None:
        self._sampler, self._checked = sampler, False
        self.name = type(sampler).__name__
        backend = getattr(sampler, "backend", None)
        backend = backend() if callable(backend) else backend
        if isinstance(backend, BackendV2):
            self.name, self.target = backend.name, _target(backend)

    def sampler(self, template: QuantumCircuit, seed: int) -> BaseSamplerV2:
        if not self._checked:
            pub = probe_pub(self, 2)
            check_probes(*(self._sampler.run([pub]).result()[0] for _ in range(2)))
            self._checked = True
        return self._sampler


def _target(backend: BackendV2) -> Target | None:
    return backend.target if backend.target.num_qubits else None


def probe_pub(device: Device, shots: int) -> Pub:
    """Coin tosses, to be run twice and given to ``check_probes``."""
    return make_pub(device.compile(device.place(Body(QuantumCircuit(1), (0,)))), PROBE, shots)


def check_probes(first: SamplerPubResult, second: SamplerPubResult) -> None:
    """Refuse a sampler that reuses random numbers. A sound one fails with odds near 2^-60."""
    a, b = (read_bits(result, PROBE) for result in (first, second))
    # Aer's seeds s and s + 1 can give the same shots, shifted by one.
    repeats = [(a[1:], a[:-1]), (a, b), (a[:, 1:], b[:, :-1]), (a[:, :-1], b[:, 1:])]
    if any(x.size and np.array_equal(x, y) for x, y in repeats):
        raise ValueError(
            "The sampler gave the same coin tosses twice, so it reuses its seed and its shots are "
            "not independent. Remove its seed or, for a StatevectorSampler, use a numpy Generator."
        )
