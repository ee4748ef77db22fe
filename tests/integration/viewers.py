"""What programs that we did not write find in our OTF2 and Perfetto files."""
import json
import os
import re
import shutil
import subprocess
from collections import Counter, defaultdict, namedtuple
from pathlib import Path

import pytest

from jobs import COMMAND, TIME_OUT, run_command

# TEST_PERFETTO_PROTO may name Perfetto's own perfetto_trace.proto, to use in place of this part of it.
SCHEMA = """syntax = "proto2";
package perfetto.protos;
message Trace { repeated Packet packet = 1; }
message Packet {
  optional uint64 timestamp = 8; optional uint32 trusted_packet_sequence_id = 10; optional Event track_event = 11;
  optional Interned interned_data = 12; optional uint32 sequence_flags = 13; optional Track track_descriptor = 60;
}
message Track {
  optional uint64 uuid = 1; optional string name = 2; optional Process process = 3; optional Thread thread = 4;
  optional uint64 parent_uuid = 5; optional Name counter = 8;
}
message Process { optional int32 pid = 1; optional string process_name = 6; repeated string process_labels = 8; }
message Thread { optional int32 pid = 1; optional int64 tid = 2; optional string thread_name = 5; }
message Interned {
  repeated Name event_categories = 1; repeated Name event_names = 2; repeated Name debug_annotation_names = 3;
  repeated Source source_locations = 4;
}
message Name { optional uint64 iid = 1; optional string name = 2; }
message Source {
  optional uint64 iid = 1; optional string file_name = 2; optional string function_name = 3; optional uint32 line_number = 4;
}
message Annotation { optional uint64 name_iid = 1; optional uint64 uint_value = 3; }
message Event {
  enum Type { TYPE_SLICE_BEGIN = 1; TYPE_SLICE_END = 2; TYPE_INSTANT = 3; TYPE_COUNTER = 4; }
  repeated uint64 category_iids = 3; repeated Annotation debug_annotations = 4; optional Type type = 9;
  optional uint64 name_iid = 10; optional uint64 track_uuid = 11; optional uint64 source_location_iid = 34;
  optional double double_counter_value = 44; repeated fixed64 flow_ids = 47; repeated fixed64 terminating_flow_ids = 48;
}
"""


def taushim(*words, status=0):
    done = run_command([COMMAND, *words])
    assert done.returncode == status, done.stdout + done.stderr
    return done


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


class Otf2:
    Record = namedtuple("Record", "kind location time text")

    def __init__(self, anchor):
        done = run_command([tool("otf2-print"), "-Werror", "-A", anchor])
        assert (done.returncode, done.stderr) == (0, "")
        self.definitions, self.text = done.stdout.split("=== Events")
        self.records = [self.Record(kind, int(location), int(time), text)
                        for kind, location, time, text in re.findall(r"^(\w+) +(\d+) +(\d+) +(.*)", self.text, re.M)]
        self.counts = Counter(record.kind for record in self.records)
        # Pipit takes a metric on a thread's own location for a reading at the next entry or exit.
        of_metrics = {int(ref) for ref in re.findall(r"^LOCATION +(\d+) .*Type: METRIC", self.definitions, re.M)}
        assert all((record.kind == "METRIC") == (record.location in of_metrics) for record in self.records)
        stacks = defaultdict(list)
        for record in self.records:
            if record.kind == "ENTER":
                stacks[record.location].append(record.text)
            if record.kind == "LEAVE":
                assert stacks[record.location].pop() == record.text
        assert not any(stacks.values())

    def fields(self, kind, *names):
        """The first word of some fields, in each record of a kind."""
        return [tuple(re.search(rf"{name}: (\w+)", record.text)[1] for name in names)
                for record in self.records if record.kind == kind]


def parse_text_format(text):
    stack = [defaultdict(list)]
    for line in map(str.strip, text.splitlines()):
        name, _, value = line.partition(": ")
        assert not name[0].isdigit(), "a field that the schema lacks"
        if line == "}":
            stack.pop()
        elif not value:
            stack[-1][line.split()[0]].append(defaultdict(list))
            stack.append(stack[-1][line.split()[0]][-1])
        elif value[0] == '"':
            stack[-1][name].append(value[1:-1].encode().decode("unicode_escape").encode("latin-1").decode())
        else:
            stack[-1][name].append(value if value[0].isalpha() else json.loads(value))
    return stack[0]


class Perfetto:
    """Opening it checks the nesting, the order of time and that every id is defined before its use."""
    Slice = namedtuple("Slice", "track name begin end line arguments")

    def __init__(self, path):
        schema = Path(os.environ.get("TEST_PERFETTO_PROTO", "perfetto.proto"))
        if not schema.exists():
            schema.write_text(SCHEMA)
        with open(path, "rb") as trace:
            text = subprocess.run([tool("protoc"), "--decode=perfetto.protos.Trace", f"-I{schema.parent}", schema],
                                  stdin=trace, capture_output=True, text=True, check=True, timeout=TIME_OUT).stdout
        self.slices, self.arrows, self.counters = [], [], defaultdict(list)
        self.tracks, self.processes, self.interned = {}, {}, {}
        self.open, self.flows, now = defaultdict(list), {}, 0
        for packet in parse_text_format(text)["packet"]:
            for tables in packet["interned_data"]:
                self.interned |= {(name, entry["iid"][0]): entry for name, table in tables.items() for entry in table}
            for track in packet["track_descriptor"]:
                self.define(track)
            for event in packet["track_event"]:
                assert packet["timestamp"][0] >= now
                now = packet["timestamp"][0]
                self.add(event, now)
        assert not any(self.open.values())

    def define(self, track):
        uuid = track["uuid"][0]
        assert uuid not in self.tracks
        if track["process"]:
            self.tracks[uuid] = self.processes[track["process"][0]["pid"][0]] = track["process"][0]["process_name"][0]
        elif track["thread"]:
            self.tracks[uuid] = f'{self.processes[track["thread"][0]["pid"][0]]}, {track["thread"][0]["thread_name"][0]}'
        else:
            assert track["counter"]
            self.tracks[uuid] = f'{self.tracks[track["parent_uuid"][0]]}, {track["name"][0]}'

    def add(self, event, time):
        track, kind = self.tracks[event["track_uuid"][0]], event["type"][0]
        arguments = {self.interned["debug_annotation_names", each["name_iid"][0]]["name"][0]: each["uint_value"][0]
                     for each in event["debug_annotations"]}
        if kind == "TYPE_COUNTER":
            return self.counters[track].append(event["double_counter_value"][0])
        if kind == "TYPE_SLICE_END":
            return self.slices.append(self.open[track].pop()._replace(end=time, arguments=arguments))
        lines = [self.interned["source_locations", iid]["line_number"][0] for iid in event["source_location_iid"]]
        name = self.interned["event_names", event["name_iid"][0]]["name"][0]
        begun = self.Slice(track, name, time, time, *(lines or [0]), arguments)
        (self.slices if kind == "TYPE_INSTANT" else self.open[track]).append(begun)
        self.flows |= {flow: begun for flow in event["flow_ids"]}
        self.arrows += [(self.flows.pop(flow), begun) for flow in event["terminating_flow_ids"]]

    def named(self, name):
        return [each for each in self.slices if each.name == name]
