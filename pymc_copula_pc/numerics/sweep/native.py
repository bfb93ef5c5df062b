"""Machine code for this processor, which Numba's functions call by name."""

from functools import cache
from hashlib import sha256

from llvmlite import binding, ir
from numba.core.codegen import get_host_cpu_features
from numba.core.compiler_lock import global_compiler_lock

from pymc_copula_pc.numerics.sweep import vector_math
from pymc_copula_pc.numerics.sweep.fetch import fetch
from pymc_copula_pc.numerics.sweep.instructions import Step
from pymc_copula_pc.numerics.sweep.lanes import FLOAT, WIDTH, Lanes, begin

ENTRY, FETCH = "pymc_copula_pc_sweep", "pymc_copula_pc_fetch"
VECTOR_MATH = {
    Step.EXP: vector_math.exp,
    Step.EXPM1: vector_math.expm1,
    Step.LOG: vector_math.log,
    Step.LOG1P: vector_math.log1p,
    Step.LOG1MEXP: vector_math.log1mexp,
    Step.ERFC: vector_math.erfc,
}


def name_of(step: Step, width: int) -> str:
    return f"pymc_copula_pc_{step.name.lower()}_{width}"


@cache
def _compiler() -> tuple[binding.ExecutionEngine, binding.TargetMachine]:
    """It starts with the functions that every sweep may call."""
    binding.add_symbol(FETCH, fetch.address)
    module = ir.Module()
    for step, formula in VECTOR_MATH.items():
        for kind in (ir.VectorType(FLOAT, width) for width in (1, WIDTH)):
            builder = begin(module, name_of(step, kind.count), kind, kind)
            builder.ret(formula(Lanes(builder, builder.function.args[0])).value)
    target = binding.Target.from_triple(binding.get_process_triple())
    processor = binding.get_host_cpu_name(), get_host_cpu_features()
    machine = target.create_target_machine(*processor, jit=True)
    return binding.create_mcjit_compiler(_parse(str(module), machine), machine), machine


def _parse(code: str, machine: binding.TargetMachine) -> binding.ModuleRef:
    """The code is already vectorised, and needs only its cells moved into registers."""
    module = binding.parse_assembly(code)
    module.verify()
    passes = binding.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.run(module, binding.create_pass_builder(machine, binding.PipelineTuningOptions()))
    return module


@cache
@global_compiler_lock
def install(code: str) -> str:
    """Compile a module, and give the name by which its function can now be called."""
    engine, machine = _compiler()
    name = f"{ENTRY}_{sha256(code.encode()).hexdigest()[:32]}"
    engine.add_module(_parse(code.replace(ENTRY, name), machine))
    engine.finalize_object()
    binding.add_symbol(name, engine.get_function_address(name))
    return name
