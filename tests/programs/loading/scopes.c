/* Libraries for test_names.py, one for each macro.
 *   SERIAL      a serial stand-in for MPI, as MUMPS has
 *   SOLVER      its user
 *   PARALLEL    a user of a real MPI
 *   LARGE       one whose only call is of MPI 4, by a weak reference
 *   SESSION     one that starts MPI with a session
 *   OWN_LIBC    one with functions of its own under libc's names
 *   TOOL        another tool for PerfStubs */
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#if defined(SERIAL)
void mpi_comm_size_(const int* comm, int* size, int* error) { *size = 1, *error = *comm - 9; }
int MPI_Init(void) { return 0; }
int MPI_Comm_rank(int comm, int* rank) { return *rank = comm - 9; }
int MPI_Finalize(void) { return 0; }

#elif defined(SOLVER)
void mpi_comm_size_(const int* comm, int* size, int* error);
int MPI_Comm_rank(int comm, int* rank);

int solver_size(void) {
  const int world = 9;
  int size = -1, error = -1, rank = -1;
  mpi_comm_size_(&world, &size, &error);
  MPI_Comm_rank(world, &rank);
  return size + error + rank;
}

#elif defined(OWN_LIBC)
int fprintf(FILE* stream, const char* format, ...) {
  va_list values;
  va_start(values, format);
  fputs("[log] ", stream);
  const int written = vfprintf(stream, format, values);
  va_end(values);
  return written;
}

int own_fscanf(FILE* stream, const char* format, int* place) __asm__("__isoc99_fscanf");
int own_fscanf(FILE* stream, const char* format, int* place) {
  return *place = stream != NULL && format != NULL ? 7 : 0;
}

#elif defined(TOOL)
void ps_tool_initialize(void) { puts("the other tool"); }

#else
#include <mpi.h>

#if defined(PARALLEL)
int start(void) { return MPI_Init(NULL, NULL); }
int end(void) { return MPI_Finalize(); }

int rank(void) {
  int own = -1;
  MPI_Comm_rank(MPI_COMM_WORLD, &own);
  return own;
}

#elif defined(LARGE)
extern int large_send(const void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm) __asm__("MPI_Send_c")
    __attribute__((weak));

int send_if_there(void) {
  return large_send == NULL ? -1 : large_send(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
}

#elif defined(SESSION)
void whole_job(void) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Barrier(comm);
  MPI_Comm_free(&comm);
  MPI_Group_free(&group);
  MPI_Session_finalize(&session);
}
#endif
#endif
