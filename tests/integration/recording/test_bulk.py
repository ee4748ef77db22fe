"""Bytes of collective, one-sided, file and MPI-4 calls."""
import pytest

from tau_files import Message, Profile, Trace


def test_in_place_ignores_the_send_arguments(mpi):
    assert mpi.run(2, "bulk.c", "allgather_in_place").report.moved(1, "MPI_Allgather") == (1, 8, 16)


@pytest.mark.parametrize("how", ["apart", "in-place"])
def test_alltoallv(mpi, how):
    report = mpi.run(3, "bulk.c", "alltoallv", how).report
    assert [report.moved(rank, "MPI_Alltoallv") for rank in range(3)] == [(1, 24, 24), (1, 36, 36), (1, 48, 48)]


@pytest.mark.parametrize("shape, neighbours", [("ring", [2, 2, 2, 2]), ("line", [1, 2, 2, 1])])
def test_cartesian_neighbours(mpi, shape, neighbours):
    report = mpi.run(4, "bulk.c", "neighbours", shape).report
    for rank, count in enumerate(neighbours):
        assert report.moved(rank, "MPI_Neighbor_alltoallv") == (1, 4 * count, 4 * count)
        assert report.moved(rank, "MPI_Neighbor_alltoallw") == (1, 4 * count, 4 * count)
        assert report.moved(rank, "MPI_Neighbor_allgather") == (1, 12, 12 * count)


def test_graph_neighbours(mpi):
    report = mpi.run(3, "bulk.c", "star").report
    assert [report.moved(rank, "MPI_Ineighbor_alltoall") for rank in range(3)] == [(1, 40, 0), (1, 0, 20), (1, 0, 20)]


def test_one_sided(mpi):
    report = mpi.run(2, "bulk.c", "one_sided").report
    expected = dict(MPI_Put=(2, 12, 0), MPI_Get=(1, 0, 20), MPI_Accumulate=(1, 28, 0), MPI_Get_accumulate=(1, 8, 8),
                    MPI_Fetch_and_op=(1, 0, 4), MPI_Rget=(1, 0, 36))
    assert {name: report.moved(1, name) for name in expected} == expected


@pytest.mark.parametrize("component", ["ompio", "^ompio"])
def test_file_calls_hide_their_inner_calls(mpi, component):
    job = mpi.run(2, "bulk.c", "write_file", **({"OMPI_MCA_io": component} if mpi.name == "openmpi" else {}))
    assert job.report.counts(0) == {"MPI_File_open": 1, "MPI_File_write_at_all": 1, "MPI_File_close": 1}
    assert job.report.moved(1, "MPI_File_write_at_all") == (1, 400, 0)


def test_file_reads_count_what_arrived(mpi):
    report = mpi.run(2, "bulk.c", "read_file").report
    assert report.moved(0, "MPI_File_read_at") == (1, 0, 100)
    assert report.moved(0, "MPI_File_iread_at") == (1, 0, 120)
    assert report.moved(0, "MPI_File_read_at_all_begin") == (1, 0, 44)


def test_large_counts(large_counts):
    report = large_counts.run(2, "mpi4.c", "large_counts").report
    assert report.moved(0, "MPI_Send_c") == (1, 400, 0) and report.moved(1, "MPI_Recv_c") == (1, 0, 400)
    assert report.moved(1, "MPI_Allgatherv_c") == (1, 12, 20)


def test_a_persistent_collective_counts_at_each_start(mpi4):
    report = mpi4.run(2, "mpi4.c", "persistent_collective").report
    assert report.moved(0, "MPI_Allreduce_init") == (1, 0, 0) and report.moved(0, "MPI_Start") == (3, 60, 60)


def test_partitioned_messages(mpi4):
    report = mpi4.run(2, "mpi4.c", "partitioned").report
    assert report.matrix == {(0, 1): (2, 320)} and report.moved(1, "MPI_Start") == (2, 0, 320)


def test_isendrecv(mpi4):
    job = mpi4.run(2, "mpi4.c", "isendrecv", TAU_TRACE=1)
    assert [job.report.moved(rank, "MPI_Isendrecv") for rank in range(2)] == [(1, 12, 16), (1, 16, 12)]
    assert Trace(job.run, 0).receives == [Message(1, 8, 16)]


def test_a_program_with_sessions_alone(mpi4):
    job = mpi4.run(2, "mpi4.c", "sessions_only")
    assert job.report["complete"] and job.report.matrix == {(0, 1): (1, 8), (1, 0): (1, 8)}
    assert Profile(job.run / "profile.1.0.0").timers["MPI_Barrier()  "].calls == 1


@pytest.mark.parametrize("call", ["any", "all", "some"])
def test_a_look_at_many_requests_counts_their_messages_once(mpi41, call):
    job = mpi41.run(2, "mpi4.c", "look_at_requests", call, TAU_TRACE=1)
    looks = dict(map(int, line.split()) for line in job.stdout.splitlines())
    for rank in range(2):
        assert job.report.counts(rank)[f"MPI_Request_get_status_{call}"] == looks[rank]
        assert job.report.moved(rank, "MPI_Irecv") == (2, 0, 12 + 20)
        assert sorted(Trace(job.run, rank).receives) == [Message(1 - rank, 0, 12), Message(1 - rank, 1, 20)]


def test_a_buffer_of_a_communicator(mpi41):
    report = mpi41.run(2, "mpi4.c", "communicator_buffer").report
    made = "Comm_attach_buffer Bsend Recv Comm_iflush_buffer Wait Comm_flush_buffer Comm_detach_buffer"
    assert report.counts(0) == {f"MPI_{name}": 1 for name in made.split()}
    assert report.matrix == {(0, 1): (1, 28), (1, 0): (1, 28)}
