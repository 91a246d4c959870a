"""Answer the kubelet when it admits a pod. It does not say which, so a request carries all that is needed."""

from collections.abc import Callable
from contextlib import suppress

from runrig.agent import offers
from runrig.agent.cards import Cards
from runrig.agent.grants import Granted, Grants
from runrig.agent.time_slicing import TimeSlicing
from runrig.devices import cdi
from runrig.model import ledger
from runrig.model.errors import Conflict, Unavailable


class Allocator:
    """`granted` is called after each grant."""

    def __init__(self, cards: Cards, grants: Grants, granted: Callable[[], None]) -> None:
        self.sharing = TimeSlicing()
        self._cards, self._grants, self._granted = cards, grants, granted

    def offers(self) -> offers.Offers:
        return offers.offers(self._cards.all, list(self._grants), self._grants.held(), self.sharing)

    async def prefer(self, resource: str, available: list[str], count: int) -> list[str]:
        grants = self._grants
        if not (
            resource.startswith(ledger.WHOLE) or self._is_partition(Granted("", "", resource, available[0]))
        ):
            return available
        with suppress(Unavailable):  # An error would fail the pod, and this is only a preference.
            await grants.read(admitting=True)
        return offers.preferred(available, self._cards.all, grants.listed, grants.newcomers(), count)

    async def allocate(self, resource: str, devices: list[str]) -> tuple[dict[str, str], list[str]]:
        await self._grants.read(admitting=True)
        # The kubelet's counts trail ours, so it may ask for what has just been withheld.
        offered = self.offers().get(resource, {})
        for device in devices:
            if refusal := offered.get(device, f"{device} is no longer on offer"):
                raise Conflict(refusal)
        wanted = [Granted("", "", resource, device) for device in devices]
        first, env = wanted[0], {}
        if first.whole:
            names = self._whole(wanted)
        elif self._is_partition(first):
            if len(wanted) > 1:
                raise Conflict("a container can use one partition: ask for 1")
            names = [await self._cards.partition_for(first)]
        else:
            names, env = [first.card], self._part(first, len(wanted))
        if not self._is_partition(first):
            self._grants.promise(resource, devices)
        self._granted()
        return {"RUNRIG_CARDS": ",".join(names), **env}, [f"{cdi.KIND}={name}" for name in names]

    def _is_partition(self, grant: Granted) -> bool:
        return not grant.whole and not grant.mark.isdigit()

    def _whole(self, wanted: list[Granted]) -> list[str]:
        if self.sharing.one_each and len(wanted) > 1:
            raise Conflict("these cards are time-sliced, and more than one replica gives no more: ask for 1")
        asked = {grant.card for grant in wanted}
        # A holder that has just ended is still listed for a moment, and so its card still looks held.
        if not self.sharing.on and asked & {grant.card for grant in self._grants if not grant.whole}:
            raise Conflict("the card is still in use in parts")
        return [card.id for card in self._cards.all if card.id and card.id in asked]

    def _part(self, grant: Granted, amount: int) -> dict[str, str]:
        card = self._cards.card_of(grant)
        assert card
        if card.id not in self._grants.held():
            raise Conflict(
                f"card {card.index} is not held for dividing: ask for a part of it with a Workload"
            )
        if grant.resource == ledger.part_resource(card.index, ledger.COMPUTE):
            return {"RUNRIG_SLICE_COMPUTE_PERCENT": str(amount)}
        if grant.resource == ledger.part_resource(card.index):
            memory = (card.memory_mib or 0) * amount // 100
            return {"RUNRIG_SLICE_PERCENT": str(amount), "RUNRIG_SLICE_MEMORY_MIB": str(memory)}
        return {}
