#include "tools/render/text/places_text.hpp"

#include <cmath>
#include <numeric>

#include "core/base/text.hpp"
#include "tools/analysis/survey/allocation.hpp"
#include "tools/analysis/symbols/user_frame.hpp"
#include "tools/render/ranking.hpp"
#include "tools/render/wording.hpp"

namespace taushim {

double weight_of(const OwnFunction& function) { return function.seconds; }

namespace {

using PartSeconds = std::array<double, kTimePartNames.size()>;

// "80% computing, 20% sleep"
std::string mix_text(const PartSeconds& parts) {
  constexpr std::array kWords = {"computing",          "asleep", "kernel", "files", "MPI", "no CPU",
                                 "outside MPI's life", "device"};
  const double all = std::accumulate(parts.begin(), parts.end(), 0.0);
  std::map<std::size_t, double> notable;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    if (parts[part] > 0 && parts[part] >= 0.05 * all) notable[part] = parts[part];
  }
  std::vector<std::string> words;
  for (const auto* entry : costliest(notable))
    words.push_back(notable.size() == 1
                        ? kWords.at(entry->first)
                        : fmt::format("{:.0f}% {}", percent(entry->second, all), kWords.at(entry->first)));
  return fmt::to_string(fmt::join(words, ", "));
}

struct Branch {
  double seconds = 0;
  std::map<std::string, Branch> callees;
};
double weight_of(const Branch& branch) { return branch.seconds; }

// A node is a function, or in a script a line. Below the program's own code, computing shows only the first
// function that has a name.
std::vector<std::string> names_on_way_to(const TimeLeaf& leaf) {
  std::vector<std::string> names;
  std::string label = label_of(leaf);
  if (!leaf.path.empty()) {
    const std::size_t own = own_step(leaf.path);
    for (const PathStep& step : std::span(leaf.path).first(own + 1)) {
      std::string name = step.origin == PathStep::Origin::script ? step.place.brief() : step.place.function();
      if (names.empty() || names.back() != name) names.push_back(std::move(name));
    }
    const PathStep& last = leaf.path[own];
    if (!label.empty() && leaf.part != TimePart::cpu_wait && last.place.line != 0 &&
        last.origin != PathStep::Origin::script)
      label += " at " + last.place.where();
    const auto inner = std::span(leaf.path).subspan(own + 1);
    const auto named = std::ranges::find_if(
        inner, [](const PathStep& step) { return step.place.caller != step.place.address; });
    if (label.empty() && !inner.empty())
      label = (named != inner.end() ? *named : inner.back()).place.function();
  }
  if (!label.empty() && (names.empty() || label != names.back())) names.push_back(std::move(label));
  return names;
}

// A branch that takes all of its caller's time shares its line, which keeps deep stacks short.
void write_branches(Output& out, const Branch& root, double least, double all, int ranks) {
  constexpr std::size_t kLongestChain = 4, kDeepest = 12;
  std::vector<std::pair<const std::pair<const std::string, Branch>*, std::size_t>> pending;
  const auto add_callees = [&](const Branch& branch, std::size_t depth) {
    const auto order = costliest(branch.callees);
    for (auto callee = order.rbegin(); callee != order.rend(); ++callee) {
      if ((*callee)->second.seconds >= least) pending.emplace_back(*callee, depth);
    }
  };
  for (add_callees(root, 0); !pending.empty();) {
    auto [entry, depth] = pending.back();
    pending.pop_back();
    const double seconds = entry->second.seconds;
    std::vector<std::string_view> chain = {entry->first};
    while (!entry->second.callees.empty() &&
           costliest(entry->second.callees, 1)[0]->second.seconds > seconds - std::min(least, seconds / 20)) {
      entry = costliest(entry->second.callees, 1)[0];
      chain.emplace_back(entry->first);
    }
    if (chain.size() > kLongestChain)
      *chain.erase(chain.begin() + 1, chain.end() - kLongestChain + 1) = "...";
    out.print("{:5.1f}% {:>9}  {}{}\n", percent(seconds, all), readable_seconds(seconds / ranks),
              std::string(2 * std::min(depth, kDeepest), ' '),
              printable(fmt::to_string(fmt::join(chain, " > "))));
    add_callees(entry->second, depth + 1);
  }
}

void write_stage(Output& out, const JobSummary& summary, std::string_view when, const metrics::Stage& stage) {
  const auto mean = [&](const Metric& metric) {
    return summary.spread_of(metric).mean_of(summary.spread_of(metric).ranks);
  };
  if (summary.spread_of(stage.seconds).most < std::max(0.1, 0.05 * summary.wall_seconds().value_or(0)))
    return;
  out.print("{}: per rank mean {}, with {} of CPU time and {} read or written\n", when,
            readable_seconds(mean(stage.seconds)), readable_seconds(mean(stage.cpu_seconds)),
            readable_value(Unit::bytes, mean(stage.io_bytes)));
}

}  // namespace

