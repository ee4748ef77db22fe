"""Makes random valid MPI programs, and works out from MPI's definitions what each one calls and moves."""
import random
from collections import Counter, namedtuple

Type = namedtuple("Type", "name size")
BASIC = [Type("MPI_CHAR", 1), Type("MPI_INT", 4), Type("MPI_DOUBLE", 8)]
INT = BASIC[1]
# The value passed for an argument that MPI ignores.
NO_TYPE, NO_COUNT = "MPI_DATATYPE_NULL", 987654
POLLS = ["Test", "Testany", "Testall", "Testsome", "Waitsome", "Improbe"]

PROLOGUE = """#include "scenario.h"
static char out[1 << 16], in[8][1 << 16], attached[1 << 20];
static long polls[8];
static MPI_Request r[16];
static MPI_Comm comm, side;
static MPI_Datatype derived;
static MPI_Message message;
static int flag, index_, indices[16], left;
#define INTS(...) (const int[]){__VA_ARGS__}
#define TYPES(...) (const MPI_Datatype[]){__VA_ARGS__}
"""


class Program:
    """`calls`, `sent` and `received` are by rank and function; `messages` and `bytes` by sender and receiver."""

    def __init__(self, seed, ranks, steps, is_for_mpich):
        self.random, self.ranks, self.is_for_mpich = random.Random(seed), range(ranks), is_for_mpich
        self.lines = [[] for _ in self.ranks]
        self.calls, self.sent, self.received, self.messages, self.bytes = (Counter() for _ in range(5))
        for _ in range(steps):
            self.step()

    @property
    def source(self):
        bodies = "".join(f"if (rank == {rank}) {{\n" + "\n".join(self.lines[rank]) + "\n}\n" for rank in self.ranks)
        prints = "".join(f'printf("%d MPI_{name} %ld\\n", rank, polls[{i}]);\n' for i, name in enumerate(POLLS))
        return (f"{PROLOGUE}int main(void) {{ start(); PMPI_Buffer_attach(attached, sizeof attached);\n"
                f"{bodies}{prints}return MPI_Finalize(); }}\n")

    def call(self, rank, name, *arguments, sent=0, received=0):
        self.lines[rank].append(f"MPI_{name}({', '.join(map(str, arguments))});")
        self.calls[rank, "MPI_" + name] += 1
        self.sent[rank, "MPI_" + name] += sent
        self.received[rank, "MPI_" + name] += received

    def poll(self, rank, name, arguments, progress, count):
        self.lines[rank].append(f"for (left = {count}; left > 0; left -= {progress}) "
                                f"{{ ++polls[{POLLS.index(name)}]; MPI_{name}({arguments}); }}")

    def step(self):
        """Makes a communicator and a type, uses them, and frees them, so that MPI reuses their handles."""
        kind = self.random.choice(["world", "split", "split", "inter"])
        order = self.random.sample(self.ranks, len(self.ranks))
        cut = self.random.randrange(1, len(order))
        groups = [list(self.ranks)] if kind == "world" else [order[:cut], order[cut:]]
        length = self.random.randint(1, 5)
        for colour, group in enumerate(groups):
            for rank in group:
                self.call(rank, "Type_contiguous", length, "MPI_INT", "&derived")
                self.call(rank, "Type_commit", "&derived")
                if kind == "world":
                    self.lines[rank].append("comm = WORLD;")
                else:
                    self.call(rank, "Comm_split", "WORLD", colour, group.index(rank), "&side" if kind == "inter" else "&comm")
                if kind == "inter":
                    self.call(rank, "Intercomm_create", "side", 0, "WORLD", groups[1 - colour][0], 99, "&comm")
                    self.call(rank, "Comm_free", "&side")
        self.types = BASIC + [Type("derived", 4 * length)]
        for local, remote in [groups] if kind == "inter" else zip(groups, groups):
            self.exchange(local, remote)
            for _ in range(3):
                self.collective(local, remote)
        for rank in self.ranks:
            self.call(rank, "Type_free", "&derived")
            if kind != "world":
                self.call(rank, "Comm_free", "&comm")

    def exchange(self, local, remote):
        """All receives are posted before a barrier, so that any kind of send is valid after it."""
        requests, persistent, late = Counter(), [], []

        def request_for(rank):
            requests[rank] += 1
            return f"&r[{requests[rank] - 1}]"

        def post(rank, name, *arguments, **moved):
            request = request_for(rank)
            if not name.endswith("_init"):
                return self.call(rank, name, *arguments, request, **moved)
            self.call(rank, name, *arguments, request)
            self.call(rank, *self.random.choice([["Start"], ["Startall", 1]]), request, **moved)
            persistent.append((rank, request))

        sends = []
        for tag in range(self.random.randint(1, 6)):
            senders, receivers = self.random.choice([(local, remote), (remote, local)])
            sender, receiver = self.random.choice(senders), self.random.choice(receivers)
            kind, count = self.random.choice(self.types), self.random.choice([0, 1, 7, 300, 3000])
            size = count * kind.size
            source = self.random.choice([senders.index(sender), "MPI_ANY_SOURCE"])
            receive = (f"in[{tag}]", count + self.random.randint(0, 9), kind.name, source, tag, "comm")
            how = self.random.choice(["Irecv", "Irecv", "Recv_init", "Recv", "Mrecv", "Imrecv"])
            modes = ["Isend", "Issend", "Ibsend", "Bsend", "Send_init", "Ssend_init"]
            if how in ("Irecv", "Recv_init"):
                post(receiver, how, *receive, received=size)
                modes += ["Send", "Ssend", "Rsend", "Irsend"]
            else:
                late.append((receiver, how, receive, size))
            send = ("out", count, kind.name, receivers.index(receiver), tag, "comm")
            sends.append((sender, self.random.choice(modes), send, size))
            self.messages[sender, receiver] += 1
            self.bytes[sender, receiver] += size
        for rank in {*local, *remote}:
            self.call(rank, "Barrier", "comm")
        for sender, mode, arguments, size in sends:
            (post if mode[0] == "I" or mode.endswith("_init") else self.call)(sender, mode, *arguments, sent=size)
        for receiver, how, receive, size in late:
            match = f"{receive[3]}, {receive[4]}, comm"
            if how == "Recv":
                self.call(receiver, how, *receive, "MPI_STATUS_IGNORE", received=size)
            elif how == "Mrecv":
                self.call(receiver, "Mprobe", match, "&message", "MPI_STATUS_IGNORE")
                self.call(receiver, how, *receive[:3], "&message", "MPI_STATUS_IGNORE", received=size)
            else:
                self.poll(receiver, "Improbe", f"{match}, &flag, &message, MPI_STATUS_IGNORE", "flag", 1)
                post(receiver, how, *receive[:3], "&message", received=size)
        for rank, count in requests.items():
            self.complete(rank, count)
        for rank, request in persistent:
            self.call(rank, "Request_free", request)

    def complete(self, rank, count):
        one = self.random.choice(["MPI_STATUS_IGNORE", "&(MPI_Status){0}"])
        many = self.random.choice(["MPI_STATUSES_IGNORE", "(MPI_Status[16]){0}"])
        how = self.random.choice(["Wait", "Waitall", "Waitany"] + POLLS[:-1])
        if how == "Waitall":
            self.call(rank, how, count, "r", many)
        elif how == "Testall":
            self.poll(rank, how, f"{count}, r, &flag, {many}", "flag", 1)
        elif how == "Testany":
            self.poll(rank, how, f"{count}, r, &index_, &flag, {one}", "flag", count)
        elif how in ("Testsome", "Waitsome"):
            self.poll(rank, how, f"{count}, r, &flag, indices, {many}", "(flag == MPI_UNDEFINED ? left : flag)", count)
        for index in range(count):
            if how == "Wait":
                self.call(rank, how, f"&r[{index}]", one)
            elif how == "Waitany":
                self.call(rank, how, count, "r", "&index_", one)
            elif how == "Test":
                self.poll(rank, how, f"&r[{index}], &flag, {one}", "flag", 1)

    def collective(self, local, remote):
        is_inter = local is not remote
        names = ["Bcast", "Reduce", "Allreduce", "Gather", "Gatherv", "Scatter", "Scatterv", "Allgather", "Allgatherv",
                 "Alltoall", "Alltoallv", "Alltoallw"]
        name = self.random.choice(names + ["Scan", "Exscan", "Reduce_scatter", "Reduce_scatter_block"] * (not is_inter))
        is_blocking = self.random.random() < 0.5
        # MPICH 4.0 aborts, also without the shim, on an MPI_Ialltoallw in place with types of different sizes.
        kinds_in_place = [INT] if self.is_for_mpich and not is_blocking else BASIC
        plan = Plan(self.random, name, self.random.choice(self.types), local, remote, kinds_in_place)
        for rank in sorted({*local, *remote}):
            arguments, sent, received = plan.part_of(rank)
            if is_blocking:
                self.call(rank, name, *arguments, "comm", sent=sent, received=received)
            else:
                self.call(rank, "I" + name.lower(), *arguments, "comm", "r", sent=sent, received=received)
                self.complete(rank, 1)


