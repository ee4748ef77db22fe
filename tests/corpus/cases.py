"""The corpus: real jobs whose cause is known from how it was brought about. The labels are model-labelled.

A job is a shell command that runs in a folder of its own, after its `prepare` script. `record.py` sets these variables:
OPENMPI and MPICH start two ranks with a core each, UNBOUND starts Open MPI's ranks anywhere, and PROGRAMS is the
folder of that name.
"""
from dataclasses import dataclass

LIBRARIES = "/usr/lib/$(uname -m)-linux-gnu"
REFERENCE_BLAS = f"LD_LIBRARY_PATH={LIBRARIES}/blas:{LIBRARIES}/lapack"
OPENBLAS = f"LD_LIBRARY_PATH={LIBRARIES}/openblas-pthread"
ONE_CORE = "$UNBOUND -n 2 taskset -c 0"
TWO_THREADS = "OMP_NUM_THREADS=2 $UNBOUND -n 2"
# The share of CPU 1 that a process outside the job takes.
BUSY, NOISY = 1, 0.03


@dataclass
class Case:
    name: str
    # The kind of the right first finding, or "healthy".
    kind: str
    fault: str
    job: str
    # The same job with the fault cured, where there is a cure that two cores can show.
    cured: str = ""
    prepare: str = ""
    neighbour: float = 0
    # Text that the first finding must have, in its claim or its evidence.
    names: str = ""
    # The rank that it must blame, if any.
    late_rank: int | None = None
    # A lesser fault that the job really has too.
    also: str = ""


def healthy(name, job, prepare, is_noisy=False):
    if is_noisy:
        return Case(f"{name}-noisy", "healthy", "none; a neighbour takes 3% of a CPU", job, prepare=prepare, neighbour=NOISY)
    return Case(name, "healthy", "none", job, prepare=prepare)


def lammps():
    def box(filled, extra="", steps=400, cells="32 0 12 0 12"):
        return (f"printf '%s\\n' 'units lj' 'processors * 1 1' 'lattice fcc 0.8442' 'region box block 0 {cells}' "
                f"'region left block {filled} 0 12 0 12' 'create_box 1 box' 'create_atoms 1 region left' 'mass 1 1.0' "
                "'velocity all create 0.7 1234 loop geom' 'pair_style lj/cut 2.5' 'pair_coeff 1 1 1.0 1.0' 'neighbor 0.3 bin' "
                f"'fix 1 all nve' {extra} 'run {steps}'")

    def pair(faulty, cured):
        return f"{faulty} > in; {cured} > cured"

    job, cured, balance = "lmp -log none -in in", "lmp -log none -in cured", "'balance 1.0 shift x 20 1.0'"
    full, small = box("0 32") + " > in", box("0 4", steps=30000, cells="4 0 3 0 3") + " > in"
    yield Case("lammps-half-box", "imbalance", "atoms fill half of the box", f"$OPENMPI {job}", f"$OPENMPI {cured}",
               pair(box("1 15", steps=600), box("1 15", balance, 600)), late_rank=0)
    yield Case("lammps-two-thirds", "imbalance", "atoms fill two thirds of the box", f"$OPENMPI {job}", f"$OPENMPI {cured}",
               pair(box("1 22", steps=500), box("1 22", balance, 500)), late_rank=0)
    yield Case("lammps-dump", "file_io", "a text dump every other step", f"$OPENMPI {job}", f"$OPENMPI {cured}",
               pair(box("0 32", "'dump 1 all custom 2 dump.txt id x y z vx vy vz'", 200), box("0 32", steps=200)), names="Dump")
    yield Case("lammps-tcp", "slow_transport", "OMPI_MCA_btl=self,tcp", f"OMPI_MCA_btl=self,tcp $OPENMPI {job}",
               f"$OPENMPI {job}", small)
    yield Case("lammps-one-core", "shared_cores", "both ranks on one core", f"{ONE_CORE} {job}", f"$OPENMPI {job}",
               box("0 32", steps=200) + " > in")
    yield Case("lammps-neighbour", "cpu_contention", "a busy neighbour", f"$OPENMPI {job}", f"$OPENMPI {job}", full, BUSY)
    yield healthy("lammps", f"$OPENMPI {job}", full)
    yield healthy("lammps", f"$OPENMPI {job}", full, True)


