"""The driver on an emulated Cortex-M or RV32 core, inside this process."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from edgeres.core.arrays import Array
from edgeres.core.errors import ExportError, MissingToolError
from edgeres_export.targets import instruction_count
from edgeres_export.targets.build import Build, Image
from edgeres_export.targets.chips import CHIPS
from edgeres_export.targets.toolchains import TIME_LIMIT

_LINKED = {"DRIVER_AT": 0x1000, "MODEL_AT": 0x10000, "RAM_AT": 0x2000_0000}
_MAPPED = {"PORTS_AT": 0x4000_0000, "JOB_AT": 0x6000_0000, "REPLY_AT": 0x7000_0000}
_STACK_AT, _STACK_BYTES = 0x3000_0000, 2**19
_REGION_BYTES = 2**27  # holds the largest model; pages that stay untouched cost nothing
_PAINT = b"\xc5"
_RISCV = "RISCV32"


class UnicornBoard:
    """See `Board`."""

    unit = "instructions"
    job_limit = 2**16

    def __init__(self, build: Build, defines: Sequence[str]) -> None:
        chip = CHIPS[build.target.name]
        self._core, self.chip = str(chip.unicorn_core), f"an emulated {chip.title}"
        addresses = [f"-D{name}={address:#x}u" for name, address in _MAPPED.items()]
        build.compile("model.c")
        build.compile("driver.c", "-DBOARD=<unicorn.h>", "-I.", *addresses, *defines)
        if "freestanding.o" in build.target.libraries:
            build.compile("freestanding.c")
        layout = [f"-Wl,--defsym={name}={address:#x}" for name, address in _LINKED.items()]
        layout += ["-Wl,-n", "-Wl,-T,unicorn.ld"]
        self._build, self._layout = build, layout
        self._image = build.link("driver.elf", "-nostartfiles", "-Wl,-e,main", *layout, "driver.o")

    def footprint(self, calls: Sequence[str]) -> Image:
        return self._build.link_alone(calls, *self._layout)

    def run(self, job: bytes, counted: bool) -> bytes:
        try:
            return self._emulate(job, instruction_count.hook_soonest if counted else None)
        except instruction_count.TooManyBlocksError:
            return self._emulate(job, instruction_count.hook_compiled)

    def _emulate(self, job: bytes, hook: Callable[[Any, Array, int, int], None] | None) -> bytes:
        unicorn = _import_unicorn()
        core, stack_pointer = _make_core(self._core)
        core.mem_map(
            _LINKED["DRIVER_AT"], _REGION_BYTES, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC
        )
        data = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE
        for address in (_LINKED["RAM_AT"], _MAPPED["JOB_AT"], _MAPPED["REPLY_AT"]):
            core.mem_map(address, _REGION_BYTES, data)
        core.mem_map(_STACK_AT, _STACK_BYTES, data)
        given = ((_MAPPED["JOB_AT"], job), (_STACK_AT, _PAINT * _STACK_BYTES))
        for address, content in (*self._image.segments, *given):
            core.mem_write(address, content)
        core.reg_write(stack_pointer, _STACK_AT + _STACK_BYTES)

        first, end = _LINKED["MODEL_AT"], _LINKED["MODEL_AT"] + self._image.flash
        code = bytes(core.mem_read(first, end - first))
        tally = instruction_count.new_tally(code, first, thumb=self._core != _RISCV)
        ports = _Ports(stack_pointer, tally)
        core.mmio_map(_MAPPED["PORTS_AT"], 0x1000, ports.read, None, ports.write, None)
        if hook:
            hook(core, tally, first, end - 1)
        # Unicorn's own time limit can end a run early.
        (limit := threading.Timer(TIME_LIMIT, core.emu_stop)).start()
        try:
            core.emu_start(self._image.entry, 0)
        except unicorn.UcError as error:
            raise ExportError(f"the header crashed on {self.chip}: {error}") from None
        finally:
            limit.cancel()
        if ports.reply is None:
            raise ExportError(f"the header had not finished on {self.chip} after {TIME_LIMIT} s")
        return ports.reply


class _Ports:
    """The two registers of `unicorn.h`: one counts instructions, one measures and ends the job."""

    def __init__(self, stack_pointer: int, tally: Array) -> None:
        self.reply: bytes | None = None
        self._stack_pointer, self._tally = stack_pointer, tally

    def write(self, core: Any, offset: int, size: int, value: int, _: None) -> None:
        self._tally[0] = 0
        if offset:
            self.reply = bytes(core.mem_read(_MAPPED["REPLY_AT"], value))
            core.emu_stop()

    def read(self, core: Any, offset: int, size: int, _: None) -> int:
        if not offset:
            return int(self._tally[0])
        below = core.reg_read(self._stack_pointer) - _STACK_AT
        return len(core.mem_read(_STACK_AT, below).lstrip(_PAINT))


def _import_unicorn() -> Any:
    try:
        import unicorn
    except ImportError:
        raise MissingToolError(
            "the Unicorn emulator was not found; install it with: pip install unicorn"
        ) from None
    return unicorn


def _make_core(model: str) -> tuple[Any, int]:
    """The core, and the number of its stack pointer."""
    unicorn = _import_unicorn()
    arm_const, riscv_const = unicorn.arm_const, unicorn.riscv_const
    if model == _RISCV:
        core = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
        return core, riscv_const.UC_RISCV_REG_SP
    # Not UC_MODE_MCLASS: it overrides the model, and an M0 would then accept an M4's instructions.
    core = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
    core.ctl_set_cpu_model(getattr(arm_const, f"UC_CPU_ARM_{model}"))
    return core, arm_const.UC_ARM_REG_SP
