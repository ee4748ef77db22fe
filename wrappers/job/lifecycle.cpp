#include "wrappers/job/lifecycle.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "core/base/guest.hpp"
#include "core/runtime/api/crashes.hpp"
#include "core/runtime/api/libc_stand_ins.hpp"
#include "core/runtime/job/process_measurement.hpp"
#include "core/runtime/messages/exchange.hpp"
#include "core/runtime/messages/patience.hpp"
#include "wrappers/forms/tracked_requests.hpp"
#include "wrappers/job/mpi_metadata.hpp"
#include "wrappers/job/private_network.hpp"
#include "wrappers/job/roll_call_messages.hpp"
#include "wrappers/mpi_modules.hpp"

namespace taushim::lifecycle {
namespace {

// Nothing here allocates, since a failure on one rank would leave the others waiting.
struct State {
  std::mutex mutex;
  bool has_folder = false;
  bool has_begun = false;
  /// True from MPI_Init until `at_safe_point` runs in MPI_Finalize. If a session is open, MPICH 4.0 delays
  /// that callback until the last session ends.
  bool has_world = false;
  bool has_left_finalize = false;
  int open_sessions = 0;
  /// The first 32 open sessions, oldest first. Without the world model, the first gives the job's group.
  std::array<SessionHandle, 32> sessions{};
  std::size_t known_sessions = 0;
  /// With sessions, the name of the one call that ends the roll call; empty until that call is made.
  std::array<char, 17> session_meeting{};
  bool has_shown_summary = false;

