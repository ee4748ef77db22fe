#pragma once

#include "core/base/numbering.hpp"
#include "core/format/trace/journal_reader.hpp"

namespace taushim::trace {

/// Makes a `Trace` of ranks' journals. The job makes one of each rank alone, and the tools one of all.
class TraceBuilder {
 public:
  /// Gives access to the tail of a journal for as long as the trace lives.
  using KeepTail = std::function<JournalReader::TailSource(const std::string& bytes)>;

  /// `ranks` is how many will be added, which share the memory for reading.
  TraceBuilder(Path run, std::size_t ranks, KeepTail keep_tail)
      : run_(std::move(run)), ranks_(ranks), keep_tail_(std::move(keep_tail)) {}

  /// In the order of the ranks. `communicators` leads from the rank's ids to `Trace::communicators`, which is
  /// the caller's to fill.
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
