#include "core/runtime/api/api.hpp"

namespace taushim::api {
namespace {

constexpr taushim_api kApi = {
    .timer = timer,
    .start = start,
    .stop = stop,
    .stop_innermost = stop_innermost,
    .phase = phase,
    .event = event,
    .add_value = add_value,
    .set_metadata =
        [](const char* key, const char* value) {
          if (key != nullptr && value != nullptr)
            attempt("TAU_METADATA", [&] { measurement().set_metadata(key, value); });
        },
    .merge_metadata = [] { attempt("no early merge", [] { measurement().merge_metadata_now(); }); },
    .enable =
        [](bool on) {
          on ? measurement().recorder().set_state(RunClock::State::recording)
             : measurement().recorder().set_state(RunClock::State::paused);
        },
    .dump = dump,
    .snapshot = snapshot,
    .timer_names = timer_names,
    .timer_values = timer_values,
    .all_timers = all_timers,
    .all_counters = all_counters,
    .all_metadata = all_metadata,
    .register_view = register_view,
    .register_communicator = register_communicator,
    .register_strided = register_strided,
    .exchange = exchange,
    .latest_round = latest_round,
    .complain = [](const char* message) { measurement().complain(message); },
};

}  // namespace
}  // namespace taushim::api

const taushim_api* taushim_core_api() {
  return taushim::ProcessMeasurement::instance() != nullptr ? &taushim::api::kApi : nullptr;
}
