#pragma once

#include <span>
#include <unordered_map>

#include "core/base/text.hpp"
#include "core/summary/site_index.hpp"

namespace taushim {

/// One call on a path. Inlined calls are steps like any other.
struct PathStep {
  /// `device` is the runtime of an accelerator.
  enum class Origin : std::uint8_t { library, program, script, device };

  Place place;
  Origin origin = Origin::library;

  auto operator<=>(const PathStep&) const = default;  // NOLINT(readability-implicit-bool-conversion)
};
TAUSHIM_FIELDS(PathStep, place, origin)

/// Outermost first.
using CallPath = std::vector<PathStep>;

/// `solve (cg.c:88) > dot (vec.c:12)`
std::string path_text(std::span<const PathStep> path);

/// A tree of all paths of a job, whose nodes have the same numbers on every rank. Node 0 is the root, and a
/// node comes after its parent.
class PathIndex {
 public:
  /// What is known of a step's machine code.
  struct Code {
    std::string module;
    format::Build build = format::Build::unknown;

    [[nodiscard]] std::string_view file() const { return file_name(module); }
  };

  /// Both arguments must stay alive while `node_of` is called for that rank.
  void begin_rank(const RankData& rank, const SymbolTable& symbols);
  /// The node of the first of `frames`, which are innermost first and lie inside the rank's `callers`.
  std::uint32_t node_of(std::span<const Frame> frames, std::uint32_t callers);
  /// Uses only the site's innermost frame if the path has callers, and otherwise all the site's frames.
  std::uint32_t node_of(const SiteData& site, const PathData& path);

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(nodes_.size()); }
  [[nodiscard]] std::uint32_t parent(std::uint32_t node) const { return nodes_[node].parent; }
  /// `node` must not be the root.
  [[nodiscard]] const PathStep& step(std::uint32_t node) const { return steps_[nodes_[node].step]; }
  [[nodiscard]] const std::string& function(std::uint32_t node) const {
    return functions_[nodes_[node].step];
  }
  [[nodiscard]] const Code& code(std::uint32_t node) const { return codes_[nodes_[node].step]; }
  [[nodiscard]] CallPath path_to(std::uint32_t node) const;

 private:
  struct Node {
    std::uint32_t parent = 0;
    std::uint32_t step = 0;
  };

  std::uint32_t inside(std::uint32_t node, const Frame& frame);
  std::uint32_t step_id(const PathStep& step, const Code& code);

  std::vector<Node> nodes_{1};
  std::unordered_map<std::uint64_t, std::uint32_t> children_;
  Numbering<PathStep> steps_;
  std::vector<std::string> functions_;
  std::vector<Code> codes_;
  /// The steps of each frame, outermost first. Inlining gives a frame several.
  std::unordered_map<Frame, std::vector<std::uint32_t>, FrameHash> steps_by_frame_;

  const SymbolTable* symbols_ = nullptr;
  std::string program_;
  /// The node of each of the current rank's caller ids.
  std::vector<std::uint32_t> caller_nodes_;
};

/// The site's recorded paths, or else one that has all its calls. Their ticks are exclusive, as in `sites`.
std::vector<PathData> paths_of(const SiteData& site);

}  // namespace taushim
