#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/summary/path_index.hpp"
#include "core/summary/site_index.hpp"

namespace taushim {

/// What the samples in one function say of its code. The arrays have seconds.
struct CodeTraits {
  /// The file that holds it, or `Python` for a script's lines.
  std::string library;
  /// By `format::InstructionKind` and by `format::Build`.
  std::array<double, 5> instructions{};
  std::array<double, 6> builds{};

  /// That of most of its samples.
  [[nodiscard]] format::Build build() const;
};

/// Empty for what is unknown.
std::string_view name_of(format::InstructionKind kind);
std::string_view name_of(format::Build build);
/// What is known of a sample's innermost frame.
struct SampledCode {
  std::string_view library;
  format::InstructionKind instruction{};
  format::Build build{};

  static SampledCode of(const SampleData& sample, const SymbolTable& symbols);
};

/// Where the CPU time of some ranks went, in seconds, by their stack samples.
class SampleProfile {
 public:
  /// A function on a path of calls. Node 0 is the root, and a node comes after its parent.
  struct Node {
    std::uint32_t parent;
    std::uint32_t name;
    bool is_mpi;
    /// Includes the node's descendants.
    double seconds;
  };

  /// Call `paths.begin_rank` for this rank first.
  void add(const RankData& rank, const SymbolTable& symbols, SiteIndex& index, PathIndex& paths);

  [[nodiscard]] bool empty() const { return samples == 0; }
  /// Time outside MPI, by the innermost frame.
  [[nodiscard]] std::map<std::string, double> functions() const;
  /// Has the same keys as `functions`.
  [[nodiscard]] std::map<std::string, CodeTraits> traits() const;
  [[nodiscard]] std::map<Place, double> lines(const SiteIndex& index) const;
  [[nodiscard]] const std::vector<Node>& tree() const { return tree_; }
  [[nodiscard]] const std::string& name_of(const Node& node) const { return names_[node.name]; }
  /// The key in `functions` of a sample with this path.
  [[nodiscard]] const std::string& function_at(std::uint32_t path, const PathIndex& paths) {
    return names_[name_at(path, paths)];
  }

  int ranks = 0;
  std::uint64_t samples = 0;
  double seconds_outside_mpi = 0;
  /// The part of that in which OpenMP threads waited.
  double idle_seconds = 0;

 private:
  std::uint32_t name_at(std::uint32_t path, const PathIndex& paths);
  std::uint32_t child_of(std::uint32_t parent, std::uint32_t name, bool is_mpi);
  std::uint32_t node_for(std::uint32_t root, std::uint32_t path, const PathIndex& paths);

  Numbering<std::string> names_;
  std::map<std::uint32_t, std::uint32_t> name_by_path_;
  std::map<std::uint32_t, double> seconds_by_name_;
  std::map<std::uint32_t, CodeTraits> traits_by_name_;
  std::map<std::uint32_t, double> seconds_by_place_;
  std::vector<Node> tree_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> children_;
  /// Nodes of `tree_`, by their root and their node in the `PathIndex`.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> by_path_;
};

/// One function's seconds on the slowest rank, and its mean on the others.
struct SampleContrast {
  std::string function;
  double slowest;
  double others;
};

/// The functions in which `slowest`, one of the ranks of `job`, spends more than the others; worst first.
std::vector<SampleContrast> contrast(const SampleProfile& slowest, const SampleProfile& job);

}  // namespace taushim