def array(values, kind="INTS"):
    return f"{kind}({', '.join(map(str, values))})"


class Plan:
    """One collective. `part_of` gives a rank's arguments, and the bytes that it sends and receives."""

    def __init__(self, chance, name, kind, local, remote, kinds_in_place):
        self.name, self.kind, self.local, self.remote = name, kind, local, remote
        self.in_place = local is remote and chance.random() < 0.4
        self.root, self.count = chance.choice(local), chance.randint(1, 20)
        everyone = sorted({*local, *remote})
        varies = name[-1] in "vw" or name == "Reduce_scatter"
        self.share = {rank: chance.randint(1, 20) if varies else self.count for rank in everyone}
        kinds = kinds_in_place if self.in_place else BASIC
        # Symmetric, as an exchange in place must be.
        self.pair = {frozenset((a, b)): (chance.randint(1, 20) if varies else self.count,
                                         chance.choice(kinds) if name[-1] == "w" else kind)
                     for a in everyone for b in everyone}

    def part_of(self, rank):
        name, kind, count = self.name, self.kind, self.count
        peers = self.remote if rank in self.local else self.local
        is_root, is_member = rank == self.root, self.root in peers
        root = peers.index(self.root) if is_member else "MPI_ROOT" if is_root else "MPI_PROC_NULL"
        source = "MPI_IN_PLACE" if self.in_place else "out"
        places = array(160 * index for index in range(len(peers)))
        shares = [self.share[peer] for peer in peers]
        own, own_bytes, all_bytes = [self.share[rank], kind.name], self.share[rank] * kind.size, sum(shares) * kind.size
        blocks = [array(shares), places, kind.name] if name[-1] == "v" else [count, kind.name]
        if name == "Bcast":
            return ["in[0]", count, kind.name, root], is_root * own_bytes, (is_member and not is_root) * own_bytes
        if name == "Reduce":
            return ([source if is_root else "out", "in[0]", count, INT.name, "MPI_SUM", root],
                    is_member * 4 * count, is_root * 4 * count)
        if name in ("Allreduce", "Scan", "Exscan"):
            gets_nothing = name == "Exscan" and rank == peers[0]
            return [source, "in[0]", count, INT.name, "MPI_SUM"], 4 * count, 0 if gets_nothing else 4 * count
        if name.startswith("Reduce_scatter"):
            counts = count if name.endswith("block") else array(shares)
            return [source, "in[0]", counts, INT.name, "MPI_SUM"], 4 * sum(shares), 4 * self.share[rank]
        if name.startswith("Allgather"):
            mine = [source, NO_COUNT, NO_TYPE] if self.in_place else [source, *own]
            return [*mine, "in[0]", *blocks], own_bytes, all_bytes
        if name.startswith("Alltoall"):
            return self.exchange_of(rank, peers, places)
        ignored = ["NULL", "NULL", NO_TYPE] if name[-1] == "v" else [NO_COUNT, NO_TYPE]
        at_root = ["in[0]", *(blocks if is_root else ignored)]
        mine = ["MPI_IN_PLACE", NO_COUNT, NO_TYPE] if self.in_place and is_root else ["in[1]", *own]
        if name.startswith("Gather"):
            return [*mine, *at_root, root], is_member * own_bytes, is_root * all_bytes
        return [*at_root, *mine, root], is_root * all_bytes, is_member * own_bytes

    def exchange_of(self, rank, peers, places):
        counts, kinds = zip(*(self.pair[frozenset((rank, peer))] for peer in peers))
        side, ignored = {
            "Alltoall": ([self.count, self.kind.name], [NO_COUNT, NO_TYPE]),
            "Alltoallv": ([array(counts), places, self.kind.name], ["NULL", "NULL", NO_TYPE]),
            "Alltoallw": ([array(counts), places, array((kind.name for kind in kinds), "TYPES")], ["NULL"] * 3),
        }[self.name]
        size = sum(count * kind.size for count, kind in zip(counts, kinds))
        return [*(["MPI_IN_PLACE", *ignored] if self.in_place else ["out", *side]), "in[0]", *side], size, size
