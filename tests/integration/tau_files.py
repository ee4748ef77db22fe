"""Readers of TAU's formats that share nothing with our writers, and are as strict as TAU's own."""
import re
import struct
import xml.etree.ElementTree as xml
from collections import Counter, namedtuple

Timer = namedtuple("Timer", "calls subroutines exclusive inclusive group")
Event = namedtuple("Event", "samples most least mean squares")
Record = namedtuple("Record", "name node thread parameter time")
Message = namedtuple("Message", "peer tag size")
LAYOUTS = {"32-little": "<iHHqQ", "32-big": ">iHHqQ", "64-little": "<qHH4xqQ", "64-big": ">qHH4xqQ"}


def attributes_in(element):
    return {each.findtext("name"): each.findtext("value") for each in element.iter("attribute")}


class Profile:
    def __init__(self, path):
        first, columns, *lines = path.read_text().removesuffix("\n").split("\n")
        count, kind = first.split()
        assert kind == "templated_functions_MULTI_TIME"
        heading = "# Name Calls Subrs Excl Incl ProfileCalls # "
        assert columns.startswith(heading)
        self.metadata = attributes_in(xml.fromstring(columns.removeprefix(heading)))
        self.timers, self.events = {}, {}
        for line in lines[:int(count)]:
            name, *numbers, group = re.fullmatch(r'"(.*)" (\d+) (\d+) (\S+) (\S+) 0 GROUP="(.*)" ', line).groups()
            self.timers[name] = Timer(*map(float, numbers), group)
        # Hatchet needs the root first, and in integers.
        assert re.match(r'"\.TAU application" 1 \d+ \d+ \d+ ', lines[0])
        aggregates, *events = lines[int(count):]
        assert aggregates == "0 aggregates"
        assert not events or events[0] == f"{len(events) - 2} userevents"
        for line in events[2:]:
            name, numbers = re.fullmatch(r'"(.*)" (.*)', line).groups()
            self.events[name] = Event(*map(float, numbers.split()))


def merged_profile(path):
    return xml.fromstring("<all>" + path.read_text().replace("\0", " ") + "</all>")


class Trace:
    """One thread's records. Opening it checks the frame, the order of time and the nesting."""

    def __init__(self, folder, rank, thread=0, layout="32-little"):
        first, *lines = (folder / f"events.{rank}.edf").read_text().splitlines()
        pattern = re.compile(r'(\d+) (\S{1,63}) (-?\d+) "([^"]*)" (EntryExit|TriggerValue|par|none)')
        rows = [pattern.fullmatch(line).groups() for line in lines if not line.startswith("#")]
        assert first == f"{len(rows)} dynamic_trace_events"
        names = {int(row[0]): row[3] for row in rows}
        timers = {row[3] for row in rows if row[4] == "EntryExit"}
        data = (folder / f"tautrace.{rank}.0.{thread}.trc").read_bytes()
        self.records = [Record(names[event], *rest) for event, *rest in struct.iter_unpack(LAYOUTS[layout], data)]
        assert self.records[0][:4] == ("EV_INIT", rank, thread, 3)
        assert [record.name for record in self.records[-2:]] == ["FLUSH_CLOSE", "WALL_CLOCK"]
        assert all(a.time <= b.time for a, b in zip(self.records, self.records[1:]))
        self.calls, stack = Counter(), []
        for record in self.records:
            if record.name in timers and record.parameter == 1:
                stack.append(record.name)
                self.calls[record.name.rstrip().removesuffix("()")] += 1
            elif record.name in timers:
                assert (stack.pop(), -1) == (record.name, record.parameter)
        assert not stack

    def messages(self, name):
        def bits(parameter, low, count):
            return parameter >> low & (1 << count) - 1

        return [Message(bits(p, 56, 8) << 8 | bits(p, 24, 8), bits(p, 48, 8) << 8 | bits(p, 16, 8),
                        bits(p, 32, 10) << 16 | bits(p, 0, 16)) for p in self.values(name)]

    def values(self, name):
        return [record.parameter for record in self.records if record.name == name]

    @property
    def sends(self):
        return self.messages("MESSAGE_SEND")

    @property
    def receives(self):
        return self.messages("MESSAGE_RECV")
