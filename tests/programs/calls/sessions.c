/* Sessions, alone and mixed with MPI_Init. Each use of one makes two barriers and computes for 20 ms. */
#include "tests/programs/naps.h"
#include "tests/programs/scenario.h"

struct use {
  MPI_Session session;
  MPI_Comm everyone;
};

static struct use open_use(const char* tag, MPI_Info info) {
  struct use use;
  MPI_Group group;
  MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &use.session);
  MPI_Group_from_session_pset(use.session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &use.everyone);
  MPI_Group_free(&group);
  MPI_Comm_rank(use.everyone, &rank);
  MPI_Barrier(use.everyone);
  return use;
}

static void work_in(const struct use* use) {
  usleep(20000);
  MPI_Barrier(use->everyone);
}

static void close_use(struct use use) {
  work_in(&use);
  MPI_Comm_free(&use.everyone);
  MPI_Session_finalize(&use.session);
}

static void one(void) { close_use(open_use("one", MPI_INFO_NULL)); }

static void disconnected(void) {
  struct use use = open_use("one", MPI_INFO_NULL);
  work_in(&use);
  MPI_Comm_disconnect(&use.everyone);
  MPI_Session_finalize(&use.session);
}

static void strict(void) {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "strict_finalize", "1");
  close_use(open_use("one", info));
  MPI_Info_free(&info);
}

static void one_after_another(void) {
  one();
  close_use(open_use("two", MPI_INFO_NULL));
}

static void overlapping(void) {
  const struct use first = open_use("one", MPI_INFO_NULL);
  const struct use second = open_use("two", MPI_INFO_NULL);
  close_use(first);
  close_use(second);
}

static void world(void) {
  barriers(1);
  usleep(20000);
  barriers(1);
}

static void then_world(void) {
  one();
  start();
  world();
  MPI_Finalize();
}

static void around_world(void) {
  const struct use use = open_use("one", MPI_INFO_NULL);
  start();
  world();
  MPI_Finalize();
  close_use(use);
}

static void inside_world(void) {
  one();
  world();
}

static void never_together(void) {
  struct use use;
  MPI_Group group;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &use.session);
  MPI_Group_from_session_pset(use.session, "mpi://SELF", &group);
  MPI_Comm_create_from_group(group, "alone", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &use.everyone);
  MPI_Group_free(&group);
  MPI_Barrier(use.everyone);
  close_use(use);
}

MAIN(SCENARIO(NULL, one), SCENARIO(NULL, disconnected), SCENARIO(NULL, strict),
     SCENARIO(NULL, one_after_another), SCENARIO(NULL, overlapping), SCENARIO(NULL, then_world),
     SCENARIO(NULL, around_world), SCENARIO(start, inside_world), SCENARIO(NULL, never_together))
