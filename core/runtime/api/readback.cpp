// What the application may read of its own measurements.
#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <mutex>

#include "core/format/tau/names.hpp"
#include "core/format/tau/profile.hpp"
#include "core/runtime/api/api.hpp"
#include "core/runtime/api/this_thread.hpp"

namespace taushim::api {
namespace {

// Each thread's profile, with flat rows only.
std::vector<tau::Profile> profiles_now() {
  const RankData rank = measurement().recorder().read_back();
  std::vector<tau::Profile> profiles;
  for (std::uint32_t thread = 0; thread < rank.threads.size(); ++thread)
    profiles.push_back(tau::profile_of(rank, thread, {}, {}));
  return profiles;
}

template <class Rows>
std::vector<std::string> names_in(const std::vector<tau::Profile>& profiles, Rows tau::Profile::*rows) {
  std::set<std::string> names;
  for (const tau::Profile& profile : profiles) {
    for (const auto& [name, row] : profile.*rows) names.insert(name);
  }
  return {names.begin(), names.end()};
}

char** allocated_texts(const std::vector<std::string>& texts) {
  char** const copies = allocated_copy(std::vector<char*>(texts.size()));
  std::transform(texts.begin(), texts.end(), copies,
                 [](const std::string& text) { return strdup(text.c_str()); });
  return copies;
}

// TAU's callers keep these names, and never free them.
const char* lasting_copy(const std::string& name) {
  static auto* const mutex = new std::mutex;
  static auto* const names = new std::set<std::string>;
  const std::lock_guard lock(*mutex);
  return names->insert(name).first->c_str();
}

int clamped(std::uint64_t count) { return static_cast<int>(std::min<std::uint64_t>(count, INT_MAX)); }

}  // namespace

tau_profile_data_t profile_data_of(const views::TimerValues& values) {
  return {values.exclusive_microseconds, values.inclusive_microseconds, clamped(values.calls),
          clamped(values.child_calls)};
}

void timer_names(const char*** names, int* count) noexcept {
  attempt("TAU_GET_FUNC_NAMES", [&] {
    std::vector<const char*> list;
    for (const std::string& name : names_in(profiles_now(), &tau::Profile::timers))
      list.push_back(lasting_copy(name));
    *names = allocated_copy(list);
    *count = static_cast<int>(list.size());
  });
}

void timer_values(const char** names, int count, tau_profile_data_t* values) noexcept {
  attempt("TAU_GET_FUNC_VALS", [&] {
    if (this_thread_recorder() == nullptr) return;
    const std::uint32_t thread = this_thread_recorder()->record().id;
    const RankData rank = measurement().recorder().read_back();
    for (int i = 0; i < count; ++i) {
      if (names[i] == nullptr) continue;
      if (names[i] == tau::kRootTimer) {
        const tau::TimerRow root = tau::profile_of(rank, thread, {}, {}).timers.at(names[i]);
        values[i] = profile_data_of(
            {root.exclusive_microseconds, root.inclusive_microseconds, root.calls, root.child_calls});
      } else {
        values[i] = profile_data_of(views::values_of(rank, full_name_of(names[i]), thread));
      }
    }
  });
}

void all_timers(perfstubs_timers* data) noexcept {
  attempt("PerfStubs' timer data", [&] {
    auto profiles = profiles_now();
    const auto names = names_in(profiles, &tau::Profile::timers);
    std::vector<double> values;
    for (const std::string& name : names) {
      for (tau::Profile& profile : profiles) {
        const tau::TimerRow& row = profile.timers[name];
        values.insert(values.end(), {static_cast<double>(row.calls), row.inclusive_microseconds,
                                     row.exclusive_microseconds});
      }
    }
    *data = {static_cast<unsigned>(names.size()),
             static_cast<unsigned>(profiles.size()),
             3,
             allocated_texts(names),
             allocated_texts({"Calls", "Inclusive_TIME", "Exclusive_TIME"}),
             allocated_copy(values)};
  });
}

void all_counters(perfstubs_counters* data) noexcept {
  attempt("PerfStubs' counter data", [&] {
    auto profiles = profiles_now();
    const auto names = names_in(profiles, &tau::Profile::events);
    const auto column = [&](double tau::EventRow::*field) {
      std::vector<double> values;
      for (const std::string& name : names) {
        for (tau::Profile& profile : profiles) values.push_back(profile.events[name].*field);
      }
      return allocated_copy(values);
    };
    *data = {static_cast<unsigned>(names.size()),
             static_cast<unsigned>(profiles.size()),
             allocated_texts(names),
             column(&tau::EventRow::count),
             column(&tau::EventRow::sum),
             column(&tau::EventRow::least),
             column(&tau::EventRow::most),
             column(&tau::EventRow::sum_of_squares)};
  });
}

void all_metadata(perfstubs_metadata* data) noexcept {
  attempt("PerfStubs' metadata", [&] {
    std::vector<std::string> names, values;
    for (const auto& [key, value] : measurement().read_back().metadata) {
      names.push_back("Thread 0:" + key);
      values.push_back(value);
    }
    *data = {static_cast<unsigned>(names.size()), allocated_texts(names), allocated_texts(values)};
  });
}

}  // namespace taushim::api
