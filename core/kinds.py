"""What a tank is: its fluid, its kind of equipment, and how it breathes."""

from typing import Literal, get_args

from msgspec import Struct

from dgamon.core.messages import term, tr

Fluid = Literal["mineral", "natural-ester", "synthetic-ester", "silicone", "other"]
Equipment = Literal["transformer", "tap-changer", "bushing", "instrument-transformer", "other"]
Breathing = Literal["sealed", "free"]
CHOICES = {"fluid": get_args(Fluid), "equipment": get_args(Equipment), "breathing": get_args(Breathing)}
_FLUIDS = {"mineral": t"mineral oil", "other": t"other fluid"}
_BREATHING = {"sealed": t"sealed", "free": t"free-breathing"}

type Stated = dict[str, str]  # those fields of a TankKind that somebody has given


class TankKind(Struct, frozen=True):
    fluid: Fluid = "mineral"
    equipment: Equipment = "transformer"
    breathing: Breathing | None = None

    def __str__(self) -> str:
        fluid = _FLUIDS.get(self.fluid) or term(self.fluid, "fluid").replace("-", " ")
        equipment = term(self.equipment, "equipment").replace("-", " ")
        parts = [t"other equipment" if self.equipment == "other" else equipment, fluid]
        return tr(t"{[*parts, _BREATHING[self.breathing]] if self.breathing else parts:clauses}")


USUAL = TankKind()


def kind_of(stated: Stated) -> TankKind:
    return TankKind(**stated)  # type: ignore[arg-type]
