"""Finds the accesses that no barrier orders, in what test/faults/CommandLog.h wrote.

The validation layer cannot see memory that kernels reach by address. Here a dispatch reads and
writes every buffer that has an address, and the host reads what it invalidates. A wait for a fence
lets later work overwrite, but only a barrier lets it read. Within one command buffer, the barriers
between dispatches are the schedule's, which has a verifier of its own.
"""

import math
from dataclasses import dataclass

# VkPipelineStageFlagBits, each with its VkAccessFlagBits for reading and for writing.
KERNEL, COPY, HOST = 0x800, 0x1000, 0x4000
READS = {KERNEL: 0x20, COPY: 0x800, HOST: 0x2000}
WRITES = {KERNEL: 0x40, COPY: 0x1000, HOST: 0x4000}
NAMES = {KERNEL: "kernel", COPY: "copy", HOST: "host"}
HAS_ADDRESS = 0x20000
BARRIER = "vkCmdPipelineBarrier"


def read_log(path):
    lines = map(str.split, path.read_text().splitlines())
    return [(name, *map(int, numbers)) for name, *numbers in lines]


@dataclass(eq=False)
class Access:
    stage: int
    writes: bool
    buffers: set
    start: int = 0
    size: float = math.inf
    # The stages that wait for it, and the accesses that see what it wrote.
    followers: int = 0
    visible: int = 0
    available: bool = False
    finished: bool = False

    def overlaps(self, other):
        apart = self.start >= other.start + other.size or other.start >= self.start + self.size
        return not apart and not self.buffers.isdisjoint(other.buffers)

    def precedes(self, later):
        if later.stage == HOST and self.writes and not self.finished:
            return False
        if not later.writes:
            # One run of kernels may follow a wait for another.
            waited = self.finished and self.stage == later.stage == KERNEL
            return not self.writes or waited or self.visible & READS[later.stage]
        if self.writes:
            return self.finished or self.visible & WRITES[later.stage]
        return self.finished or self.followers & later.stage

    def pass_barrier(self, before, flushed, after, shown):
        if not before & (self.stage | self.followers):
            return
        self.followers |= after
        self.available |= bool(before & self.stage and flushed & WRITES[self.stage])
        for stage in READS:
            if self.available and after & stage:
                self.visible |= shown & (READS[stage] | WRITES[stage])

    def __str__(self):
        return f"{NAMES[self.stage]} {'write' if self.writes else 'read'}"


class Queue:
    def __init__(self):
        # Handles come again, so a buffer is known by the line that created it.
        self.buffers, self.addressed, self.in_memory = {}, set(), {}
        self.recorded, self.fences, self.accesses, self.hazards = {}, {}, [], set()

    def add(self, *accesses, ignored=()):
        for later in accesses:
            for earlier in self.accesses:
                races = earlier.overlaps(later) and not earlier.precedes(later)
                if races and earlier not in ignored:
                    self.hazards.add(f"{later} after {earlier}")
        self.accesses += accesses
        return accesses

    def run(self, commands):
        kernels = []
        for name, x in commands:
            if name == BARRIER:
                for access in self.accesses:
                    access.pass_barrier(*x)
            elif name == "vkCmdCopyBuffer":
                source, destination = {self.buffers[x[0]]}, {self.buffers[x[2]]}
                self.add(
                    Access(COPY, False, source, x[1], x[4]),
                    Access(COPY, True, destination, x[3], x[4]),
                )
            elif name == "vkCmdFillBuffer":
                self.add(Access(COPY, True, {self.buffers[x[0]]}, x[1], x[2]))
            else:
                both = (Access(KERNEL, writes, set(self.addressed)) for writes in (False, True))
                kernels += self.add(*both, ignored=kernels)

    def call(self, line, name, handle, *x):
        if name == "vkCreateBuffer":
            self.buffers[handle] = line
            if x[0] & HAS_ADDRESS:
                self.addressed.add(line)
        elif name == "vkBindBufferMemory":
            self.in_memory[x[0]] = self.buffers[handle]
        elif name == "vkBeginCommandBuffer":
            self.recorded[handle] = []
        elif name == "vkQueueSubmit":
            for commands in x:
                self.run(self.recorded[commands])
            self.fences[handle] = len(self.accesses)
        elif name == "vkWaitForFences":
            for access in self.accesses[: self.fences[handle]]:
                access.finished = True
        elif name == "vkInvalidateMappedMemoryRanges":
            self.add(Access(HOST, False, {self.in_memory[handle]}, *x, finished=True))
        else:
            self.recorded[handle].append((name, x))


def find_hazards(log):
    """Each kind that occurs, such as "kernel read after copy write"."""
    queue = Queue()
    for line, call in enumerate(log):
        queue.call(line, *call)
    return queue.hazards