  /// Null unless the ranks may communicate. With sessions, the network is copied from one of the
  /// application's communicators, its anchor, and lasts only while that keeps the ranks connected.
  PrivateNetwork* network = nullptr;
  std::optional<SessionHandle> network_session;
  alignas(PrivateNetwork) std::array<std::array<std::byte, sizeof(PrivateNetwork)>, 2> network_storage{};
  /// Null until the call that ends the roll call.
  MpiRollCallMessages* messages = nullptr;
  alignas(MpiRollCallMessages) std::array<std::byte, sizeof(MpiRollCallMessages)> message_storage{};
};

constinit State state;

class Locked {
  GuestScope guest_;
  std::lock_guard<std::mutex> lock_{state.mutex};
};

// The wrappers call into this file only if the measurement exists.
ProcessMeasurement& measurement() { return *ProcessMeasurement::instance(); }

void choose_folder(Meeting meeting) {
  std::exchange(state.has_folder, true) ? measurement().expect(meeting) : measurement().before_init(meeting);
}

// Returns MPI_GROUP_NULL if neither the world model nor a session is open.
MPI_Group group_of_job() {
  using FromSet = int (*)(SessionHandle, const char*, MPI_Group*);
  MPI_Group group = mpi.group_null;
  if (state.has_world) return mpi.Comm_group(mpi.world, &group) == MPI_SUCCESS ? group : mpi.group_null;
  if (state.known_sessions == 0) return group;
  const auto from_set = reinterpret_cast<FromSet>(mpi.host->mpi_function("PMPI_Group_from_session_pset"));
  return from_set != nullptr && from_set(state.sessions[0], "mpi://WORLD", &group) == MPI_SUCCESS
             ? group
             : mpi.group_null;
}

// Call this after a call that has started MPI. Returns false if the job's ranks are not known.
bool learn_job() {
  MPI_Group everyone = group_of_job();
  if (!state.has_begun) {
    if (everyone == mpi.group_null) return false;
    int rank = 0, size = 0;
    mpi.Group_rank(everyone, &rank);
    mpi.Group_size(everyone, &size);
    records_size_in_wait = measurement().settings().track_message;
    if (!unless_it_throws(
            [&] { return communicators::begin(rank, size, measurement().settings().trace), true; }))
      measurement().recorder().annotations().count_drop();
    const Metadata metadata =
        unless_it_throws([] { return mpi_metadata(state.has_world); }).value_or(Metadata());
    measurement().after_init(rank, size, state.has_world, metadata, open_site_of_this_thread);
    install_libc_stand_ins(*mpi.host, measurement().recorder());
    watch_for_crashes(*mpi.host, measurement());
    state.has_begun = true;
  }
  communicators::use_group(everyone);
  return true;
}

// `comm` has just been made by every rank of the job.
bool open_network(MPI_Comm comm, Meeting meeting) {
  if (state.messages == nullptr)
    state.messages = new (state.message_storage.data())
        MpiRollCallMessages(comm, meeting.is_world(), measurement().abort_flag());
  if (!measurement().meet(meeting, *state.messages)) return false;
  const format::Header& job = measurement().recorder().block().header();
  measurement().abort_flag().limit_waits(limit_at_start(job.world_size));
  state.network = new (state.network_storage[meeting.is_world() ? 1 : 0].data()) PrivateNetwork(
      comm, job.rank, job.world_size, measurement().abort_flag(), measurement().limit_at_end());
  measurement().begin_collective_services(*state.network, meeting);
  return true;
}

void close_network() {
  if (state.network == nullptr) return;
  measurement().end_collective_services();
  if (measurement().settings().verbose && state.network->control().size() > 1)
    unless_it_throws([] { return say(state.network->traffic()), true; });
  state.network->close();
  state.network = nullptr;
  state.network_session.reset();
}

void note_unseen_calls() {
  unless_it_throws([] {
    for (const std::string& library : libraries_that_bypass_shim()) {
      measurement().recorder().annotations().add_note(
          fmt::format("no MPI calls were seen from {}, which has a second MPI library or language binding",
                      library),
          NoteKind::hides_calls);
    }
    return true;
  });
}

void write_results(ProcessMeasurement::Ending ending) {
  if (state.messages != nullptr) state.messages->stop_listening();
  if (measurement().recorder().is_stopped()) return;
  ThreadRecorder* const thread = this_thread_recorder();
  if (ending == ProcessMeasurement::Ending::final && thread != nullptr) thread->close_open_calls();
  note_unseen_calls();
  state.has_shown_summary |= state.network != nullptr && measurement().settings().summary;
  measurement().finish(ending);
  close_network();
}

// Warns if a summary was printed while MPI was still in use, or before MPI was started again.
void say_that_run_goes_on() {
  if (std::exchange(state.has_shown_summary, false) && measurement().recorder().block().header().rank == 0)
    say("MPI is still in use after the summary above; `taushim report` covers the whole run");
}

void end_world() {
  if (!std::exchange(state.has_world, false)) return;
  if (state.open_sessions == 0) return write_results(ProcessMeasurement::Ending::final);
  write_results(ProcessMeasurement::Ending::provisional);
  communicators::use_group(group_of_job());
}

// MPI_Finalize first deletes the attributes of MPI_COMM_SELF, latest first. Ours was set first, so by now the
// application's callbacks have done their communication, and MPI still works.
int at_safe_point(MPI_Comm /*comm*/, int /*keyval*/, void* /*value*/, void* /*state*/) noexcept {
  const Locked locked;
  end_world();
  return MPI_SUCCESS;
}

void after_ending(ThreadRecorder& thread) {
  if (state.has_begun && state.open_sessions != 0) {
    say_that_run_goes_on();
    measurement().start_run(thread);
  } else if (state.has_world && state.has_left_finalize) {
    // `at_safe_point` was never called, and it is now too late to communicate.
    if (state.messages != nullptr) state.messages->forget();
    measurement().end_collective_services();
    state.network = nullptr;
    end_world();
  }
}

void ask_for_safe_point() {
  int keyval = MPI_KEYVAL_INVALID;
  if (mpi.Comm_create_keyval(communicators::do_not_copy, at_safe_point, &keyval, nullptr) == MPI_SUCCESS) {
    mpi.Comm_set_attr(mpi.self, keyval, nullptr);
  }
}

}  // namespace

void enter() noexcept {
  ++taushim_thread.starts_and_ends;
  measurement().recorder().clock().begin_start_or_end();
}

void leave() noexcept {
  measurement().recorder().clock().end_start_or_end();
  --taushim_thread.starts_and_ends;
}

void before_init() noexcept {
  const Locked locked;
  choose_folder({Meeting::kWorld});
}

void after_init(ThreadRecorder& thread, bool succeeded) noexcept {
  const Locked locked;
  // A serial stand-in for MPI, linked ahead of the real one, succeeds without starting it.
  int is_initialized = 0;
  if (!succeeded || state.has_world || mpi.Initialized(&is_initialized) != MPI_SUCCESS || is_initialized == 0)
    return;
  state.has_world = true;
  if (!learn_job()) return;
  close_network();
  open_network(mpi.world, {Meeting::kWorld});
  ask_for_safe_point();
  measurement().start_run(thread);
}

void before_finalize() noexcept {
  const Locked locked;
  if (state.has_world) measurement().recorder().clock().mark_finalize_begin();
}

void after_finalize(ThreadRecorder& thread, bool succeeded) noexcept {
  const Locked locked;
  state.has_left_finalize |= succeeded;
  if (succeeded) after_ending(thread);
  measurement().life().note_end_of_mpi();
}

void before_session_init() noexcept {
  const Locked locked;
  if (!state.has_folder) choose_folder({});
}

void after_session_init(ThreadRecorder& thread, SessionHandle handle) noexcept {
  const Locked locked;
  if (state.known_sessions < state.sessions.size()) state.sessions[state.known_sessions++] = handle;
  const bool was_open = state.open_sessions++ != 0 || state.has_world;
  if (was_open || !learn_job()) return;
  say_that_run_goes_on();
  measurement().start_run(thread);
}

void before_session_finalize(const SessionHandle* handle) noexcept {
  const Locked locked;
  auto* const end = state.sessions.begin() + state.known_sessions;
  auto* const found = handle == nullptr ? end : std::find(state.sessions.begin(), end, *handle);
  const bool may_be_unknown = static_cast<std::size_t>(state.open_sessions) > state.known_sessions;
  if (found == end && !may_be_unknown) return;
  if (found != end) {
    std::copy(found + 1, end, found);
    --state.known_sessions;
  }
  const bool is_last = --state.open_sessions == 0 && !state.has_world;
  if (!state.has_begun) return;
  if (state.open_sessions == 0 && state.has_world && state.has_left_finalize)
    measurement().recorder().clock().mark_finalize_begin();
  // Ending a session is collective over its communicators, so the ranks may wait for each other here.
  if (is_last || (handle != nullptr && state.network_session == *handle)) {
    measurement().recorder().clock().mark_finalize_begin();
    write_results(ProcessMeasurement::Ending::provisional);
  }
  if (is_last) return communicators::release();
  if (found == state.sessions.begin() && !state.has_world) communicators::use_group(group_of_job());
}

void after_session_finalize(ThreadRecorder& thread) noexcept {
  const Locked locked;
  after_ending(thread);
  measurement().life().note_end_of_mpi();
}

bool before_comm_from_group(MPI_Group group, const char* tag) noexcept {
  const Locked locked;
  // Only with exactly one session open do we know the group's session, at whose end the ranks can merge.
  if (state.has_world || state.open_sessions != 1 || state.session_meeting[0] != '\0' || tag == nullptr ||
      !communicators::is_whole_job(group)) {
    return false;
  }
  if (!unless_it_throws(
          [&] { return digest(tag).copy(state.session_meeting.data(), state.session_meeting.size() - 1); }))
    return false;
  state.network_session = state.sessions[0];
  measurement().expect({state.session_meeting.data()});
  return true;
}

void after_comm_from_group(MPI_Comm made) noexcept {
  enter();
  {
    const Locked locked;
    if (made != mpi.comm_null && open_network(made, {state.session_meeting.data()})) {
      communicators::set_anchor(made);
    } else {
      state.network_session.reset();
    }
  }
  leave();
}

void before_disconnect(ThreadRecorder& thread, MPI_Comm comm) noexcept {
  const Locked locked;
  if (state.messages != nullptr && state.messages->comm() == comm) state.messages->stop_listening();
  if (state.network_session == std::nullopt || state.network == nullptr || !communicators::is_anchor(comm))
    return;
  // After this disconnect the ranks may exit independently, so it is the last chance to merge. If they have
  // other communicators the run is far from over, and a summary of it so far would mislead.
  enter();
  state.network->wait_for_everyone();
  if (largest_of(state.network->control(), communicators::has_other_than(comm) ? 1 : 0) == 0) {
    measurement().recorder().clock().mark_finalize_begin();
    write_results(ProcessMeasurement::Ending::provisional);
    measurement().start_run(thread);
  } else {
    if (measurement().recorder().block().header().rank == 0)
      say("the job's first communicator is disconnected before the others, so the merge and the summary are "
          "skipped; `taushim report` reads all ranks");
    close_network();
  }
  leave();
}

void before_abort(int code) noexcept { measurement().note_departure(format::Departure::abort, code); }

void control(int level) noexcept {
  if (level == 0) measurement().recorder().set_state(RunClock::State::paused);
  if (level == 1) measurement().recorder().set_state(RunClock::State::recording);
  if (level == 2) measurement().checkpoint();
}

}  // namespace taushim::lifecycle
