// The TAUg API.
#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <mutex>

#include "core/base/text.hpp"
#include "core/runtime/api/api.hpp"
#include "core/runtime/views/exchange_values.hpp"

namespace taushim::api {
namespace {

struct Refusal : std::runtime_error {
  int status;

  template <class... Args>
  Refusal(int code, fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error("TAUg: " + fmt::format(format, std::forward<Args>(args)...)), status(code) {}
};

// Items with ids from 1, which never move.
template <class Item>
class Registered {
 public:
  static Registered& all() {
    static auto* const one = new Registered;
    return *one;
  }

  int add(Item item) {
    const std::lock_guard lock(mutex_);
    items_.push_back(std::move(item));
    return static_cast<int>(items_.size());
  }

  const Item& at(int id, std::string_view noun) {
    const std::lock_guard lock(mutex_);
    if (id < 1 || static_cast<std::size_t>(id) > items_.size())
      throw Refusal(TAUG_BAD_ARGUMENT, "{} {} is not registered; this rank has {}", noun, id,
                    counted(items_.size(), noun));
    return items_[static_cast<std::size_t>(id - 1)];
  }

 private:
  std::mutex mutex_;
  std::deque<Item> items_;
};

using Views = Registered<std::string>;
using Communicators = Registered<std::vector<int>>;

// Runs `step` under one of TAUg's own timers, and returns its status.
template <class Step>
int serve(const char* function, Step step) noexcept {
  const void* const own_timer = timer(function, "", kGlobalViewGroup.data());
  start(own_timer, nullptr);
  int status = TAUG_NO_ROOM;
  attempt("TAUg", [&] {
    try {
      status = step();
    } catch (const Refusal& refusal) {
      status = refusal.status;
      measurement().complain(refusal.what());
    }
  });
  stop(own_timer);
  return status;
}

const format::Header& running_job() {
  const format::Header& header = measurement().recorder().block().header();
  if (header.init_end == 0 || measurement().recorder().is_stopped())
    throw Refusal(TAUG_UNAVAILABLE, "communicators work only between MPI_Init and MPI_Finalize");
  return header;
}

CollectiveServices& services() {
  if (measurement().collective_services() == nullptr)
    throw Refusal(TAUG_UNAVAILABLE,
                  "the ranks cannot share views, since not all of them have the shim and one folder");
  return *measurement().collective_services();
}

void check_members(std::vector<int> members, int world_size) {
  std::sort(members.begin(), members.end());
  for (const int member : {members.front(), members.back()}) {
    if (member < 0 || member >= world_size)
      throw Refusal(TAUG_BAD_ARGUMENT, "member {} is not one of the world's ranks 0-{}", member,
                    world_size - 1);
  }
  if (const auto twice = std::adjacent_find(members.begin(), members.end()); twice != members.end())
    throw Refusal(TAUG_BAD_ARGUMENT, "rank {} is twice in a communicator's members", *twice);
}

}  // namespace

int register_view(const char* timer, int* view) noexcept {
  return serve("TAU_REGISTER_VIEW()", [&] {
    if (timer == nullptr || trim(timer).empty())
      throw Refusal(TAUG_BAD_ARGUMENT, "a view needs a timer's name");
    *view = Views::all().add(timer);
    return TAUG_SUCCESS;
  });
}

int register_communicator(const int* members, int size, int* communicator) noexcept {
  return serve("TAU_REGISTER_COMMUNICATOR()", [&] {
    const int world_size = running_job().world_size;
    if (members == nullptr || size < 1 || size > world_size)
      throw Refusal(TAUG_BAD_ARGUMENT, "a communicator needs 1 to {} members, not {}", world_size,
                    members == nullptr ? 0 : size);
    std::vector<int> list(members, members + size);
    check_members(list, world_size);
    *communicator = Communicators::all().add(std::move(list));
    return TAUG_SUCCESS;
  });
}

int register_strided(int groups, int* own) noexcept {
  return serve("TAU_REGISTER_COMMUNICATOR()", [&] {
    const format::Header& job = running_job();
    // In a small job some groups are empty. They are registered too, so that ids do not depend on its size.
    for (int group = 0; group < groups; ++group) {
      std::vector<int> members;
      for (int rank = group; rank < job.world_size; rank += groups) members.push_back(rank);
      const int id = Communicators::all().add(std::move(members));
      if (group == job.rank % groups) *own = id;
    }
    return TAUG_SUCCESS;
  });
}

int exchange(int view, int communicator, int pattern, int sink, tau_profile_data_t** data,
             int* size) noexcept {
  return serve("TAU_GET_GLOBAL_DATA()", [&] {
    constexpr int kTags = 32768;  // The least that MPI promises.
    const int rank = running_job().rank;
    const std::vector<int>& members = Communicators::all().at(communicator, "communicator");
    const auto is_member = [&](int each) {
      return std::find(members.begin(), members.end(), each) != members.end();
    };
    if (!is_member(rank)) return TAUG_SUCCESS;
    const std::string& name = Views::all().at(view, "view");
    if (pattern < TAU_ALL_TO_ALL || pattern > TAU_ALL_TO_ONE)
      throw Refusal(TAUG_BAD_ARGUMENT,
                    "pattern {} is none of TAU_ALL_TO_ALL, TAU_ONE_TO_ALL and TAU_ALL_TO_ONE", pattern);
    if (pattern != TAU_ALL_TO_ALL && !is_member(sink))
      throw Refusal(TAUG_BAD_ARGUMENT, "sink {} is not a member of communicator {}", sink, communicator);

    views::TimerValues own;
    // The other members will wait for this rank, so it takes part even if it cannot read its value.
    attempt("TAUg",
            [&] { own = views::values_of(measurement().recorder().read_back(), full_name_of(name)); });
    std::vector<tau_profile_data_t> rows;
    for (const views::TimerValues& values :
         views::exchange_values(services().network(), members, communicator % kTags,
                                static_cast<ViewPattern>(pattern), sink, own))
      rows.push_back(profile_data_of(values));
    *data = allocated_copy(rows);
    *size = static_cast<int>(rows.size());
    return TAUG_SUCCESS;
  });
}

int latest_round(int view, int* round, int** ranks, double** data, int* size) noexcept {
  return serve("TAU_GET_LATEST_ROUND()", [&] {
    const std::string& name = Views::all().at(view, "view");
    running_job();
    views::PeriodicViews* const periodic = services().periodic_views();
    if (periodic == nullptr)
      throw Refusal(TAUG_UNAVAILABLE, "there are no rounds, since TAUSHIM_VIEW_PERIOD is off");
    const std::vector<std::string>& names = periodic->names();
    const auto column = std::find_if(names.begin(), names.end(), [&](const std::string& each) {
      return views::bare_name(each) == views::bare_name(name);
    });
    if (column == names.end()) throw Refusal(TAUG_BAD_ARGUMENT, "\"{}\" is not among TAUSHIM_VIEWS", name);
    const views::Round latest = periodic->latest();
    if (latest.number == 0) return TAUG_UNAVAILABLE;
    const std::vector<int> members = latest.ranks();
    *ranks = allocated_copy(members);
    *data = allocated_copy(latest.values(static_cast<std::size_t>(column - names.begin())));
    *round = static_cast<int>(latest.number);
    *size = static_cast<int>(members.size());
    return TAUG_SUCCESS;
  });
}

}  // namespace taushim::api
