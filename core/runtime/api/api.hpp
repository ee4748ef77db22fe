#pragma once

#include <cstdlib>
#include <new>
#include <span>

#include "api/table.h"
#include "core/base/guest.hpp"
#include "core/runtime/job/process_measurement.hpp"
#include "core/runtime/views/timer_values.hpp"

// The functions behind `taushim_api`, which documents them. None throws or changes errno.
namespace taushim::api {

// application_timers.cpp
void* timer(const char* name, const char* type, const char* group) noexcept;
void start(const void* timer, const void* caller) noexcept;
void stop(const void* timer) noexcept;
void stop_innermost() noexcept;
void* phase(const char* name, bool ends) noexcept;
void* event(const char* name) noexcept;
void add_value(const void* event, double value, bool has_context) noexcept;
/// The timer's name with its type appended, as the data file has it.
std::string full_name_of(std::string_view timer);

// readback.cpp
void timer_names(const char*** names, int* count) noexcept;
void timer_values(const char** names, int count, tau_profile_data_t* values) noexcept;
void all_timers(perfstubs_timers* data) noexcept;
void all_counters(perfstubs_counters* data) noexcept;
void all_metadata(perfstubs_metadata* data) noexcept;
tau_profile_data_t profile_data_of(const views::TimerValues& values);

// dumps.cpp
bool dump(const char* prefix) noexcept;
void snapshot(const char* name) noexcept;

// global_views.cpp
int register_view(const char* timer, int* view) noexcept;
int register_communicator(const int* members, int size, int* communicator) noexcept;
int register_strided(int groups, int* own) noexcept;
int exchange(int view, int communicator, int pattern, int sink, tau_profile_data_t** data,
             int* size) noexcept;
int latest_round(int view, int* round, int** ranks, double** data, int* size) noexcept;

/// The instance exists, since the API's table is handed out only then.
inline ProcessMeasurement& measurement() { return *ProcessMeasurement::instance(); }

/// Runs `step` in a `GuestScope`, and reports its exception on standard error. Does nothing in a forked
/// child, where a lock may be held for ever.
template <class Step>
bool attempt(std::string_view what, Step step) noexcept {
  if (measurement().is_in_forked_child()) return false;
  const GuestScope guest;
  try {
    step();
    return true;
  } catch (const std::exception& error) {
    measurement().complain(what, error.what());
    return false;
  }
}

/// Copies `items` with malloc, for the application to free. Null if there are none.
template <class Item>
Item* allocated_copy(const std::vector<Item>& items) {
  if (items.empty()) return nullptr;
  auto* const copy = static_cast<Item*>(std::malloc(std::span(items).size_bytes()));
  if (copy == nullptr) throw std::bad_alloc();
  std::copy(items.begin(), items.end(), copy);
  return copy;
}

}  // namespace taushim::api