def electronic_structure():
    pw = "pw.x -in $PROGRAMS/silicon.in"
    good = f"{OPENBLAS} $OPENMPI {pw}"
    yield Case("espresso-blas", "slow_library", "the reference BLAS", f"{REFERENCE_BLAS} $OPENMPI {pw}", good, names="zgemm_")
    yield Case("espresso-one-rank", "unused_cpus", "one rank on two allocated CPUs",
               f"PBS_JOBID=7 PBS_NP=2 {OPENBLAS} $UNBOUND -n 1 {pw}", good)
    yield Case("espresso-threads", "shared_cores", "two OpenBLAS threads on each of two ranks",
               f"{OPENBLAS} {TWO_THREADS} {pw}", good)
    yield healthy("espresso", good, "")
    yield healthy("espresso", good, "", True)

    elk = ("printf '%s\\n' tasks 0 '' avec '5.13 5.13 0' '5.13 0 5.13' '0 5.13 5.13' '' "
           "sppath \"'/usr/share/elk-lapw/species/'\" "
           "'' atoms 1 \"'Si.in'\" 2 '0 0 0' '0.25 0.25 0.25' '' ngridk '4 4 4' '' vkloff '0.25 0.5 0.625' '' maxscl 5 > elk.in")
    good = f"{OPENBLAS} $OPENMPI elk-lapw"
    yield Case("elk-blas", "slow_library", "the reference BLAS", f"{REFERENCE_BLAS} $OPENMPI elk-lapw", good, elk)

    water = ("printf '%s\\n' 'start water' geometry 'O 0 0 0.117' 'H 0 0.757 -0.469' 'H 0 -0.757 -0.469' end basis "
             "'* library aug-cc-pvtz' end dft 'xc b3lyp' direct end 'task dft energy' > water.nw")
    good = f"rm -f water.[!n]*; {OPENBLAS} $OPENMPI nwchem.openmpi water.nw"
    yield Case("nwchem-neighbour", "cpu_contention", "a busy neighbour", good, good, water, BUSY)
    yield healthy("nwchem", good, water)


def gromacs():
    def water(steps):
        return ("printf '%s\\n' '#include \"oplsaa.ff/forcefield.itp\"' '#include \"oplsaa.ff/spc.itp\"' '[ system ]' water "
                f"'[ molecules ]' > topol.top; printf '%s\\n' 'nsteps = {steps}' 'dt = 0.001' 'coulombtype = PME' > grompp.mdp; "
                "gmx solvate -cs spc216 -box 4 -p topol.top -o conf.gro; gmx grompp -maxwarn 3")

    mdrun = "gmx_mpi mdrun -pin off -notunepme -nobackup"
    yield Case("gromacs-threads", "shared_cores", "a thread for each core on each rank", f"{TWO_THREADS} {mdrun}",
               f"$OPENMPI {mdrun}", water(30))
    yield healthy("gromacs", f"$OPENMPI {mdrun}", water(700))
    yield healthy("gromacs", f"$OPENMPI {mdrun}", water(700), True)


def openfoam():
    def cavity(folder, share, steps=10, write_interval=1000):
        return (f"cp -r /usr/share/doc/openfoam-examples/examples/incompressible/icoFoam/cavity/cavity {folder}; (cd {folder}; "
                "sed -i 's/(20 20 1)/(160 160 1)/' system/blockMeshDict; "
                f"sed -i 's/^endTime.*/endTime {steps * 0.0005};/; s/^deltaT.*/deltaT 0.0005;/; "
                f"s/^writeInterval.*/writeInterval {write_interval};/' system/controlDict; "
                "echo 'FoamFile { version 2.0; format ascii; class labelList; object owners; }' "
                f"\"($(seq 25600 | awk '{{print ($1 > 25600 * {share})}}'))\" > constant/owners; "
                "echo 'FoamFile { version 2.0; format ascii; class dictionary; object decomposeParDict; } numberOfSubdomains 2; "
                "method manual; coeffs { dataFile \"owners\"; }' > system/decomposeParDict; blockMesh; decomposePar);")

    even = "$OPENMPI icoFoam -parallel -case even"
    yield Case("openfoam-cells", "imbalance", "90% of the cells on one rank", "$OPENMPI icoFoam -parallel -case uneven", even,
               cavity("uneven", 0.9) + cavity("even", 0.5), late_rank=0)
    yield healthy("openfoam", even, cavity("even", 0.5, 20))
    yield healthy("openfoam", even, cavity("even", 0.5, 20), True)


