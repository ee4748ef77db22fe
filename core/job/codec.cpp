#include "core/job/codec.hpp"

#include <nlohmann/json.hpp>

#include "core/job/notices.hpp"
#include "core/summary/job_summary.hpp"
#include "core/tau/merged_profile.hpp"

namespace taushim {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Notice, message, ranks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CodeAddress, module, build_id, offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceLocation, function, file, line)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Place, caller, file, line, address)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Spread, ranks, sum, least, most, rank_with_most)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CallSite, function, place)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CallTotals, calls, bytes_sent, bytes_received, seconds, failed_polls,
                                   time_is_estimated)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TimerTotals, calls, exclusive, inclusive)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EventTotals, count, sum, least, most)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobSummary, program, world_size, ranks, finalized_ranks, dropped,
                                   outgrown_files, truncated_traces, measured, mpi, compute, calls, sites,
                                   timers, events)

namespace tau {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ColumnStatistics, sum, sum_of_squares, least, most)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RowStatistics, group, threads, columns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobRows, threads, timers, events)
}  // namespace tau

// MessagePack carries any bytes in a string, which JSON text does not.
template <class Value>
std::string encode_value(const Value& value) {
  std::string bytes;
  nlohmann::json::to_msgpack(nlohmann::json(value), bytes);
  return bytes;
}

template <class Value>
Value decode_value(std::string_view bytes) {
  if (bytes.empty()) throw std::runtime_error("another rank could not send its part");
  return nlohmann::json::from_msgpack(bytes).get<Value>();
}

#define TAUSHIM_TRAVELS(Value)                     \
  template std::string encode_value(const Value&); \
  template Value decode_value(std::string_view)  // NOLINT(bugprone-macro-parentheses): a type.

TAUSHIM_TRAVELS(Metadata);
TAUSHIM_TRAVELS(std::set<std::string>);
TAUSHIM_TRAVELS(std::set<CodeAddress>);
TAUSHIM_TRAVELS(SymbolTable);
TAUSHIM_TRAVELS(JobSummary);
TAUSHIM_TRAVELS(tau::JobRows);
TAUSHIM_TRAVELS(NoticesByTopic);

}  // namespace taushim
