#pragma once

#include <memory>

#include "core/runtime/messages/network.hpp"
#include "core/runtime/views/periodic_views.hpp"

namespace taushim {

/// Runs periodic views and clock synchronization between MPI_Init and the writing of results. Rank 0's
/// settings apply to all ranks. `begin` and `end` are collective.
class CollectiveServices {
 public:
  CollectiveServices(Network& network, Recorder& recorder) : network_(network), recorder_(recorder) {}

  void begin(const Settings& own, bool allows_views, const Path& run,
             const views::PeriodicViews::Complain& complain) noexcept;
  /// Call this once the run has begun. It is not collective, and only the first call has an effect.
  void start_views() noexcept;
  /// Call this once the run has ended.
  void end() noexcept;

  Network& network() { return network_; }
  /// Null if periodic views are off.
  views::PeriodicViews* periodic_views() { return views_.get(); }

 private:
  void synchronize_clocks(std::size_t occasion) noexcept;

  Network& network_;
  Recorder& recorder_;
  bool synchronizes_clocks_ = false;
  std::unique_ptr<views::PeriodicViews> views_;
};

}  // namespace taushim