def other_applications():
    hpcc = ("echo '  out 8 1 500 1 80 0 1 1 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8  0 1200 0 40 ' "
            "| tr ' ' '\\n' > hpccinf.txt")
    yield Case("hpcc-one-core", "shared_cores", "both ranks on one core",
               f"{OPENBLAS} OMPI_MCA_mpi_yield_when_idle=1 {ONE_CORE} hpcc", f"{OPENBLAS} $OPENMPI hpcc", hpcc)
    alignment = ("awk 'BEGIN { print 36, 400; for (i = 0; i < 400; ++i) base[i] = int(4 * rand()); for (t = 0; t < 36; ++t) {"
                 " printf \"taxon%-5d\", t; for (i = 0; i < 400; ++i) { if (rand() < 0.05) base[i] = int(4 * rand());"
                 " printf \"%s\", substr(\"ACGT\", base[i] + 1, 1) } print \"\" } }' > taxa")
    yield Case("tree-puzzle", "idle_ranks", "rank 0 only hands out tasks", "echo y | $OPENMPI tree-ppuzzle taxa",
               "echo y | OMPI_MCA_mpi_yield_when_idle=1 $UNBOUND -n 3 tree-ppuzzle taxa", alignment)


def python():
    script = "/usr/bin/python3 $PROGRAMS/scripts.py"

    def case(name, kind, fault, setting="", **rest):
        job = f"{setting} $OPENMPI {script} {name}"
        return Case(f"python-{name.replace('_', '-')}", kind, fault, job, f"{job} cured", **rest)

    no_cache = "PYTHONDONTWRITEBYTECODE=1 PYTHONPYCACHEPREFIX=/nonexistent"
    yield case("loop", "interpreter", "a loop in pure Python", names="loop")
    yield case("elements", "interpreter", "a loop over the elements of NumPy's arrays", names="elements")
    yield case("serial_setup", "serial_phase", "rank 0 parses text before the solver", prepare=f"{script} make_mesh",
               names="read_mesh", late_rank=0)
    yield case("late_mpi", "slow_start", "large imports without a cache, before MPI_Init", no_cache)
    yield case("early_mpi", "slow_start", "large imports without a cache, after MPI_Init", no_cache)
    yield case("pickles", "slow_library", "lists are sent by pickle", names="pickle")
    yield case("many_files", "file_io", "a folder and a file for each result", names="many_files")
    yield case("hdf5_columns", "slow_io", "h5py writes a column at a time")
    farm = "/usr/bin/python3 -m mpi4py.futures $PROGRAMS/scripts.py farm"
    yield Case("python-farm", "idle_ranks", "rank 0 only hands out tasks", f"$OPENMPI {farm}", f"$UNBOUND -n 3 {farm}")
    yield healthy("python-arrays", f"$OPENMPI {script} arrays", "")
    yield healthy("python-short-steps", f"$OPENMPI {script} short_steps", "")


def builds():
    def build(flags):
        return f"mpicxx.openmpi -DOMPI_SKIP_MPICXX $PROGRAMS/stencil.cpp {flags};"

    for name, flags in ("O0", "-g -O0"), ("O0-no-debug", "-O0"), ("checks", "-g -O2 -fsanitize=undefined"):
        yield Case(f"stencil-{name}", "unoptimised_code", f"built with {flags}", "$OPENMPI ./slow", "$OPENMPI ./fast",
                   build(f"{flags} -o slow") + build("-g -O2 -o fast"))
    yield Case("fortran-prints", "file_io", "a line of standard output in each step", "$OPENMPI ./chatty 1 > log",
               "$OPENMPI ./chatty 100000 > log", "mpif90.openmpi -g -O2 $PROGRAMS/chatty.f90 -o chatty", names="standard output")


