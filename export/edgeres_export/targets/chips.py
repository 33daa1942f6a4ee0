"""The one list of chips, with all that edgeres knows of each. It imports no NumPy."""

from dataclasses import dataclass

from edgeres.core.errors import EdgeresError
from edgeres_export.targets.toolchains import Target, Tool

_ARM = Tool(
    ("arm-none-eabi-gcc",),
    "gcc-arm-none-eabi libnewlib-arm-none-eabi",
    "brew install --cask gcc-arm-embedded",
    "the Arm GNU Toolchain",
)
_RISCV = Tool(
    ("riscv64-unknown-elf-gcc", "riscv32-unknown-elf-gcc", "riscv-none-elf-gcc", "riscv64-elf-gcc"),
    "gcc-riscv64-unknown-elf",
    "brew install riscv64-elf-gcc",
    "xPack's RISC-V Embedded GCC",
)
_AVR_PACKAGES = (
    "gcc-avr avr-libc simavr",
    "brew tap osx-cross/avr && brew install avr-gcc simavr",
    "Microchip's AVR GNU Toolchain and simavr",
)
_NEWLIB = ("--specs=nano.specs", "-lm")

HOST = Target(
    "host", Tool(("cc", "gcc", "clang"), "gcc libc6-dev", "xcode-select --install", "MinGW-w64")
)
SIMAVR = Tool(("simavr",), *_AVR_PACKAGES)
DEFAULT_CHIP = "cortex-m4"


@dataclass(frozen=True, kw_only=True)
class Chip(Target):
    """A core, how to build for it and emulate it, and the board that budgets assume."""

    title: str
    unicorn_core: str | None  # "RISCV32", or a model of Arm's; None for an AVR, which simavr runs
    clock: float  # in Hz
    unit: str = "instructions"  # what its emulator counts
    cycles_a_count: float = 1.5
    word_bytes: int = 4  # of an address
    alignment: int = 4  # the most that any type needs
    texts_in_ram: bool = False
    ram: int | None = None  # the default limits of a budget, in bytes
    flash: int | None = None

    def seconds(self, count: float) -> float:
        """How long so many of its `unit` take."""
        return count * self.cycles_a_count / self.clock


# The clocks are those of a SAMD21, an nRF52840, an ESP32-C3 and an Arduino Uno.
CHIPS = {
    chip.name: chip
    for chip in (
        Chip(
            "cortex-m0",
            _ARM,
            ("-mcpu=cortex-m0", "-mthumb"),
            _NEWLIB,
            title="Cortex-M0",
            unicorn_core="CORTEX_M0",
            clock=48e6,
        ),
        Chip(
            "cortex-m4",
            _ARM,
            ("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"),
            _NEWLIB,
            title="Cortex-M4F",
            unicorn_core="CORTEX_M4",
            clock=64e6,
        ),
        Chip(
            "rv32",
            _RISCV,
            ("-march=rv32imc", "-mabi=ilp32", "-ffreestanding"),
            ("-nostdlib", "freestanding.o", "-lgcc"),  # Debian's compiler comes with no C library
            title="RV32IMC",
            unicorn_core="RISCV32",
            clock=160e6,
        ),
        Chip(
            "avr",
            Tool(("avr-gcc",), *_AVR_PACKAGES),
            title="ATmega",
            unicorn_core=None,
            clock=16e6,
            unit="cycles",
            cycles_a_count=1,
            word_bytes=2,
            alignment=1,
            texts_in_ram=True,
            ram=1536,  # of 2,048 and 32,768, which leaves room for a sketch
            flash=28_000,
        ),
    )
}


def find_chip(name: str) -> Chip:
    if name not in CHIPS:
        raise EdgeresError(f"the target must be one of {', '.join(CHIPS)}; got {name!r}")
    return CHIPS[name]


def find_target(name: str) -> Target:
    """A chip, or this computer."""
    if name != HOST.name and name not in CHIPS:
        raise EdgeresError(f"the header runs on {', '.join([HOST.name, *CHIPS])}; got {name!r}")
    return CHIPS.get(name, HOST)
