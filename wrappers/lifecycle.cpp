#include "wrappers/lifecycle.hpp"

#include <fmt/format.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "core/base/guest.hpp"
#include "core/base/text.hpp"
#include "core/job/exchange.hpp"
#include "core/job/session.hpp"
#include "wrappers/forms/claims.hpp"
#include "wrappers/private_network.hpp"

namespace taushim::lifecycle {
namespace {

// The first call that starts MPI begins the measurement, be it MPI_Init or MPI_Session_init.
enum class Stage : std::uint8_t { waiting, starting, running };

constinit std::atomic<Stage> stage = Stage::waiting;
constinit thread_local bool under_way = false;
constinit thread_local bool is_the_starter = false;
constinit bool began_with_world = false;
constinit std::atomic<int> open_sessions = 0;
constinit PrivateNetwork* network = nullptr;

// The wrappers call us only while there is one.
Session& session() { return *Session::instance(); }

std::string_view thread_level_name(int level) {
  if (level == MPI_THREAD_SINGLE) return "MPI_THREAD_SINGLE";
  if (level == MPI_THREAD_FUNNELED) return "MPI_THREAD_FUNNELED";
  return level == MPI_THREAD_SERIALIZED ? "MPI_THREAD_SERIALIZED" : "MPI_THREAD_MULTIPLE";
}

Metadata mpi_metadata() {
  Metadata pairs;
  // Larger than any member of either ABI asks for, whichever header we were built with.
  std::string text(16384, '\0');
  int length = 0;
  if (mpi.Get_library_version(text.data(), &length) == MPI_SUCCESS) {
    pairs["MPI Library Version"] =
        trim(replace_all(std::string(split(text.c_str(), '\n').front()), "\t", " "));
  }
  int major = 0, minor = 0;
  if (mpi.Get_version(&major, &minor) == MPI_SUCCESS)
    pairs["MPI Standard Version"] = fmt::format("{}.{}", major, minor);
  if (!began_with_world) return pairs;
  if (mpi.Get_processor_name(text.data(), &length) == MPI_SUCCESS)
    pairs["MPI Processor Name"] = text.substr(0, text.find('\0'));
  int level = 0;
  if (mpi.Query_thread(&level) == MPI_SUCCESS) pairs["MPI Thread Level"] = thread_level_name(level);
  return pairs;
}

bool is_finalized() {
  int flag = 0;
  return mpi.Finalized(&flag) != MPI_SUCCESS || flag != 0;
}

void finish() {
  if (session().recorder().is_stopped()) return;
  if (ThreadRecorder* const thread = this_thread_recorder()) thread->close_open_calls();
  const bool can_talk = network != nullptr && !is_finalized();
  session().finish(can_talk);
  if (!can_talk) return;
  if (session().settings().verbose && network->control().size() > 1)
    unless_it_throws([] { return say(network->traffic()), true; });
  network->close();
}

// MPI_Finalize first deletes the attributes of MPI_COMM_SELF, latest first. Ours was set first, so by now the
// application's callbacks have done their communication, and MPI still works.
int at_safe_point(MPI_Comm /*comm*/, int /*keyval*/, void* /*value*/, void* /*state*/) noexcept {
  const GuestScope guest;
  finish();
  return MPI_SUCCESS;
}

void ask_for_safe_point() {
  int keyval = MPI_KEYVAL_INVALID;
  if (mpi.Comm_create_keyval(communicators::do_not_copy, at_safe_point, &keyval, nullptr) == MPI_SUCCESS) {
    mpi.Comm_set_attr(mpi.self, keyval, nullptr);
  }
}

void before_start(bool with_world) {
  under_way = true;
  Stage expected = Stage::waiting;
  is_the_starter = stage.compare_exchange_strong(expected, Stage::starting);
  if (!is_the_starter) return;
  began_with_world = with_world;
  session().before_init(with_world);
}

void begin(ThreadRecorder& thread, MPI_Group everyone) {
  int rank = 0, size = 0;
  mpi.Group_rank(everyone, &rank);
  mpi.Group_size(everyone, &size);
  records_size_in_wait = session().settings().track_message;
  const Metadata metadata = unless_it_throws([&] {
                              communicators::begin(everyone, rank, size, session().settings().trace);
                              return mpi_metadata();
                            }).value_or(Metadata());
  if (session().after_init(rank, size, metadata, open_site_of_this_thread)) {
    // Static storage, since a failed allocation on one rank would leave the others waiting.
    alignas(PrivateNetwork) static std::array<std::byte, sizeof(PrivateNetwork)> storage;
    network = new (storage.data()) PrivateNetwork(rank, size);
    if (!network->is_open()) network = nullptr;
  }
  if (began_with_world) ask_for_safe_point();
  session().begin(thread, network);
  stage = Stage::running;
}

// MPI-4, which the header that we were built with may lack. A session is a handle like a communicator.
bool group_of_job(const void* session_handle, MPI_Group& group) {
  using Function = int (*)(MPI_Comm, const char*, MPI_Group*);
  const auto from_set = reinterpret_cast<Function>(mpi.host->mpi_function("PMPI_Group_from_session_pset"));
  return from_set != nullptr &&
         from_set(*static_cast<const MPI_Comm*>(session_handle), "mpi://WORLD", &group) == MPI_SUCCESS;
}

}  // namespace

void before_init() noexcept { before_start(true); }

void after_init(ThreadRecorder& thread, bool succeeded) noexcept {
  const GuestScope guest;
  // A serial stand-in for MPI, linked ahead of the real one, succeeds without starting it.
  int is_initialized = 0;
  MPI_Group everyone{};
  if (is_the_starter && succeeded && mpi.Initialized(&is_initialized) == MPI_SUCCESS && is_initialized != 0 &&
      mpi.Comm_group(mpi.world, &everyone) == MPI_SUCCESS) {
    begin(thread, everyone);
  }
  under_way = false;
}

void before_finalize() noexcept {
  under_way = true;
  if (began_with_world) session().recorder().mark_finalize_begin();
}

void after_finalize(bool succeeded) noexcept {
  const GuestScope guest;
  if (succeeded && began_with_world) finish();  // Only if the safe point never came.
  under_way = false;
}

void before_session_init() noexcept { before_start(false); }

void after_session_init(ThreadRecorder& thread, const void* session_handle) noexcept {
  const GuestScope guest;
  MPI_Group everyone{};
  if (session_handle != nullptr) ++open_sessions;
  if (is_the_starter && session_handle != nullptr && group_of_job(session_handle, everyone)) {
    begin(thread, everyone);
    // Another session may always follow, so only the end of the process ends the measurement.
    std::atexit([] {
      if (open_sessions == 0) session().finish(false);
    });
  }
  under_way = false;
}

void before_session_finalize() noexcept {
  under_way = true;
  if (--open_sessions == 0 && !began_with_world) session().recorder().mark_finalize_begin();
}

void after_session_finalize() noexcept { under_way = false; }

bool is_under_way() noexcept { return under_way; }

void checkpoint() noexcept { session().checkpoint(); }

void control(int level) noexcept {
  if (level == 0) session().recorder().pause();
  if (level == 1) session().recorder().resume();
  if (level == 2) checkpoint();
}

}  // namespace taushim::lifecycle
