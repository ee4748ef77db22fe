"""TAU's profiles of jobs that never ran, so that every figure is known."""
import gzip
import struct
from pathlib import Path


def profile_text(rows):
    """`rows` maps a name to its calls, child calls, and exclusive and inclusive seconds."""
    lines = [f'"{name}" {calls} {children} {exclusive * 1e6!r} {inclusive * 1e6!r} 0 GROUP="TAU_DEFAULT"'
             for name, (calls, children, exclusive, inclusive) in rows.items()]
    return "\n".join([f"{len(rows)} templated_functions_MULTI_TIME", "# Name Calls Subrs Excl Incl ProfileCalls #", *lines,
                      "0 aggregates\n"])


def write_job(folder, work, transfer=0.0, caller="solve"):
    """Each rank computes for as long as `work` says, by function. Then all meet in one MPI_Allreduce."""
    Path(folder).mkdir(parents=True)
    seconds = max(sum(own.values()) for own in work) + transfer
    for rank, own in enumerate(work):
        inside = seconds - sum(own.values())
        rows = {".TAU application": (1, 3, seconds - inside, seconds), "MPI_Init()": (1, 0, 0, 0), "MPI_Finalize()": (1, 0, 0, 0),
                "MPI_Allreduce()": (1, 0, inside, inside),
                f"[CALLSITE] MPI_Allreduce() [@] [{caller}] [{{cg.c}} {{88}}]": (1, 0, inside, inside)}
        rows |= {f"[SAMPLE] {name} [{{cg.c}} {{5}}]": (round(time * 1e4), 0, time, time) for name, time in own.items()}
        Path(folder, f"profile.{rank}.0.0").write_text(profile_text(rows))
    return folder


def snapshot_text(rank, *snapshots):
    """Each snapshot has rows as for `profile_text`, and defines the timers that are new."""
    thread, ids = f"{rank}.0.0.77", {}
    text = (f'<profile_xml><thread id="{thread}" node="{rank}" context="0" thread="0"><metadata></metadata></thread>'
            f'<definitions thread="{thread}"><metric id="0"><name>TIME</name></metric></definitions>')
    for rows in snapshots:
        new = "".join(f'<event id="{ids.setdefault(name, len(ids))}"><name>{name}</name></event>'
                      for name in rows if name not in ids)
        numbers = "\n".join(f"{ids[name]} {row[0]} {row[1]} {row[2] * 1e6} {row[3] * 1e6}" for name, row in rows.items())
        text += (f'<definitions thread="{thread}">{new}</definitions><profile thread="{thread}"><name>step</name>'
                 f'<interval_data metrics="0 ">\n{numbers}\n</interval_data></profile></profile_xml>\n<profile_xml>')
    return text.removesuffix("<profile_xml>")


def packed(ranks, metadata):
    """A .ppk whose first metric is a counter. Each rank has rows as for `profile_text`, and the event `depth`."""
    def ints(*values):
        return struct.pack(f">{len(values)}i", *values)

    def texts(*values):
        return b"".join(struct.pack(">H", len(value.encode())) + value.encode() for value in values)

    names = sorted({name for rows in ranks for name in rows})
    data = "PPK".encode("utf-16-be") + ints(2, 1, 0, 0, len(metadata)) + b"".join(texts(*pair) for pair in metadata.items())
    data += ints(len(ranks)) + b"".join(ints(rank, 0, 0, 1) + texts("pid", str(100 + rank)) for rank in range(len(ranks)))
    data += ints(2) + texts("PAPI_TOT_CYC", "TIME") + ints(1) + texts("MPI")
    data += ints(len(names)) + b"".join(texts(name) + ints(1, 0) for name in names) + ints(1) + texts("depth") + ints(len(ranks))
    for rank, rows in enumerate(ranks):
        data += ints(rank, 0, 0, len(rows))
        for name, (calls, children, exclusive, inclusive) in rows.items():
            data += ints(names.index(name)) + struct.pack(">6d", calls, children, 7, 7, exclusive * 1e6, inclusive * 1e6)
        data += ints(1, 0, 4) + struct.pack(">4d", 1, 9, 3, 92)
    return gzip.compress(data)
