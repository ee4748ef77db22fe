#pragma once

#include <memory>

#include "core/runtime/messages/network.hpp"
#include "core/runtime/views/periodic_views.hpp"

namespace taushim {

/// What the ranks do together between MPI_Init and the writing of results, as rank 0's settings decide.
/// All but the accessors are collective.
class CollectiveServices {
 public:
  CollectiveServices(Network& network, Recorder& recorder) : network_(network), recorder_(recorder) {}

  void begin(const Settings& own, bool allows_views, const Path& run,
             const views::PeriodicViews::Complain& complain) noexcept;
  /// Once the run has begun. Not collective, and only the first call counts.
  void start_views() noexcept;
  /// Once the run has ended.
  void end() noexcept;

  Network& network() { return network_; }
  /// Null if they are off.
  views::PeriodicViews* periodic_views() { return views_.get(); }

 private:
  void synchronize_clocks(std::size_t occasion) noexcept;

  Network& network_;
  Recorder& recorder_;
  bool synchronizes_clocks_ = false;
  std::unique_ptr<views::PeriodicViews> views_;
};

}  // namespace taushim