std::string label_of(const TimeLeaf& leaf) {
  const std::string_view unknown = leaf.path.empty() ? ", place unknown" : "";
  switch (leaf.part) {
    case TimePart::computing: return leaf.path.empty() ? "[computing, place unknown]" : "";
    case TimePart::sleep:
      return fmt::format("[asleep{}{}{}]", leaf.what.empty() ? "" : " in ", leaf.what, unknown);
    case TimePart::kernel: return fmt::format("[kernel: {}{}]", leaf.what, unknown);
    case TimePart::files: return fmt::format("[file I/O{}]", unknown);
    case TimePart::device: return fmt::format("[waiting for a device{}]", unknown);
    case TimePart::mpi: return leaf.what;
    case TimePart::cpu_wait: return "[waiting for a CPU]";
    case TimePart::outside_run: break;
  }
  return "[" + leaf.what + "]";
}

void write_surroundings(Output& out, const Survey& survey) {
  write_stage(out, survey.summary, "Before MPI_Init", metrics::kBeforeInit);
  write_stage(out, survey.summary, "In MPI_Init", metrics::kInit);
  write_stage(out, survey.summary, "After MPI_Finalize", metrics::kAfterFinalize);
  const auto write_list = [&](std::string_view heading, const std::vector<std::string>& items) {
    if (!items.empty()) out.print("{}: {}\n", heading, printable(fmt::to_string(fmt::join(items, ", "))));
  };
  const Allocation given = Allocation::of(survey.metadata);
  std::vector<std::string> allocated, transports, libraries;
  if (given.cpus) allocated.push_back(fmt::format("{:g} CPU{}", *given.cpus, *given.cpus == 1 ? "" : "s"));
  if (given.gpus) allocated.push_back(counted(whole_number(*given.gpus), "GPU"));
  if (given.memory_bytes) allocated.push_back(readable_value(Unit::bytes, *given.memory_bytes));
  if (given.seconds) allocated.push_back("for " + readable_total(*given.seconds));
  write_list("Allocated", allocated);
  for (const auto& [transport, ranks] : survey.metadata.values_of("MPI Transport"))
    transports.push_back(transport);
  write_list("MPI's messages went by", transports);
  for (const auto& [key, values] : survey.metadata.keys()) {
    if (key.starts_with("Library lib"))
      libraries.push_back(Path(values.begin()->first).parent_path().filename() /
                          Path(values.begin()->first).filename());
  }
  write_list("Numerical libraries", libraries);
}

void write_places(Output& out, const Survey& survey, std::size_t top) {
  const std::vector<TimeLeaf> leaves = survey.time_leaves();
  // With places for MPI's calls alone, the lists of sites and callers say the same.
  if (std::ranges::all_of(leaves,
                          [](const TimeLeaf& leaf) { return leaf.site != nullptr || leaf.path.empty(); }))
    return;
  Branch root;
  for (const TimeLeaf& leaf : leaves) {
    Branch* branch = &root;
    root.seconds += leaf.seconds;
    for (const std::string& name : names_on_way_to(leaf))
      (branch = &branch->callees[name])->seconds += leaf.seconds;
  }
  const int ranks = survey.summary.ranks;
  const std::string_view whole = survey.summary.wall_seconds() ? "of job" : "of run";
  out.print("\n{}      mean  with callees  own function, with the libraries that it calls\n", whole);
  const auto functions = own_functions(leaves);
  for (const auto* entry :
       costliest(functions, std::min<std::size_t>(top, std::max<std::size_t>(5, top / 2)))) {
    const auto& [name, own] = *entry;
    if (own.seconds < root.seconds / 200) break;
    std::string line;
    for (const auto* hottest : costliest(own.by_line, 1))
      line = fmt::format("; {} at {}", readable_share(hottest->second / own.seconds), hottest->first.where());
    out.print("{:5.1f}% {:>9} {:12.1f}%  {}: {}{}\n", percent(own.seconds, root.seconds),
              readable_seconds(own.seconds / ranks), percent(own.inclusive, root.seconds), printable(name),
              mix_text(own.parts), printable(line));
  }
  out.print("\n{}      mean  where the time went, by caller\n", whole);
  write_branches(out, root, root.seconds / static_cast<double>(5 * std::clamp<std::size_t>(top, 1, 200)),
                 root.seconds, ranks);
}

void write_code_traits(Output& out, const SampleProfile& samples, std::size_t top) {
  using format::InstructionKind;
  // The shares of fewer samples would be noise.
  constexpr double kLeastSeconds = 0.2, kLeastShare = 0.03;
  const auto seconds = samples.functions();
  const auto all_traits = samples.traits();
  bool has_heading = false;
  for (const auto* entry : costliest(seconds, top)) {
    const CodeTraits& traits = all_traits.at(entry->first);
    const double decoded = entry->second - traits.instructions[0];
    if (entry->second < std::max(kLeastSeconds, kLeastShare * samples.seconds_outside_mpi)) break;
    if (decoded < entry->second / 2 && traits.build() == format::Build::unknown) continue;
    if (!std::exchange(has_heading, true))
      out.write("scalar vector memory  function, by its kinds of instruction; its file and build\n");
    for (const InstructionKind kind :
         {InstructionKind::scalar, InstructionKind::vector, InstructionKind::memory})
      out.print("{:>6} ",
                decoded < entry->second / 2
                    ? "-"
                    : fmt::format("{:.0f}%",
                                  percent(traits.instructions.at(static_cast<std::size_t>(kind)), decoded)));
    const std::string build = replace_all(std::string(name_of(traits.build())), "_", " ");
    out.print(" {}; {}{}{}\n", printable(entry->first), printable(traits.library), build.empty() ? "" : ", ",
              build);
  }
}

}  // namespace taushim
