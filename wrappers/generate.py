"""Makes the shim's entry points, the back ends' wrappers and the core's list of call kinds from calls.table.

Usage: generate.py TABLE OUTPUT_FOLDER
"""

import sys
from dataclasses import dataclass
from pathlib import Path

# The C type of each role. {count} is int, or MPI_Count in a `_c` function.
ROLES = {
    "_": "Word",
    "address": "void*",
    "buffer": "const void*",
    "comm": "MPI_Comm",
    "count": "{count}",
    "counts": "const {count}*",
    "file": "MPI_File",
    "file_pointer": "MPI_File*",
    "flag": "int*",
    "group": "MPI_Group",
    "index": "int*",
    "indices": "int*",
    "int": "int",
    "large_count": "MPI_Count",
    "message": "MPI_Message*",
    "new_comm": "MPI_Comm*",
    "old_comm": "MPI_Comm*",
    "op": "MPI_Op",
    "peeked": "const MPI_Request*",
    "rank": "int",
    "request": "MPI_Request*",
    "request_handle": "MPI_Request",
    "requests": "MPI_Request*",
    "status": "MPI_Status*",
    "statuses": "MPI_Status*",
    "tag": "int",
    "type": "MPI_Datatype",
    "types": "const MPI_Datatype*",
    "window": "MPI_Win",
    "window_pointer": "MPI_Win*",
}

# In a call with a rule, arguments with these roles go to the form, and the rest to the rule.
FORM_ROLES = ("request", "status")

# Functions for which the `mpi` module has a second procedure, taking a C pointer.
WITH_C_POINTER = ("MPI_Alloc_mem", "MPI_Win_allocate", "MPI_Win_allocate_shared", "MPI_Win_shared_query")

# How many extra arguments a variadic call forwards: as many as registers carry.
VARIADIC_WORDS = 5

# How many words the PMPI and Fortran entries forward for most calls that communicate.
FEW_WORDS = 8

NOTICE = "Generated from calls.table by generate.py."


@dataclass(frozen=True)
class Call:
    name: str
    mode: str
    operation: str
    form: str
    rule: str
    roles: tuple[str, ...]
    variadic: bool
    # Whether it is collective over a window or a file.
    is_joint: bool

    @property
    def joint_argument(self) -> str:
        return f"a{next(position for position, role in enumerate(self.roles) if role in ('file', 'window'))}"

    @property
    def types(self) -> list[str]:
        count = "MPI_Count" if self.name.endswith("_c") else "int"
        return [ROLES[role].format(count=count) for role in self.roles]

    @property
    def has_few_words(self) -> bool:
        """Fortran adds an error code, and a length for each string, which these kinds of call do not take."""
        takes_no_string = bool(self.rule) or self.operation in ("request", "probe") or self.form == "query"
        return takes_no_string and len(self.roles) < FEW_WORDS

    @property
    def is_seldom(self) -> bool:
        """Whether it sets something up or goes to a file, so that its wrapper had better be small than quick."""
        return self.name.startswith(("MPI_File_", "MPI_T_")) or self.form in ("persistent", "derive", "share", "assemble") or (
            self.form == "timed" and self.operation == "none" and not self.name.startswith(("MPI_Pack", "MPI_Unpack")))

    @property
    def fortran_names(self) -> list[str]:
        lower = self.name.lower()
        if self.name.startswith("MPI_T_"):
            return []
        if self.name.endswith("_c"):
            # The standard's names, and the older ones of MPICH 4.0.
            return [f"{lower}_f08_", f"{lower}_f08ts_", f"{lower[:-2]}_f08_large_", f"{lower[:-2]}_f08ts_large_"]
        suffixes = ["_", "_f08_", "_f08ts_"] + (["_cptr_"] if self.name in WITH_C_POINTER else [])
        return [lower + suffix for suffix in suffixes]


def read_table(path: Path) -> list[Call]:
    calls: list[Call] = []
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if not line.strip() or line.startswith("#"):
            continue
        name, kind, body, *words = line.split()
        mode, _, operation = ("returns:none" if kind == "-" else kind).partition(":")
        form, _, rule = body.partition(":")
        roles = tuple(word for word in words if word not in ("+c", "+joint", "..."))
        if unknown := [role for role in roles if role not in ROLES]:
            raise SystemExit(f"{path}:{number}: unknown role {unknown[0]}")
        names = [name, name + "_c"] if "+c" in words else [name]
        calls += [Call(each, mode, operation, form, rule, roles, "..." in words, "+joint" in words) for each in names]
    return calls


def collective_target(call: Call, comm: str, read: list[tuple[str, str]]) -> str:
    """A blocking collective also records its root and its sizes, unless those may differ between its members."""
    if call.form != "blocking" or call.operation.startswith("neighbor"):
        return f"joining({comm})"
    root = next((name for role, name in read if role == "rank"), "-1")
    sizes = [f"stored_bytes({count}, {name})" for (role, count), (_, name) in zip(read, read[1:]) if role == "count"]
    return f"agreeing({', '.join([comm, root] + ([] if 'counts' in call.roles else sizes))})"


