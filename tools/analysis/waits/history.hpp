#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/format/trace/event.hpp"
#include "tools/analysis/waits/wait_states.hpp"

namespace taushim {

/// What a thread has been doing, enough to name its longest activity since any instant. An activity is
/// forgotten once a longer one follows it, so a history stays short. A copy is a cheap snapshot, for use on
/// the same thread.
class History {
 public:
  struct Span {
    Activity activity;
    trace::Nanoseconds begin = 0;
    trace::Nanoseconds end = 0;
  };

  /// Spans must be added in order of time.
  void add(const Span& span);
  /// The span that takes the most time after `instant`.
  [[nodiscard]] Span longest_since(trace::Nanoseconds instant) const;

  void put_into(std::string& bytes) const;
  static History take_from(std::string_view& bytes);

 private:
  // Every MPI call adds two entries, and the atomic counts of `shared_ptr` would be too slow for that.
  struct Entry : boost::intrusive_ref_counter<Entry, boost::thread_unsafe_counter> {
    Span span;
    std::uint32_t depth = 0;
    boost::intrusive_ptr<Entry> earlier;
  };

  boost::intrusive_ptr<Entry> latest_;
};

}  // namespace taushim
