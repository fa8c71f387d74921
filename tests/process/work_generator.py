"""Seeded scripts of Level Zero work for the scenario `obeys_script`, with the verdict of a plain model of their order.

There are three arrays: of device, host and shared memory. Each command signals a new event, which has its number.
A line of a script is one of these:

    stream IS_IMMEDIATE IN_ORDER
    fill|copy|barrier STREAM COUNT EVENT... [SIZE ARRAY OFFSET [ARRAY OFFSET]]
    execute STREAM
    [thread] wait_stream STREAM | wait_event EVENT | query_event EVENT
    [thread] host_read|host_write ARRAY OFFSET
"""

import random
from dataclasses import dataclass, field


@dataclass
class Stream:
    is_immediate: bool
    in_order: bool
    commands: set = field(default_factory=set)  # with all that they follow
    barrier: set = field(default_factory=set)


class Model:
    def __init__(self, chance, may_race):
        self.chance, self.may_race = chance, may_race
        self.streams = [Stream(chance.random() < 0.7, chance.random() < 0.5) for _ in range(chance.randint(1, 3))]
        self.lines = [f"stream {each.is_immediate:d} {each.in_order:d}" for each in self.streams]
        self.follows = []  # of each command, itself included
        self.touches = []  # of each command: (array, bytes, writes)
        self.waited = set()
        self.verdict = None

    def place(self, size):
        """Close together, and often across a page's end, so that ranges meet, overlap and just miss."""
        start = 4096 * self.chance.randint(1, 2) + self.chance.randint(-40, 40)
        return self.chance.randrange(3), range(start, start + size)

    def conflicts(self, touches, follows):
        return [number for number, earlier in enumerate(self.touches) if number not in follows | self.waited
                for array, bytes, writes in touches for other_array, other_bytes, other_writes in earlier
                if array == other_array and (writes or other_writes) and set(bytes) & set(other_bytes)]

    def accepts(self, by, touches, follows):
        if self.conflicts(touches, follows) and self.may_race and self.chance.random() < 0.3:
            self.verdict = by
        return self.verdict or not self.conflicts(touches, follows)

    def command(self, index):
        stream, chance = self.streams[index], self.chance
        word = chance.choice(["fill", "fill", "copy", "copy", "barrier"])
        events = chance.sample(range(len(self.follows)), min(len(self.follows), chance.choice([0, 0, 1, 2])))
        follows = set().union(stream.commands if stream.in_order or word == "barrier" else stream.barrier,
                              *(self.follows[each] for each in events))
        size = chance.randint(9, 30)
        places = [self.place(size) for _ in range({"barrier": 0, "fill": 1, "copy": 2}[word])]
        touches = [(array, bytes, number == 0) for number, (array, bytes) in enumerate(places)]
        if not self.accepts(word, touches, follows):
            return
        operands = [size, *(each for array, bytes in places for each in (array, bytes.start))] if places else []
        self.lines.append(" ".join(map(str, [word, index, len(events), *events, *operands])))
        follows.add(len(self.follows))
        self.follows.append(follows)
        self.touches.append(touches)
        stream.commands |= follows
        stream.barrier = set(follows) if word == "barrier" else stream.barrier

    def submit(self):
        index = self.chance.randrange(len(self.streams))
        stream = self.streams[index]
        for _ in range(self.chance.randint(1, 3)):
            if not self.verdict:
                self.command(index)
        if not stream.is_immediate:
            self.lines.append(f"execute {index}")
            stream.barrier = set(stream.commands)

    def on_host(self, line):
        self.lines.append(self.chance.choice(["", "", "thread "]) + line)

    def wait(self):
        if self.follows and self.chance.random() < 0.7:
            event = self.chance.randrange(len(self.follows))
            self.on_host(f"{self.chance.choice(['wait_event', 'query_event'])} {event}")
            self.waited |= self.follows[event]
        else:
            index = self.chance.randrange(len(self.streams))
            self.on_host(f"wait_stream {index}")
            self.waited |= self.streams[index].commands
            self.streams[index].barrier = set(self.streams[index].commands)

    def touch(self):
        (array, bytes), writes = self.place(1), self.chance.random() < 0.5
        if array != 0 and self.accepts("host", [(array, bytes, writes)], set()):
            self.on_host(f"host_{'write' if writes else 'read'} {array} {bytes.start}")


def script(seed):
    """The text, and who makes its one unordered access: "fill", "copy", "host" or None."""
    chance = random.Random(seed)
    model = Model(chance, may_race=seed % 2 == 1)
    for _ in range(25):
        commands = len(model.follows)
        model.submit()
        # A harmless access leaves its page open until the next command, so the host makes one at most.
        has_touched_memory = any(model.touches[commands:])
        for step in [model.wait] * (chance.random() < 0.3) + [model.touch] * has_touched_memory:
            if not model.verdict:
                step()
        if model.verdict:
            break
    return "\n".join(model.lines) + "\n", model.verdict