def wait_targets_of(call: Call, read: list[tuple[str, str]]) -> str:
    """What a call with a rule may wait for: a message for each rank with a tag, or else its communicator's members."""
    comm = next((name for role, name in read if role == "comm"), None)
    if comm is None:
        return f"WaitTargets(joining({call.joint_argument}))" if call.is_joint else "WaitTargets(kUnknownTarget)"
    envelopes = [f"{rank}, {tag}, {comm}" for (_, rank), (role, tag) in zip(read, read[1:]) if role == "tag"]
    directions = ["receiving"] if call.operation == "receive" else ["sending", "receiving"]
    messages = [f"{direction}({envelope})" for direction, envelope in zip(directions, envelopes)]
    return f"WaitTargets({', '.join(messages) or collective_target(call, comm, read)})"


def wrapper(call: Call, index: int) -> str:
    types = call.types + ["Word"] * (VARIADIC_WORDS if call.variadic else 0)
    names = [f"a{position}" for position in range(len(types))]
    parameters = ", ".join(f"{kind} {name}" for kind, name in zip(types, names))
    everything = ", ".join(names)
    read = [(role, name) for role, name in zip(call.roles, names) if role != "_"]
    if call.is_joint and not call.form.endswith("split_read"):
        del read[0]
    if call.rule:
        for_rule = ", ".join(name for role, name in read if role not in FORM_ROLES)
        passed = [f"[&] {{ return rules::{call.rule}({for_rule}); }}", wait_targets_of(call, read)]
        passed += [name for role, name in read if role in FORM_ROLES]
    else:
        passed = [name for _, name in read]
    signature = "<int (*)(int, ...)>" if call.variadic else ""
    body = f"forms::{call.form}({', '.join(['call', 'next'] + passed)})"
    if call.is_joint:
        body = f"forms::together(call, {call.joint_argument}, [&] {{ return {body}; }})"
    return (
        f"{'[[gnu::cold]] ' if call.is_seldom else ''}int {call.name}_wrapper({parameters}) {{\n"
        f"  const Call call({index}, __builtin_return_address(0), __builtin_dwarf_cfa());\n"
        f"  const auto next = [&] {{ return call.next{signature}({everything}); }};\n"
        f"  if (!call.is_watched()) return next();\n"
        f"  return {body};\n"
        f"}}\n"
    )


def wrappers_source(calls: list[Call]) -> str:
    bodies = "\n".join(wrapper(call, index) for index, call in enumerate(calls))
    rows = "".join(f"    reinterpret_cast<void*>({call.name}_wrapper),\n" for call in calls)
    few_words = ", ".join(str(call.has_few_words).lower() for call in calls)
    return (
        f"// {NOTICE}\n"
        '#include "wrappers/forms/forms.hpp"\n\n'
        f"namespace taushim {{\nnamespace {{\n\n{bodies}\n}}  // namespace\n\n"
        f"const std::array<void*, TAUSHIM_CALLS> kWrappers = {{\n{rows}}};\n\n"
        f"static_assert(kFewWords == {FEW_WORDS});\n"
        f"const std::array<bool, TAUSHIM_CALLS> kHasFewWords = {{{few_words}}};\n\n}}  // namespace taushim\n"
    )


def entry_list(calls: list[Call]) -> str:
    """Entry n is call n's MPI_ name, the PMPI_ names follow in the same order, and then the Fortran ones."""
    entries = [("C_ENTRY", call.name, index) for index, call in enumerate(calls)]
    entries += [("NOTED_ENTRY", "P" + call.name, index) for index, call in enumerate(calls)]
    entries += [("NOTED_ENTRY", name, index) for index, call in enumerate(calls) for name in call.fortran_names]
    rows = (f"{kind}({name}, {entry}, {call})\n" for entry, (kind, name, call) in enumerate(entries))
    return f"/* {NOTICE} */\n" + "".join(rows)


def counts_header(calls: list[Call]) -> str:
    entries = 2 * len(calls) + sum(len(call.fortran_names) for call in calls)
    bounds = ("initialize", "finalize", "open_session", "close_session")
    indices = [f"(call) == {index}" for index, call in enumerate(calls) if call.form in bounds]
    return (
        f"/* {NOTICE} */\n#pragma once\n"
        f"#define TAUSHIM_CALLS {len(calls)}\n"
        f"#define TAUSHIM_ENTRIES {entries}\n"
        f"#define TAUSHIM_CALL_INIT {[call.name for call in calls].index('MPI_Init')}\n"
        f"#define TAUSHIM_STARTS_OR_ENDS_MPI(call) ({' || '.join(indices)})\n"
    )


def kind_rows(calls: list[Call]) -> str:
    """Sorted without regard to case, since TAU's profiles of Fortran programs may spell a name in capitals."""
    plain = {call.name for call in calls}
    rows = []
    for call in sorted(calls, key=lambda each: each.name.upper()):
        base = call.name.removesuffix("_c") if call.name.removesuffix("_c") in plain else call.name
        rows.append(f'{{"{call.name}", {{"{base}", CallMode::{call.mode}, CallOperation::{call.operation}}}}},\n')
    return f"// {NOTICE}\n" + "".join(rows)


def main(table: str, folder: str) -> None:
    calls = [call for call in read_table(Path(table)) if call.form != "pass"]
    output = Path(folder)
    output.mkdir(parents=True, exist_ok=True)
    (output / "wrappers.cpp").write_text(wrappers_source(calls), encoding="utf-8")
    (output / "call_kinds.inc").write_text(kind_rows(calls), encoding="utf-8")
    (output / "entries.inc").write_text(entry_list(calls), encoding="utf-8")
    (output / "entry_counts.h").write_text(counts_header(calls), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
