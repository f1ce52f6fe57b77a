"""Where a monitor that gives only ppm keeps its values. See docs/profiles.md."""

from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from dgamon.core.errors import InputError
from dgamon.core.gases import AIR_GASES, FAULT_GASES, MAX_PPM, formula_of
from dgamon.core.messages import tr
from dgamon.core.method import Table
from dgamon.drivers.files.text import read_toml
from dgamon.drivers.links.points import (
    BIT_BANKS,
    Bank,
    Block,
    NumberType,
    Order,
    Point,
    RegisterBank,
    Type,
    blocks_of,
)
from dgamon.drivers.links.settings import Address, Profile

GASES = (*FAULT_GASES, *AIR_GASES)
MAX_TANKS = 16
# What else a monitor may measure, and the range that is possible.
EXTRAS = {
    "water_ppm": (0, 5000),
    "water_percent": (0, 110),
    "load": (-1e9, 1e9),
    "oil_c": (-60, 200),
    "oven_c": (-60, 450),
    "carrier_kpa": (-150, 40_000),
}

Number = Annotated[int, Meta(ge=0, le=465_536)]  # of a register, as the monitor's manual gives it
Scale = Annotated[float, Meta(gt=0, le=1e9)]
Range = Annotated[float, Meta(gt=0, le=MAX_PPM)]  # the most that a monitor measures of a gas
Bits = tuple[Annotated[int, Meta(ge=0, le=31)], ...]
Seconds = Annotated[float, Meta(ge=0, le=86_400)]


class Register(Table, frozen=True, kw_only=True):
    address: Number
    type: Type | None = None
    read_from: Bank | None = None
    first_register: Number | None = None

    def __post_init__(self) -> None:
        if self.read_from in BIT_BANKS and not isinstance(self, StatusRegister):
            raise ValueError(tr(t"only a status can be a coil or a discrete input"))


class Whole(Register, frozen=True, kw_only=True):
    type: Literal["uint16", "uint32"] = "uint16"


class StatusRegister(Whole, frozen=True, kw_only=True):
    failed_bits: Bits = ()
    suspect_bits: Bits = ()
    busy_bits: Bits = ()
    inverted_bits: Bits = ()  # those of the above that are 1 while all is well
    good_values: tuple[int, ...] = ()
    busy_values: tuple[int, ...] = ()
    shared: bool = False

    def __post_init__(self) -> None:
        bits = self.failed_bits + self.suspect_bits + self.busy_bits
        if not (bits or self.good_values or self.busy_values):
            raise ValueError(tr(t"say what the status means, with failed_bits or good_values for example"))
        if self.type == "uint16" and max(bits, default=0) > 15:
            raise ValueError(tr(t"a uint16 has bits 0 to 15"))
        if self.read_from in BIT_BANKS and (self.type != "uint16" or any(bits)):
            raise ValueError(tr(t"a coil or a discrete input has only bit 0, and takes no type"))
        if not set(self.inverted_bits) <= set(bits):
            raise ValueError(
                tr(t"list each of inverted_bits under failed_bits, suspect_bits or busy_bits too")
            )

    @property
    def inverted_mask(self) -> int:
        return sum(1 << bit for bit in set(self.inverted_bits))


class Measurement(Register, frozen=True, kw_only=True):
    type: NumberType | None = None
    scale: Scale | None = None
    offset: Annotated[float, Meta(ge=-1e9, le=1e9)] = 0.0
    missing: tuple[float, ...] | None = None
    below_limit: tuple[float, ...] | None = None
    over_range: tuple[float, ...] | None = None
    range_ppm: Range | None = None
    status: StatusRegister | None = None  # of this value alone
    shared: bool = False  # by all tanks


class TankNumber(Whole, frozen=True, kw_only=True):
    first: Address = 1  # what it holds for the first tank


class Stamp(Register, frozen=True, kw_only=True):
    type: Literal["uint32", "uint64", "int64", "calendar"] = "uint32"
    unit: Literal["s", "ms"] = "s"
    utc_offset_h: Annotated[float, Meta(ge=-14, le=14)]
    epoch_year: Annotated[int, Meta(ge=1900, le=2100)] = 1970

    @property
    def step_ms(self) -> int:
        return 1 if self.unit == "ms" and self.type != "calendar" else 1000


class Constant(Register, frozen=True, kw_only=True):
    type: NumberType = "uint16"
    value: float


class Command(Table, frozen=True):
    address: Address  # as on the wire: coils and holding registers are numbered apart
    value: Address | None = None  # by default the tank's number
    function: Literal[5, 6, 16] = 6


