"""What the compiler needs to know of the processor."""

import functools
from typing import NamedTuple


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str
    vector_bytes: int
    registers: int


@functools.cache
def host() -> Target:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, features = llvm.get_process_triple(), llvm.get_host_cpu_features()
    if features.get("avx512vl"):
        vector_bytes, registers = 64, 32
    elif triple.startswith("x86"):
        vector_bytes, registers = 32 if features.get("avx2") else 16, 16
    else:
        vector_bytes, registers = 16, 32  # Arm's NEON
    return Target(triple, llvm.get_host_cpu_name(), features.flatten(), vector_bytes, registers)
