"""Putting a circuit on a device's qubits and into its gates. No gate is cancelled or merged."""

import math
from dataclasses import replace

from qiskit.circuit import Clbit, Delay, QuantumCircuit, Qubit
from qiskit.transpiler import PassManager, Target, generate_preset_pass_manager, passes
from qiskit.utils import apply_prefix

from .compiling import run_passes, translation, with_delays
from .options import InitialLayout
from .template import Body


def place(body: Body, target: Target, initial_layout: InitialLayout, *, stay: bool) -> Body:
    """The body on physical qubits, in the device's gates.

    Without ``initial_layout``, a circuit that fits the couplers stays where it is if ``stay``, or
    if it is as wide as the device. Any other goes to the qubits with the least error.
    """
    width = body.circuit.num_qubits
    if width > target.num_qubits:
        raise ValueError(
            f"The experiment needs {width} qubits, but the backend has {target.num_qubits}."
        )
    circuit = align_delays(body.circuit, target)
    stay = initial_layout is None and (stay or body.placed or width == target.num_qubits)
    if stay and _is_native(circuit, target):
        return replace(body, circuit=circuit, placed=True)
    if body.placed:
        raise ValueError(
            "The circuit is already transpiled, but not for this backend. "
            "Pass the circuit from before transpiling."
        )
    splitting = generate_preset_pass_manager(
        0, target=target, qubits_initially_zero=not body.prepared
    ).init
    if splitting is not None:  # The device has couplers, so gates are split into pairs.
        circuit = run_passes(splitting, circuit)
    if stay and _is_on_couplers(circuit, target):
        initial_layout = range(width)
    return _routed(replace(body, circuit=circuit), target, initial_layout)


def translate_in_place(circuit: QuantumCircuit, target: Target) -> QuantumCircuit:
    """A circuit that is on the device's couplers, in its gates."""
    if _is_native(circuit, target):
        return circuit
    return run_passes(_layout_and_translation(target, range(circuit.num_qubits)), circuit)


def _routed(body: Body, target: Target, initial_layout: InitialLayout) -> Body:
    trial, scratch = body.circuit.copy(), Clbit()
    trial.add_bits([scratch])
    for wire in body.measured:  # So that the choice of qubits weighs their readout errors.
        trial.measure(wire, scratch)
    routed = run_passes(_layout_and_translation(target, initial_layout), trial)
    start = end = list(range(routed.num_qubits))
    if routed.layout is not None:
        start, end = routed.layout.initial_index_layout(), routed.layout.final_index_layout()
    circuit = body.circuit.copy_empty_like()
    circuit.add_bits([Qubit() for _ in range(routed.num_qubits - circuit.num_qubits)])
    for step in routed.data:
        if scratch not in step.clbits:
            wires = [routed.find_bit(qubit).index for qubit in step.qubits]
            circuit.append(step.operation, wires, step.clbits, copy=False)
    return Body(
        circuit,
        measured=tuple(end[wire] for wire in body.measured),
        inputs=tuple(start[wire] for wire in body.inputs),
        mixed=tuple(start[wire] for wire in body.mixed),
        placed=True,
    )


def _layout_and_translation(target: Target, initial_layout: InitialLayout) -> PassManager:
    """Qiskit's default layout, routing and translation, without the stages that simplify."""
    if isinstance(initial_layout, range):
        initial_layout = list(initial_layout)
    manager = generate_preset_pass_manager(
        2,
        target=target,
        initial_layout=initial_layout,
        qubits_initially_zero=False,
        seed_transpiler=0,  # Runs of one circuit then use the same qubits, whatever their seeds.
    )
    manager.init = manager.optimization = manager.scheduling = None
    if _has_mixed_one_way_couplers(target):
        # Qiskit picks a coupler's gate only for gates that already point the coupler's way.
        manager.post_routing = translation({"u", *target.operation_names, "cx"})
        manager.post_routing.append(passes.GateDirection(target.build_coupling_map()))
    return manager


def _has_mixed_one_way_couplers(target: Target) -> bool:
    pairs = {qubits for qubits in target.qargs or () if qubits and len(qubits) == 2}
    if all((second, first) in pairs for first, second in pairs):
        return False
    return len({frozenset(target.operation_names_for_qargs(pair)) for pair in pairs}) > 1


def _is_native(circuit: QuantumCircuit, target: Target) -> bool:
    check = passes.GatesInBasis(target=target)
    check(circuit)
    return check.property_set["all_gates_in_basis"]


def _is_on_couplers(circuit: QuantumCircuit, target: Target) -> bool:
    check = passes.CheckMap(target)
    check(circuit)
    return check.property_set["is_swap_mapped"]


def align_delays(circuit: QuantumCircuit, target: Target) -> QuantumCircuit:
    """Round each delay to the nearest time at which the device can start a pulse or a readout."""
    if not target.dt:
        return circuit
    step = math.lcm(target.pulse_alignment or 1, target.acquire_alignment or 1)

    def aligned(delay: Delay) -> Delay:
        if delay.unit == "expr":  # A stretch, which the device itself resolves.
            return delay
        ticks = delay.duration
        if delay.unit != "dt":
            ticks = apply_prefix(ticks, delay.unit) / target.dt
        rounded = Delay(step * max(round(ticks / step), int(ticks > 0)), "dt")
        rounded.label = delay.label
        return rounded

    return with_delays(circuit, aligned)
