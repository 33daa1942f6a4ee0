"""The driver on an emulated Cortex-M or RV32 core, inside this process."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from edgeres.core.errors import ExportError, MissingToolError
from edgeres_export.boards.building import Build
from edgeres_export.boards.tools import TIME_LIMIT

_LINKED = {"DRIVER_AT": 0x1000, "MODEL_AT": 0x10000, "RAM_AT": 0x2000_0000}
_MAPPED = {"PORTS_AT": 0x4000_0000, "JOB_AT": 0x6000_0000, "REPLY_AT": 0x7000_0000}
_STACK_AT, _STACK_BYTES = 0x3000_0000, 2**19
_REGION_BYTES = 2**27  # holds the largest model; pages that stay untouched cost nothing
_PAINT = b"\xc5"
_CHIPS = {"cortex-m0": "Cortex-M0", "cortex-m4": "Cortex-M4F", "rv32": "RV32IMC"}


class UnicornBoard:
    """See `Board`."""

    unit = "instructions"
    job_limit = 2**16

    def __init__(self, build: Build, defines: Sequence[str]) -> None:
        self._target = build.target.name
        self.chip = f"an emulated {_CHIPS[self._target]}"
        addresses = [f"-D{name}={address:#x}u" for name, address in _MAPPED.items()]
        build.compile("model.c")
        build.compile("driver.c", "-DBOARD=<unicorn.h>", "-I.", *addresses, *defines)
        if "freestanding.o" in build.target.libraries:
            build.compile("freestanding.c")
        layout = [f"-Wl,--defsym={name}={address:#x}" for name, address in _LINKED.items()]
        layout += ["-Wl,-n", "-Wl,-T,unicorn.ld"]
        self.footprint = build.link_alone(*layout)
        self._image = build.link("driver.elf", "-nostartfiles", "-Wl,-e,main", *layout, "driver.o")

    def run(self, job: bytes, counted: bool) -> bytes:
        try:
            import unicorn
        except ImportError:
            raise MissingToolError(
                "the Unicorn emulator was not found; install it with: pip install unicorn"
            ) from None
        core, stack_pointer = _make_core(self._target)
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

        ports = _Ports(stack_pointer, thumb=self._target != "rv32")
        core.mmio_map(_MAPPED["PORTS_AT"], 0x1000, ports.read, None, ports.write, None)
        if counted:  # by blocks: a hook on each instruction misses those that an IT block skips
            first, last = _LINKED["MODEL_AT"], _REGION_BYTES
            core.hook_add(unicorn.UC_HOOK_BLOCK, ports.enter_block, None, first, last)
        try:
            core.emu_start(self._image.entry, 0, timeout=TIME_LIMIT * unicorn.UC_SECOND_SCALE)
        except unicorn.UcError as error:
            raise ExportError(f"the header crashed on {self.chip}: {error}") from None
        if ports.reply is None:
            raise ExportError(f"the header had not finished on {self.chip} after {TIME_LIMIT} s")
        return ports.reply


class _Ports:
    """The two registers of `unicorn.h`: one counts instructions, one measures and ends the job."""

    def __init__(self, stack_pointer: int, thumb: bool) -> None:
        self.reply: bytes | None = None
        self._stack_pointer, self._thumb = stack_pointer, thumb
        self._blocks: list[tuple[int, int]] = []
        self._lengths: dict[tuple[int, int], int] = {}

    def enter_block(self, core: Any, address: int, size: int, _: None) -> None:
        self._blocks.append((address, size))

    def write(self, core: Any, offset: int, size: int, value: int, _: None) -> None:
        self._blocks.clear()
        if offset:
            self.reply = bytes(core.mem_read(_MAPPED["REPLY_AT"], value))
            core.emu_stop()

    def read(self, core: Any, offset: int, size: int, _: None) -> int:
        if offset:
            below = core.reg_read(self._stack_pointer) - _STACK_AT
            return len(core.mem_read(_STACK_AT, below).lstrip(_PAINT))
        passes = Counter(self._blocks)
        for block in passes.keys() - self._lengths.keys():
            self._lengths[block] = self._count_instructions(core.mem_read(*block))
        return sum(self._lengths[block] * times for block, times in passes.items())

    def _count_instructions(self, code: bytes) -> int:
        """Each takes two bytes or four, as its first halfword says."""
        count = at = 0
        while at < len(code):
            wide = code[at + 1] >= 0xE8 if self._thumb else code[at] & 3 == 3
            at += 4 if wide else 2
            count += 1
        return count


def _make_core(target: str) -> tuple[Any, int]:
    """The core, and the number of its stack pointer."""
    import unicorn
    from unicorn import arm_const, riscv_const

    if target == "rv32":
        core = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
        return core, riscv_const.UC_RISCV_REG_SP
    # Not UC_MODE_MCLASS: it overrides the model, and an M0 would then accept an M4's instructions.
    core = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
    small = target == "cortex-m0"
    model = arm_const.UC_CPU_ARM_CORTEX_M0 if small else arm_const.UC_CPU_ARM_CORTEX_M4
    core.ctl_set_cpu_model(model)
    return core, arm_const.UC_ARM_REG_SP
