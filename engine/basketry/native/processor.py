"""The processor that kernels are compiled for, what it is good at, and numba's switches."""

import functools
import os

import llvmlite.binding as llvm

# What the generic processors have. x86-64-v3 gets no `pext`, which is slow on some of its kind.
LEVELS = {"x86-64-v3": ("avx2",), "x86-64-v4": ("avx2", "bmi2", "avx512f")}


@functools.cache
def processor() -> tuple[str, str]:
    """The name and features of the processor to compile for; numba's overrides apply."""
    if name := os.environ.get("NUMBA_CPU_NAME"):
        return name, os.environ.get("NUMBA_CPU_FEATURES", "")
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def has_feature(feature: str) -> bool:
    name, features = processor()
    implied = f"-{feature}" not in features.split(",") and feature in LEVELS.get(name, ())
    return implied or f"+{feature}" in features.split(",")


def target_machine() -> llvm.TargetMachine:
    """A code generator whose output can be linked anywhere in a process's memory."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    name, features = processor()
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(name, features, opt=3, reloc=relocation, jit=True)


def _is_set(switch: str) -> bool:
    return os.environ.get(switch, "0") not in ("", "0")


def bounds_checked() -> bool:
    """Whether kernels check every index."""
    return _is_set("NUMBA_BOUNDSCHECK")


PLAIN_PYTHON = _is_set("NUMBA_DISABLE_JIT")
HAS_MASKS = has_feature("avx512f")
IS_NEON = llvm.get_process_triple().startswith(("aarch64", "arm64"))
# AMD processors before Zen 3 run `pext` in microcode, slower than the shifts that replace it.
FAST_PEXT = has_feature("bmi2") and processor()[0] not in ("bdver4", "znver1", "znver2")
