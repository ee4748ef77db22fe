// A value travels as its fields, one after another, in the machine's own byte order. A JSON library would do
// as well, but nlohmann's allocates in its destructors, and so ends the process when memory runs out.
#include "core/job/codec.hpp"

#include <tuple>

#include "core/data/record_bytes.hpp"
#include "core/data/record_walk.hpp"
#include "core/job/notices.hpp"
#include "core/summary/job_summary.hpp"
#include "core/tau/merged_profile.hpp"

namespace taushim {
namespace {

// Binding every member by name makes the compiler object when a struct gains one that is not listed.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TAUSHIM_FIELDS(Struct, ...)                          \
  template <class Same>                                      \
  requires std::is_same_v<std::remove_const_t<Same>, Struct> \
  auto fields_of(Same& value) {                              \
    auto& [__VA_ARGS__] = value;                             \
    return std::tie(__VA_ARGS__);                            \
  }
// NOLINTEND(bugprone-macro-parentheses)

TAUSHIM_FIELDS(Notice, message, ranks)
TAUSHIM_FIELDS(CodeAddress, module, build_id, offset)
TAUSHIM_FIELDS(SourceLocation, function, file, line)
TAUSHIM_FIELDS(Place, caller, file, line, address)
TAUSHIM_FIELDS(CallSite, function, place)
TAUSHIM_FIELDS(JobSummary, program, world_size, ranks, finalized_ranks, dropped, outgrown_files,
               truncated_traces, measured, mpi, compute, share_base, overlapping_ranks, inconsistent_ranks,
               notes, calls, sites, timers, events)
TAUSHIM_FIELDS(tau::RowStatistics, group, threads, columns)
TAUSHIM_FIELDS(tau::JobRows, threads, timers, events)

template <class Value>
void put_value(std::string& bytes, const Value& value) {
  if constexpr (std::is_trivially_copyable_v<Value> && !requires { value.second; }) {
    bytes += format::bytes_of(value);
  } else if constexpr (std::is_same_v<Value, std::string>) {
    bytes.append(format::bytes_of(value.size())).append(value);
  } else if constexpr (std::ranges::range<Value>) {
    bytes += format::bytes_of(value.size());
    for (const auto& item : value) put_value(bytes, item);
  } else if constexpr (requires { value.second; }) {
    put_value(bytes, value.first);
    put_value(bytes, value.second);
  } else {
    std::apply([&](const auto&... field) { (put_value(bytes, field), ...); }, fields_of(value));
  }
}

template <class Value>
Value take_value(std::string_view& bytes) {
  Value value{};
  if constexpr (std::is_trivially_copyable_v<Value>) {
    std::memcpy(static_cast<void*>(&value), format::take(bytes, sizeof value).data(), sizeof value);
  } else if constexpr (std::is_same_v<Value, std::string>) {
    const auto size = format::take<std::size_t>(bytes);
    value = format::take(bytes, size);
  } else if constexpr (std::ranges::range<Value>) {
    for (auto count = format::take<std::size_t>(bytes); count != 0; --count) {
      if constexpr (requires { typename Value::mapped_type; }) {
        auto key = take_value<typename Value::key_type>(bytes);
        value.emplace_hint(value.end(), std::move(key), take_value<typename Value::mapped_type>(bytes));
      } else {
        value.insert(value.end(), take_value<typename Value::value_type>(bytes));
      }
    }
  } else {
    std::apply([&]<class... Field>(Field&... field) { ((field = take_value<Field>(bytes)), ...); },
               fields_of(value));
  }
  return value;
}

}  // namespace

template <class Value>
std::string encode_value(const Value& value) {
  std::string bytes;
  put_value(bytes, value);
  return bytes;
}

template <class Value>
Value decode_value(std::string_view bytes) {
  if (bytes.empty()) throw std::runtime_error("another rank could not send its part");
  return take_value<Value>(bytes);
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