class PpmProfile(Table, frozen=True, kw_only=True):
    # No defaults for these: a guess that is wrong can give believable numbers.
    read_from: RegisterBank
    first_register: Number
    type: NumberType
    word_order: Order | None = None
    gases: dict[str, Number | Measurement]

    byte_order: Order = "high-first"
    scale: Scale = 1.0
    missing: tuple[float, ...] = ()
    below_limit: tuple[float, ...] = ()
    over_range: tuple[float, ...] = ()
    water_ppm: Number | Measurement | None = None
    water_percent: Number | Measurement | None = None
    load: Number | Measurement | None = None
    oil_c: Number | Measurement | None = None
    oven_c: Number | Measurement | None = None
    carrier_kpa: Number | Measurement | None = None
    carrier_min_kpa: Annotated[float, Meta(ge=0)] = 100.0
    counter: Whole | None = None
    time: Stamp | None = None
    status: StatusRegister | Annotated[tuple[StatusRegister, ...], Meta(max_length=16)] = ()
    tank: TankNumber | None = None
    tank_offsets: Annotated[tuple[Address, ...], Meta(min_length=1, max_length=MAX_TANKS)] = (0,)
    constants: Annotated[tuple[Constant, ...], Meta(max_length=16)] = field(default=(), name="constant")
    measure: Command | None = None
    settle_s: Seconds = 10.0
    min_interval_s: Seconds | None = None
    pause_s: Annotated[float, Meta(ge=0, le=10)] = 0.0  # between two requests
    frozen_after: Annotated[int, Meta(ge=2)] = 100  # with three gases or more, the alarm engine is quicker
    max_registers: Annotated[int, Meta(ge=6, le=125)] = 120
    max_gap: Annotated[int, Meta(ge=0, le=124)] = 0

    def __post_init__(self) -> None:
        if not self.gases:
            raise ValueError(tr(t"[gases] is empty; give each gas's register"))
        if odd := [name for name in self.gases if formula_of(name) not in GASES]:
            raise ValueError(tr(t"{odd[0]!r} under [gases] is none of {list(GASES)}"))
        if len({formula_of(name) for name in self.gases}) < len(self.gases):
            raise ValueError(tr(t"[gases] names one gas twice"))
        if self.tank and len(self.tank_offsets) > 1:
            raise ValueError(tr(t"give either a `tank` register or `tank_offsets`"))
        for name, entry in self.measurements.items():
            if name not in EXTRAS and self.over_range_of(entry) and entry.range_ppm is None:
                example = f"{name} = {{ address = {entry.address}, range_ppm = ... }}"
                raise ValueError(tr(t"`over_range` needs the top of each gas's range: {example}"))
        owners: dict[tuple[Bank, int], str] = {}
        for name, point in self.all_points().items():
            if not 0 <= point.address <= 65536 - point.size:
                raise ValueError(tr(t"{name} is outside the 65,536 registers that begin at first_register"))
            if self.word_order is None and point.size in (2, 4):
                raise ValueError(tr(t'{name} takes several registers: set word_order, such as "high-first"'))
            for place in point.places:
                other = owners.setdefault(place, name)
                if other != name and not ("status" in name and "status" in other):
                    raise ValueError(
                        tr(t"{owners[place]} and {name} overlap; check their addresses and types")
                    )

    @property
    def measurements(self) -> dict[str, Measurement]:
        """The gases by formula, then the extras."""
        given: dict[str, Any] = {formula_of(name) or name: entry for name, entry in self.gases.items()}
        given |= {name: getattr(self, name) for name in EXTRAS if getattr(self, name) is not None}
        return {name: Measurement(address=x) if isinstance(x, int) else x for name, x in given.items()}

    @property
    def statuses(self) -> dict[str, StatusRegister]:
        """Those that speak for the whole reading."""
        each = self.status if isinstance(self.status, tuple) else (self.status,)
        return {"status" + f" {number}" * (number > 1): x for number, x in enumerate(each, 1)}

    @property
    def registers(self) -> dict[str, Register]:
        marks = {"counter": self.counter, "time": self.time, **self.statuses, "tank": self.tank}
        own = {f"{name} status": x.status for name, x in self.measurements.items() if x.status}
        constants = {f"constant {constant.address}": constant for constant in self.constants}
        return {**constants, **{name: x for name, x in marks.items() if x}, **own, **self.measurements}

    @property
    def stamped(self) -> bool:
        """Whether anything but the values tells a new reading."""
        return bool(self.counter or self.time)

    def over_range_of(self, entry: Measurement) -> tuple[float, ...]:
        return self.over_range if entry.over_range is None else entry.over_range

    def first_of(self, register: Register) -> int:
        return self.first_register if register.first_register is None else register.first_register

    def point(self, register: Register, tank_offset: int = 0) -> Point:
        address = register.address - self.first_of(register) + (0 if _is_shared(register) else tank_offset)
        orders = self.word_order or "high-first", self.byte_order
        return Point(register.read_from or self.read_from, address, register.type or self.type, *orders)

    def all_points(self) -> dict[str, Point]:
        return {
            name if number == 1 or _is_shared(register) else tr(t"{name} of tank {number}"): self.point(
                register, at
            )
            for number, at in enumerate(self.tank_offsets, 1)
            for name, register in self.registers.items()
        }

    def blocks(self) -> list[Block]:
        return blocks_of(self.all_points().values(), self.max_registers, self.max_gap)


def _is_shared(register: Register) -> bool:
    return isinstance(register, Constant) or getattr(register, "shared", False)


def read_profile(path: Path) -> Profile | PpmProfile:
    """Keys that only a monitor of ppm has tell its profile from a mailbox's."""
    if not (keys := set(read_toml(path, dict[str, Any]))):
        raise InputError(t"{path} is empty; fill it in, or leave the profile out for the default registers")
    if keys & {"gases", "first_register", "type"}:
        return read_toml(path, PpmProfile)
    return read_toml(path, Profile)
