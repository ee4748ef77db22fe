#pragma once

#include <map>
#include <memory>

#include "core/format/trace/event.hpp"
#include "tools/analysis/waits/wait_states.hpp"

namespace taushim {

/// The longest chain of computing and transfer that leads to a moment of one thread. A call that waited
/// continues the chain of the rank that it waited for. Chains share their past, of which the far part is
/// summed up, so memory does not grow with the trace. A copy is a cheap snapshot.
class CriticalPath {
 public:
  /// Adds what the thread has just done.
  void extend(int rank, std::uint32_t site, bool in_mpi, trace::Nanoseconds length);
  /// The last step turns out to follow from `cause`, and to have lasted only `length` since. All copies learn
  /// of it.
  void redirect(const CriticalPath& cause, trace::Nanoseconds length) const;
  /// The costliest first.
  [[nodiscard]] std::vector<CriticalStep> steps() const;

 private:
  using Key = std::tuple<int, std::uint32_t, bool>;
  using Sums = std::map<Key, trace::Nanoseconds>;

  struct Step {
    Key key;
    trace::Nanoseconds length = 0;
    std::shared_ptr<Step> earlier;
    /// In place of `earlier`, once that has been summed up.
    std::unique_ptr<Sums> past;

    ~Step();
  };

  static Sums sums_from(const Step* step);

  std::shared_ptr<Step> last_;
  std::uint32_t steps_since_summing_ = 0;
};

}  // namespace taushim
