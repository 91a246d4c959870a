"""Nodes and schedulers for tests that need no server."""

from itertools import count

from runrig.devices.nvidia import catalog
from runrig.model.fleet import Cards
from runrig.model.hardware import CardProcess, Links, Node
from runrig.model.queueing import QueuePolicy
from runrig.model.runs import NewRun
from runrig.scheduling.admission import admit
from runrig.scheduling.capacity import measured
from runrig.scheduling.derivation import derive_types
from runrig.scheduling.forecast import forecast
from runrig.scheduling.jobs import Job
from runrig.scheduling.queue import decide
from runrig.scheduling.snapshot import Snapshot
from tests.rig import views


def cards(model="NVIDIA L40S", number=1, mig=False, partitions=(), **changes):
    made = []
    for card in catalog.cards_for(Cards(model=model, count=number, mig=mig, partitions=partitions)):
        shaped = catalog.with_geometry(card)
        named = tuple(part.but(id=f"MIG-{part.start}") for part in shaped.partitions)
        made.append(shaped.but(partitions=named, **changes))
    return made


def h100(number=1, **options):
    return cards("NVIDIA H100 80GB HBM3", number, **options)


def outside(name, memory_mib, **details):
    return (CardProcess(pid=99, name=name, memory_mib=memory_mib, **details),)


def node(name="a", held=(), cpu=192, memory="4Ti", **details):
    placed = tuple(card.but(index=index, id=f"{name}{index}") for index, card in enumerate(held))
    return Node(name=name, cpu=cpu, memory=memory, cards=placed, **details)


def linked(count, path, name="a"):
    """`path` gives a pair's NVLinks and its PCIe path."""
    rows = [[(0, "") if a == b else path(min(a, b), max(a, b)) for b in range(count)] for a in range(count)]
    links = [Links(nvlinks=[n for n, _ in row], pcie=[p for _, p in row]) for row in rows]
    return node(name, [card.but(links=its) for card, its in zip(cards(number=count), links, strict=True)])


def simulation_of(machine):
    """The library under a simulated machine, through which a test plays the hardware or its administrator."""
    return getattr(machine.driver, "_drivers", [machine.driver])[0]._nvml


class Scheduler:
    """A snapshot and a clock, with the outcome of every pass kept. `quotas` hold for each flavor."""

    def __init__(self, *nodes, quotas=None, **policy):
        flavors = {card.flavor for each in nodes for card in each.cards}
        by_flavor = {project: dict.fromkeys(flavors, quota) for project, quota in (quotas or {}).items()}
        self.snapshot = Snapshot(QueuePolicy(quotas=by_flavor, **policy))
        self.snapshot.types = {kind.name: kind for kind in derive_types(nodes, [])}
        for each in nodes:
            self.snapshot.set_node(each)
        self.jobs, self.members, self.preempted, self.reasons, self.reserved = {}, {}, {}, {}, {}
        self.placed, self.now, self._numbers = {}, 0, count(1)
        self.settle()

    def demand(self, type=None, project=None, **size):
        request = NewRun(command=["true"], **size)
        return admit(self.snapshot, type, request.ask, request.nodes, project)

    def job(self, user="ann", project="default", priority=0, time=None, sweep=None, **request):
        self.now += 0.001
        name, demand = f"{user}-{next(self._numbers)}", self.demand(project=project, **request)
        return Job(name, project, user, demand, self.now, request.get("nodes", 1), priority, time, sweep)

    def submit(self, *who, **request):
        job = self.job(*who, **request)
        self.jobs[job.name] = job
        self.snapshot.arrive(job)
        self.settle()
        return job.name

    def end(self, name, after=1):
        """One that was preempted is queued again."""
        self.now += after
        if self.members.pop(name, None):
            del self.placed[name]
            self.snapshot.finish(name, self.now)
        self.snapshot.remove(name)
        if self.preempted.pop(name, None):
            self.snapshot.enqueue(self.jobs[name])
        return self.settle()

    def prioritise(self, name, priority):
        self.jobs[name] = self.jobs[name]._replace(priority=priority)
        self.snapshot.enqueue(self.jobs[name])
        return self.settle()

    def settle(self):
        self.decisions = decisions = decide(self.snapshot, self.now)
        self.members |= decisions.placed
        self.placed |= {name: members[0] for name, members in decisions.placed.items()}
        self.preempted |= decisions.preempted
        self.reasons, self.reserved = decisions.reasons, decisions.reserved
        return list(decisions.placed)

    def outlook(self, name):
        return forecast(self.snapshot, self.now).outlooks[name]

    def cards_of(self, name):
        return [grant.card for member in self.members[name] for grant in member.grants]

    def kind(self, part):
        [kind] = [kind for name, kind in self.snapshot.types.items() if part in name]
        return measured(self.snapshot, kind)

    def views(self, part):
        return views(self.kind(part))
