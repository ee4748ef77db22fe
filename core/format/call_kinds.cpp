#include "core/format/call_kinds.hpp"

#include <algorithm>
#include <array>

namespace taushim {
namespace {

struct CallRow {
  std::string_view function;
  CallKind kind;
};

// NOLINTNEXTLINE(modernize-avoid-c-arrays): the table decides its length.
constexpr CallRow kCallRows[] = {
#include "call_kinds.inc"
};

constexpr bool is_start_or_end(const CallRow& row) {
  return row.kind.operation == CallOperation::start_or_end;
}

constexpr auto kStartsAndEnds = [] {
  std::array<std::string_view, std::ranges::count_if(kCallRows, is_start_or_end)> names;
  std::size_t next = 0;
  for (const CallRow& row : kCallRows) {
    if (is_start_or_end(row)) names.at(next++) = row.function;
  }
  return names;
}();

bool precedes_in_any_case(std::string_view a, std::string_view b) {
  const auto upper = [](char letter) { return letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter; };
  return std::ranges::lexicographical_compare(a, b, {}, upper, upper);
}

}  // namespace

CallKind kind_of_call(std::string_view function) {
  const CallRow* const row =
      std::ranges::lower_bound(kCallRows, function, precedes_in_any_case, &CallRow::function);
  return row != std::end(kCallRows) && !precedes_in_any_case(function, row->function) ? row->kind
                                                                                      : CallKind{function};
}

bool starts_or_ends_mpi(std::string_view function) {
  return std::ranges::find(kStartsAndEnds, function) != kStartsAndEnds.end();
}

CallShape CallKind::shape() const {
  using enum CallOperation;
  switch (operation) {
    case split:
    case all_members:
    case barrier:
    case allreduce:
    case allgather:
    case allgatherv:
    case alltoall:
    case alltoallv:
    case alltoallw:
    case reduce_scatter:
    case reduce_scatter_block: return CallShape::all_to_all;
    case reduce:
    case gather:
    case gatherv: return CallShape::all_to_one;
    case bcast:
    case scatter:
    case scatterv: return CallShape::one_to_all;
    case scan:
    case exscan: return CallShape::prefix;
    case neighbor_allgather:
    case neighbor_allgatherv:
    case neighbor_alltoall:
    case neighbor_alltoallv:
    case neighbor_alltoallw: return CallShape::neighbors;
    case file_data:
    case file_data_all:
    case file_other: return CallShape::file;
    default:
      return mode == CallMode::blocks  ? CallShape::point_to_point
             : mode == CallMode::polls ? CallShape::poll
                                       : CallShape::local;
  }
}

// The v and w forms are left out, since a member with a count of zero may return at once.
bool CallKind::synchronizes() const {
  using enum CallOperation;
  constexpr std::array kNeedEveryone = {barrier, allreduce, allgather, alltoall, reduce_scatter_block, split};
  return mode == CallMode::blocks && std::ranges::find(kNeedEveryone, operation) != kNeedEveryone.end();
}

}  // namespace taushim
