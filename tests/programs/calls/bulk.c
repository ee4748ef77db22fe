/* Collective, one-sided and file scenarios. */
#include "tests/programs/naps.h"
#include "tests/programs/scenario.h"

static int out[1000];
static int in[1000];

static void allgather_in_place(void) {
  in[2 * (size_t)rank] = rank + 5;
  MPI_Allgather(MPI_IN_PLACE, 999, MPI_DATATYPE_NULL, in, 2, MPI_INT, WORLD);
  CHECK(in[0] == 5 && in[2] == 6);
}

static void alltoallv(void) {
  const int counts[] = {rank + 1, rank + 2, rank + 3};
  const int places[] = {0, 10, 20};
  if (strcmp(arguments[2], "in-place") == 0) {
    MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, MPI_DATATYPE_NULL, in, counts, places, MPI_INT, WORLD);
  } else {
    MPI_Alltoallv(out, counts, places, MPI_INT, in, counts, places, MPI_INT, WORLD);
  }
}

static void* heap_copy(const void* items, size_t bytes) {
  void* copy = malloc(bytes);
  CHECK(copy != NULL);
  return memcpy(copy, items, bytes);
}

/* The arrays are on the heap and have exactly two entries, so a sanitizer notices if taushim reads past
 * them. */
static void neighbours(void) {
  MPI_Comm line;
  const int periodic = strcmp(arguments[2], "ring") == 0;
  MPI_Cart_create(WORLD, 1, &size, &periodic, 0, &line);
  int* counts = heap_copy((int[]){1, 1}, sizeof(int[2]));
  int* places = heap_copy((int[]){0, 1}, sizeof(int[2]));
  MPI_Aint* offsets = heap_copy((MPI_Aint[]){0, sizeof(int)}, sizeof(MPI_Aint[2]));
  MPI_Datatype* types = heap_copy((MPI_Datatype[]){MPI_INT, MPI_INT}, sizeof(MPI_Datatype[2]));
  MPI_Neighbor_alltoallv(out, counts, places, MPI_INT, in, counts, places, MPI_INT, line);
  MPI_Neighbor_alltoallw(out, counts, offsets, types, in, counts, offsets, types, line);
  MPI_Neighbor_allgather(out, 3, MPI_INT, in, 3, MPI_INT, line);
  free(counts);
  free(places);
  free(offsets);
  free(types);
}

/* Rank 0 feeds all the others. */
static void star(void) {
  MPI_Comm graph;
  MPI_Request request;
  const int others[] = {1, 2};
  const int centre = 0;
  const int weights[] = {1, 1};
  MPI_Dist_graph_create_adjacent(WORLD, rank == 0 ? 0 : 1, &centre, weights, rank == 0 ? 2 : 0, others,
                                 weights, MPI_INFO_NULL, 0, &graph);
  MPI_Ineighbor_alltoall(out, 5, MPI_INT, in, 5, MPI_INT, graph, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void one_sided(void) {
  MPI_Win window;
  MPI_Request request;
  int* shared = NULL;
  const int peer = 1 - rank;
  MPI_Win_allocate(4000, sizeof(int), MPI_INFO_NULL, WORLD, &shared, &window);
  MPI_Win_lock_all(0, window);
  MPI_Put(out, 3, MPI_INT, peer, 0, 3, MPI_INT, window);
  MPI_Put(out, 3, MPI_INT, MPI_PROC_NULL, 0, 3, MPI_INT, window);
  MPI_Get(in, 5, MPI_INT, peer, 10, 5, MPI_INT, window);
  MPI_Accumulate(out, 7, MPI_INT, peer, 20, 7, MPI_INT, MPI_SUM, window);
  MPI_Get_accumulate(out, 2, MPI_INT, in + 10, 2, MPI_INT, peer, 30, 2, MPI_INT, MPI_SUM, window);
  MPI_Fetch_and_op(NULL, in + 20, MPI_INT, peer, 40, MPI_NO_OP, window);
  MPI_Rget(in + 40, 9, MPI_INT, peer, 60, 9, MPI_INT, window, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

static void write_file(void) {
  MPI_File file;
  MPI_File_open(WORLD, "ints", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  MPI_File_write_at_all(file, (MPI_Offset)rank * 400, out, 100, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
}

/* The file has 800 bytes, so the first read gets less than it asks for. */
static void read_file(void) {
  MPI_File file;
  MPI_Request request;
  write_file();
  MPI_File_open(WORLD, "ints", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
  MPI_File_read_at(file, 700, in, 100, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_iread_at(file, 0, in, 30, MPI_INT, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_read_at_all_begin(file, 0, in, 11, MPI_INT);
  MPI_File_read_at_all_end(file, in, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
}

MAIN(SCENARIO(start, allgather_in_place), SCENARIO(start, alltoallv), SCENARIO(start, neighbours),
     SCENARIO(start, star), SCENARIO(start, one_sided), SCENARIO(start, write_file),
     SCENARIO(start, read_file))
