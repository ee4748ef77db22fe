"""The files that TAU would write for `messages.c ring` on 4 ranks, with made-up times.

They follow TAU's formats, quirks included, and share no code with our writers. A test with `each_ring` runs on them,
and also on TAU's real files of the same program if those are at hand.
"""
import os
import struct
from collections import defaultdict
from pathlib import Path

import pytest

from jobs import SOURCE
from tau_files import LAYOUTS

SAMPLES = Path(os.environ.get("TEST_TAU_SAMPLES", SOURCE.parent / "shared" / "tau-samples"))
START = 1_700_000_000_000_000
SYNC = "MPI Collective Sync  "
RESERVED = {".TAU <unknown event>": (0, "TAUEVENT 0", "TriggerValue"), "EV_INIT": (60000, "TRACER 0", "none"),
            "FLUSH_CLOSE": (60003, "TRACER 0", "none"), "WALL_CLOCK": (60005, "TRACER 0", "none"),
            "MESSAGE_SEND": (60007, "TAU_MESSAGE -7", "par"), "MESSAGE_RECV": (60008, "TAU_MESSAGE -8", "par")}


class Rank:
    """Plays the program. A rank spends 500 us in MPI_Init, 70 in MPI_Finalize, 958 in other calls and 1,000 outside."""

    def __init__(self, number):
        self.number, self.now = number, START + number
        self.records, self.groups = [], {}
        # Calls, child calls, exclusive and inclusive time; and the values of each event.
        self.timers, self.events = defaultdict(lambda: [0, 0, 0, 0]), defaultdict(list)
        self.timers[".TAU application"] = [0, 0, 0, 0]  # TAU lists the root first.
        self.metadata = {"TAU Version": "2.35.2-git", "pid": str(100 + number)}
        self.stack = []
        self.record("EV_INIT", 3)
        self.record("WALL_CLOCK", START // 10**6)
        self.enter(".TAU application ", "TAU_UTILITY")
        self.enter("taupreload_main ", "TAU_DEFAULT")
        self.call("Init", 500)
        self.call("Comm_rank", 1)
        self.call("Comm_size", 1)
        for _ in range(10):
            self.step()
        self.call("Bcast", 12, lambda: self.collective(4, "broadcast", 70000))
        self.call("Finalize", 70)
        self.leave()
        self.leave()
        for key, value in self.metadata.items():
            self.spike(f"{key} | {value}", 1)
        self.record("FLUSH_CLOSE", 0)
        self.record("WALL_CLOCK", START // 10**6)

    def step(self):
        after, before = (self.number + 1) % 4, (self.number - 1) % 4
        size = 400 * (self.number + 1)
        self.now += 100
        self.call("Isend", 14, lambda: self.message("SEND", after, size, "sent to all nodes"))
        for name in ("", " : taupreload_main => MPI_Isend()  "):
            self.events[f"Message size sent to node {after}{name}"].append(size)
        self.call("Recv", 30, lambda: self.message("RECV", before, 400 * (before + 1), "received from all nodes"))
        self.call("Wait", 7)
        self.call("Allreduce", 24, lambda: self.collective(19, "all-reduce", 8))

    def record(self, name, parameter):
        self.records.append((self.now, self.number, parameter, name))

    def spike(self, name, value):
        for each in (0, value, 0):
            self.record(name, each)

    def trigger(self, name, value):
        self.events[name].append(value)
        self.spike(name, value)

    def message(self, kind, peer, size, event):
        self.trigger(f"Message size {event}", size)
        self.record(f"MESSAGE_{kind}", (300 >> 8) << 48 | peer << 24 | (300 & 255) << 16 | size)

    def collective(self, waiting, name, size):
        self.enter(SYNC, "MPI")
        self.now += waiting
        self.leave()
        self.trigger(f"Message size for {name}", size)

    def call(self, function, microseconds, inside=lambda: None):
        self.enter(f"MPI_{function}()  ", "MPI")
        self.now += microseconds
        inside()
        self.leave()

    def enter(self, name, group):
        self.groups[name] = group
        self.stack.append((name, self.now, []))
        self.record(name, 1)

    def leave(self):
        name, entered, children = self.stack.pop()
        took = self.now - entered
        self.record(name, -1)
        # In a profile, only MPI's names end in blanks.
        rows = [name if name.startswith("MPI") else name.rstrip()]
        if self.stack:
            parent, _, siblings = self.stack[-1]
            siblings.append(took)
            rows.append(f"{parent if parent.startswith('MPI') else parent.rstrip()} => {rows[0]}")
        for row, prefix in zip(rows, ("", "TAU_CALLPATH|")):
            self.groups[row] = prefix + self.groups[name]
            self.timers[row] = [sum(pair) for pair in zip(self.timers[row], (1, len(children), took - sum(children), took))]

    def definitions(self):
        """By name. Odd ranks number their events backwards, since ids differ between the ranks of a real job."""
        names = [name for name in dict.fromkeys(record[3] for record in self.records) if name not in RESERVED]
        ids = range(len(names), 0, -1) if self.number % 2 else range(1, len(names) + 1)
        return {name: (own, f"{self.groups[name]} 0", "EntryExit") if name in self.groups else (own, "TAUEVENT 0", "TriggerValue")
                for own, name in zip(ids, names)}


def words(*numbers):
    return " ".join(f"{number:.16G}" for number in numbers)


def statistics(values):
    return words(len(values), max(values), min(values), sum(values) / len(values), sum(value**2 for value in values))


def metadata_xml(pairs):
    return "<metadata>" + "".join(f"<attribute><name>{key}</name><value>{value}</value></attribute>"
                                  for key, value in pairs.items()) + "</metadata>"


def text_profile(rank):
    return "\n".join([
        f"{len(rank.timers)} templated_functions_MULTI_TIME",
        "# Name Calls Subrs Excl Incl ProfileCalls # " + metadata_xml({"Metric Name": "TIME"} | rank.metadata),
        *(f'"{name}" {words(*row)} 0 GROUP="{rank.groups[name]}" ' for name, row in rank.timers.items()),
        "0 aggregates", f"{len(rank.events)} userevents", "# eventname numevents max min mean sumsqr",
        *(f'"{name}" {statistics(values)}' for name, values in rank.events.items()), ""])


def merged_xml(ranks):
    """As in TAU's, rank 0 comes last, the other ranks lack the metadata that it has too, and a NUL ends each part."""
    timers, events = sorted(ranks[0].timers), sorted({name for rank in ranks for name in rank.events})
    text = '<profile_xml>\n<definitions thread="*">\n<metric id="0"><name>TIME</name><units>unknown</units></metric>\n'
    for kind, names in (("event", timers), ("userevent", events)):
        for own, name in enumerate(names):
            group = f"<group>{ranks[0].groups[name]}</group>" if kind == "event" else ""
            text += f'<{kind} id="{own}"><name>{name.rstrip().replace(">", "&gt;")}</name>{group}</{kind}>\n'
    text += "</definitions>\n</profile_xml>\n"
    for rank in ranks[1:] + ranks[:1]:
        thread = f"{rank.number}.0.0.{rank.metadata['pid']}"
        pairs = {"pid": rank.metadata["pid"]} if rank.number else rank.metadata
        text += "\n".join([
            "<profile_xml>", f'<thread id="{thread}" node="{rank.number}" context="0" thread="0">{metadata_xml(pairs)}</thread>',
            f'<profile thread="{thread}"><timestamp>{rank.now}</timestamp>', '<interval_data metrics="0 ">',
            *(f"{timers.index(name)} {words(*row)} " for name, row in rank.timers.items()), "</interval_data>", "<atomic_data>",
            *(f"{events.index(name)} {statistics(values)}" for name, values in rank.events.items()),
            "</atomic_data>", "</profile>", "</profile_xml>", "\0"])
    return text


def write_trace(path, records, definitions, layout="32-little"):
    path.write_bytes(b"".join(struct.pack(LAYOUTS[layout], definitions[name][0], node, 0, parameter, time)
                              for time, node, parameter, name in records))


def write_table(path, definitions, miscount=0):
    path.write_text(f'{len(definitions) + miscount} dynamic_trace_events\n# FunctionId Group Tag "Name Type" Parameters\n'
                    + "".join(f'{own} {group} "{name}" {kind}\n' for name, (own, group, kind) in definitions.items()))


def write_ring():
    top, ranks = Path("ring"), [Rank(number) for number in range(4)]
    for folder in ("profile", "merged", "trace", "layouts"):
        (top / folder).mkdir(parents=True)
    (top / "merged" / "tauprofile.xml").write_text(merged_xml(ranks))
    merged = {}
    for rank in ranks:
        definitions = dict(sorted((RESERVED | rank.definitions()).items(), key=lambda pair: pair[1]))
        (top / "profile" / f"profile.{rank.number}.0.0").write_text(text_profile(rank))
        write_table(top / "trace" / f"events.{rank.number}.edf", definitions, miscount=1)
        write_trace(top / "trace" / f"tautrace.{rank.number}.0.0.trc", rank.records, definitions)
        for layout in LAYOUTS:
            write_trace(top / "layouts" / f"node{rank.number}.{layout}.trc", rank.records, definitions, layout)
        for name, (_, group, kind) in definitions.items():
            merged.setdefault(name, (len(merged) + 1, group, kind))
    # tau_merge renumbers every event, and sorts by time; of equal times, the earlier file's comes first.
    records = sorted((record for rank in ranks for record in rank.records), key=lambda record: record[0])
    write_table(top / "trace" / "tau.edf", dict(sorted(merged.items())))
    write_trace(top / "trace" / "tau.trc", records, merged)
    (top / "trace" / "tau.dump").write_text("".join(
        f'{number:5} {time:12} {node:6} {0:6} {parameter:12} "{name}"\n'
        for number, (time, node, parameter, name) in enumerate(records, 1)))
    return top


each_ring = pytest.mark.parametrize("find_ring", [
    pytest.param(write_ring, id="made_up"),
    pytest.param(lambda: SAMPLES, id="taus_own", marks=pytest.mark.skipif(not SAMPLES.exists(), reason=f"{SAMPLES} is absent"))])
