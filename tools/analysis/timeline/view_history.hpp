#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/base/files.hpp"
#include "tools/analysis/survey/traffic.hpp"

namespace taushim {

/// One view between two times. Values are the share of that time which a rank spent in the view's timer.
struct ViewInterval {
  struct Mean {
    double busy = 0;
    double elapsed = 0;

    [[nodiscard]] double share() const { return elapsed > 0 ? busy / elapsed : 0; }
  };

  double end_seconds = 0;
  double least = 1e300;
  double most = 0;
  Mean all;
  std::vector<Mean> bins;

  void merge(const ViewInterval& other);
};

/// A run's periodic views, binned in ranks and in time to a size that does not depend on the job.
struct ViewHistory {
  RankBins bins;
  std::map<std::string, std::vector<ViewInterval>> views;
  /// The number of lines that could not be read. An unfinished last line does not count.
  std::size_t bad_lines = 0;
};

/// Empty if the file does not exist.
ViewHistory read_view_history(const Path& file, int world_size);

}  // namespace taushim