def small_jobs():
    def build(mpi):
        return f"mpicc.{mpi} -g -O1 -D_GNU_SOURCE -fopenmp -I$PROGRAMS/../../.. $PROGRAMS/small_jobs.c -o job"

    def case(name, kind, fault, launcher="$OPENMPI", has_cure=True, **expected):
        job = f"{launcher} ./job {name}"
        return Case(name.replace("_", "-"), kind, fault, job, f"{job} cured" if has_cure else "",
                    build("mpich" if launcher == "$MPICH" else "openmpi"), **expected)

    crowded = "OMPI_MCA_mpi_yield_when_idle=1 $UNBOUND -n"
    yield case("uneven", "imbalance", "rank 1 has four times the work", "$MPICH", late_rank=1)
    yield case("slightly_uneven", "imbalance", "rank 1 also rebuilds a mesh", names="rebuild_mesh", late_rank=1)
    yield case("two_uneven_phases", "imbalance", "two uneven phases cancel in the totals")
    yield case("moving_load", "moving_imbalance", "the loaded rank changes in each step")
    yield case("drifting_speed", "uneven_speed", "ranks take turns at being 1.6 times slower", has_cure=False)
    yield case("serial_step", "serial_phase", "rank 0 alone rebuilds a mesh in each step", names="rebuild_mesh", late_rank=0)
    yield case("polled_wait", "imbalance", "rank 0 polls for the slower rank 1", late_rank=1)
    yield case("chain", "late_sender", "one of four ranks works at a time, on two cores", f"{crowded} 4", False, late_rank=0,
               also="shared_cores")
    yield case("sends_late", "late_sender", "rank 0 computes before it sends", late_rank=0)
    yield case("receives_late", "late_receiver", "rank 1 computes before it receives", late_rank=1)
    yield case("passive_target", "no_progress", "the target of a lock stays out of MPI", "$MPICH", late_rank=1)
    yield case("busy_manager", "manager_bottleneck", "rank 0 prepares tasks slowly", f"{crowded} 3", False, late_rank=0,
               also="shared_cores")
    yield case("small_messages", "tiny_messages", "a message for each number")
    yield case("large_messages", "communication", "32 MiB for 3 ms of work")
    yield case("child", "sleeping", "ranks wait for child processes, of which rank 1's is slow", has_cure=False, names="child")
    yield case("sleeps", "sleeping", "a timer in each step", names="sleeps")
    yield case("fresh_pages", "kernel_time", "fresh pages in each step", names="page faults")
    yield case("allocations", "kernel_time", "a million allocations in each step", names="allocat")
    yield case("looks_up_names", "file_io", "30,000 calls of stat in each step", names="looks_up_names")
    yield case("formats_output", "file_io", "rank 0 prints numbers to a file", names="write_field", late_rank=0)
    yield case("serial_in_threads", "idle_threads", "a part of each step has one thread", "OMP_NUM_THREADS=2 $UNBOUND -n 1",
               names="rebuild_mesh")
    yield case("waits_for_spawned_job", "idle_ranks", "the rank waits for a job that it spawned", "$UNBOUND -n 1", False,
               names="another job")
    yield case("leaks", "memory_growth", "3 MiB are lost in each step", has_cure=False)
    yield Case("other-launcher", "separate_jobs", "MPICH's launcher starts a program built with Open MPI", "$MPICH ./job even",
               "$OPENMPI ./job even", build("openmpi"))
    yield Case("progress-thread", "shared_cores", "MPICH's progress thread shares each rank's core",
               "MPIR_CVAR_ASYNC_PROGRESS=1 $MPICH ./job even", "$MPICH ./job even", build("mpich"), names="progress thread")
    yield healthy("even", "$MPICH ./job even", build("mpich"))


CASES = [*lammps(), *electronic_structure(), *gromacs(), *openfoam(), *other_applications(), *python(), *builds(), *small_jobs()]
