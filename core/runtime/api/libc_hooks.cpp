#include "core/runtime/api/libc_hooks.hpp"

#include "core/runtime/api/this_thread.hpp"
#include "core/runtime/job/process_measurement.hpp"
#include "shim/libc_hooks.h"

namespace taushim {
namespace {

constinit ProcessMeasurement* measurement = nullptr;

static_assert(static_cast<int>(FileCalls::Operation::opening) == taushim_opening &&
              static_cast<int>(FileCalls::Operation::closing) == taushim_closing);

FileCalls::Call call_of(const taushim_file_call& call) {
  return {static_cast<FileCalls::Operation>(call.operation),
          call.descriptor,
          call.path,
          call.caller,
          call.start,
          call.file};
}

bool begin_file_call(taushim_file_call* from_shim) {
  FileCalls::Call call = call_of(*from_shim);
  const bool is_timed = measurement->file_calls().begin(call, this_thread_recorder());
  from_shim->start = call.start;
  from_shim->file = call.file;
  return is_timed;
}

void end_file_call(const taushim_file_call* call, std::uint64_t bytes_read, std::uint64_t bytes_written) {
  measurement->file_calls().end(call_of(*call), this_thread_recorder(), bytes_read, bytes_written);
}

constexpr taushim_libc_hooks kHooks = {begin_file_call, end_file_call, [] { measurement->before_unload(); },
                                       [] { measurement->recorder().notice_unloads(); }};

}  // namespace

void install_libc_hooks() noexcept {
  measurement = ProcessMeasurement::instance();
  __atomic_store_n(&taushim_hooks, &kHooks, __ATOMIC_RELEASE);
}

}  // namespace taushim
