#pragma once

#include "core/base/numbering.hpp"
#include "core/format/trace/journal_reader.hpp"

namespace taushim::trace {

/// Builds a `Trace` from ranks' journals: from one rank in the job, and from all of them in the tools.
class TraceBuilder {
 public:
  /// Gives access to the tail of a journal for as long as the trace lives.
  using KeepTail = std::function<JournalReader::TailSource(const std::string& bytes)>;

  /// `ranks` is the number that will be added. They share the memory for read buffers.
  TraceBuilder(Path run, std::size_t ranks, KeepTail keep_tail)
      : run_(std::move(run)), ranks_(ranks), keep_tail_(std::move(keep_tail)) {}

  /// Call in rank order. `communicators` maps the rank's ids to indices in `Trace::communicators`, which the
  /// caller fills.
  void add(const RankData& rank, const SymbolTable& symbols, const Settings& settings,
           std::map<std::uint32_t, std::uint32_t> communicators = {});
  Trace finish();

 private:
  Path run_;
  std::size_t ranks_;
  KeepTail keep_tail_;
  Trace trace_;
  Numbering<Site> sites_;
  Numbering<Counter> counters_;
};

}  // namespace taushim::trace
