"""Qiskit's ``StatevectorSampler``, and any other ``SamplerV2``."""

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.primitives import BaseSamplerV2, SamplerPubResult, StatevectorSampler
from qiskit.providers import BackendV2

from ..template import Body, Pub, Settings, make_pub, read_bits
from .base import Device
from .providers import quota_of

_PROBE_SETTINGS = 64


class StatevectorDevice(Device):
    name = "StatevectorSampler"
    noisy = False
    exact_start = True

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


class ForeignDevice(Device):
    """A sampler whose seed we cannot set. Two tiny jobs first check that it can be trusted."""

    simulator = False
    probe_circuits = 2 * _PROBE_SETTINGS

    def __init__(self, sampler: BaseSamplerV2) -> None:
        self._sampler, self._checked = sampler, False
        self.name = type(sampler).__name__
        backend = getattr(sampler, "backend", None)
        backend = backend() if callable(backend) else backend
        if isinstance(backend, BackendV2):
            self.name, self.quota = backend.name, quota_of(backend)
            self.target = backend.target if backend.target.num_qubits else None

    def sampler(self, template: QuantumCircuit, seed: int) -> BaseSamplerV2:
        if not self._checked:
            pub = probe_pub(self, 2)
            check_probes(self, *(self._sampler.run([pub]).result()[0] for _ in range(2)))
            self._checked = True
        return self._sampler


def probe_pub(device: Device, shots: int) -> Pub:
    """Coin tosses, to be run twice and given to ``check_probes``."""
    coins = _coins(device)
    _, width = coins.bases.shape
    body = Body(QuantumCircuit(width), tuple(range(width)))
    shots = max(shots, device.quota.least_shots)
    return make_pub(device.compile(device.place(body)), coins, shots)


def _coins(device: Device) -> Settings:
    """X on two qubits in 0, if the device has two: fair coins, tossed in equal settings."""
    width = 2 if device.target is None else min(device.target.num_qubits, 2)
    in_x = np.zeros((_PROBE_SETTINGS, width), np.uint8)
    return Settings(in_x[:, :0], in_x, np.zeros_like(in_x))


def check_probes(device: Device, first: SamplerPubResult, second: SamplerPubResult) -> None:
    """Refuse a sampler that loses bits or reuses its seed. A sound one fails with odds of 2^-60."""
    a, b = (read_bits(result, _coins(device)) for result in (first, second))
    if not (a | b).any(axis=(0, 1)).all():
        raise ValueError(
            "A fair coin always came back as 0. Either the sampler reuses its seed, or it misreads "
            "its backend's shots, as Qiskit's BackendSamplerV2 does with binary text or counts. "
            "Pass the backend itself as backend."
        )
    # Aer's seeds s and s + 1 can give the same shots, shifted by one.
    repeats = [(a[1:], a[:-1]), (a, b), (a[:, 1:], b[:, :-1]), (a[:, :-1], b[:, 1:])]
    if any(x.size and np.array_equal(x, y) for x, y in repeats):
        raise ValueError(
            "The sampler gave the same coin tosses twice, so it reuses its seed and its shots are "
            "not independent. Remove its seed or, for a StatevectorSampler, use a numpy Generator."
        )
