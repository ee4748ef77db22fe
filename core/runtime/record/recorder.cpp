#include "core/runtime/record/recorder.hpp"

#include <utility>

#include "core/format/rank_file.hpp"
#include "core/runtime/stacks/step_rule.hpp"

namespace taushim {

Recorder::Recorder(RecorderOptions options) : options_(std::move(options)) {
  if (options_.stack_depth > 1) load_libunwind();
  block_.header().world_size = 1;
}

RankData Recorder::read_back() {
  clock_.stamp();
  return parse_rank_data(block_.copy());
}

RankData Recorder::read_back_times() {
  clock_.stamp();
  return parse_rank_data(block_.copy_times());
}

}  // namespace taushim
