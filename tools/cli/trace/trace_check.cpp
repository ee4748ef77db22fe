#include <algorithm>

#include "core/base/guest.hpp"
#include "core/base/text.hpp"
#include "tools/cli/trace/trace.hpp"

namespace taushim::trace {
namespace {

std::string readable_duration(Nanoseconds duration) {
  return readable_seconds(static_cast<double>(duration) / 1e9);
}

// Receives that are stamped before their sends.
struct EarlyReceives {
  std::uint64_t count = 0;
  Nanoseconds largest = 0;
  Event worst_send;

  void add(const Event& send) {
    ++count;
    if (send.at.time - send.partner.time <= largest) return;
    largest = send.at.time - send.partner.time;
    worst_send = send;
  }

  [[nodiscard]] std::string describe(const Trace& trace) const {
    return fmt::format("{} {}, by up to {} (from rank {} to rank {}, tag {}, sent at {:.6f} s)",
                       counted(count, "receive"), count == 1 ? "precedes its send" : "precede their sends",
                       readable_duration(largest), trace.rank_of(worst_send.at), worst_send.peer,
                       worst_send.tag, static_cast<double>(worst_send.at.time - trace.start) / 1e9);
  }
};

}  // namespace

bool check(Input& input, Nanoseconds tolerance, Output& out) {
  const Trace trace = input.load_events({});
  Timeline timeline(trace, Timeline::Times::recorded);
  EarlyReceives early;
  {
    Progress progress("checking", length_of(trace));
    while (const Event* const event = timeline.next()) {
      progress.reach(event->at.time - trace.start);
      if (event->kind == Kind::send && event->partner.is_known() && event->partner.time < event->at.time)
        early.add(*event);
    }
  }
  const Timeline::Totals& totals = timeline.totals();
  say_findings(trace, totals);
  if (totals.sends > totals.matched)
    say(fmt::format("unmatched: {} without a receive", counted(totals.sends - totals.matched, "send")));
  if (totals.receives > totals.matched)
    say(fmt::format("unmatched: {} without a send", counted(totals.receives - totals.matched, "receive")));
  const bool is_causal = early.largest <= tolerance;
  if (early.count != 0) {
    say(early.describe(trace) + (is_causal ? "; that is within the clocks' error, and `convert` corrects it"
                                           : "; `convert` moves such receives"));
  }
  const bool is_sound = is_causal && trace.faults.empty() && !totals.met_corruption;
  out.print("{}: {} on {}, {} matched\n", is_sound ? "sound" : "broken", counted(totals.events, "event"),
            counted(trace.locations.size(), "thread"), counted(totals.matched, "message"));
  out.finish();
  return is_sound;
}

}  // namespace taushim::trace
