#include <algorithm>

#include "core/base/text.hpp"
#include "core/summary/summary_text.hpp"
#include "tools/report/report.hpp"

namespace taushim {
namespace {

struct Link {
  std::uint64_t bytes;
  std::uint64_t messages;
  int sender;
  int receiver;
};

// The point-to-point traffic of a job, keeping only its busiest links.
struct Traffic {
  std::vector<Link> busiest;
  std::uint64_t links = 0;
  format::Moments all;
  format::Histogram sizes{};

  void add(const RankData& rank, std::size_t top) {
    for (const auto& [peer, bytes] : rank.sent_to()) {
      busiest.push_back({bytes.sum, bytes.count, rank.rank, peer});
      all.merge(bytes);
      ++links;
    }
    std::stable_sort(busiest.begin(), busiest.end(), [](auto& a, auto& b) { return a.bytes > b.bytes; });
    busiest.resize(std::min(busiest.size(), top));
    for (const auto& [id, site] : rank.sites) {
      if (const auto sent = site.sizes.find(format::Channel::message_sent); sent != site.sizes.end()) {
        std::transform(sizes.begin(), sizes.end(), sent->second.histogram.begin(), sizes.begin(),
                       std::plus());
      }
    }
  }
};

void write_more(Output& out, std::uint64_t all, std::size_t shown) {
  if (all > shown) out.print("and {} more (--top N shows them)\n", all - shown);
}

void write_traffic(Output& out, const Traffic& traffic, std::size_t top) {
  constexpr std::uint64_t kBarWidth = 40;
  if (traffic.links == 0) return;
  out.print("\nPoint-to-point: {} with {} over {}\n", counted(traffic.all.count, "message"),
            readable_bytes(traffic.all.sum), counted(traffic.links, "link"));
  out.print("{:>7} {:>7} {:>12} {:>10}\n", "from", "to", "messages", "bytes");
  for (const Link& link : traffic.busiest) {
    out.print("{:>7} {:>7} {:>12} {:>10}\n", link.sender, link.receiver, link.messages,
              readable_bytes(link.bytes));
  }
  write_more(out, traffic.links, top);

  out.print("\n{:>15} {:>12}\n", "message size", "messages");
  const std::uint64_t tallest = *std::max_element(traffic.sizes.begin(), traffic.sizes.end());
  for (std::size_t bucket = 0; bucket < format::kBuckets; ++bucket) {
    const std::uint64_t count = traffic.sizes[bucket];
    if (count == 0) continue;
    const std::string label =
        bucket == 0 ? "empty" : "from " + readable_bytes(std::uint64_t{1} << (bucket - 1));
    const auto bar = static_cast<std::size_t>((format::Wide{count} * kBarWidth + tallest - 1) / tallest);
    out.print("{:>15} {:>12}  {}\n", label, count, std::string(bar, '#'));
  }
}

std::string cell_text(std::uint64_t number) { return std::to_string(number); }
std::string cell_text(double seconds) { return fmt::format("{:.6f}", seconds); }
std::string cell_text(const std::string& text) { return printable(text); }

}  // namespace

void write_text_report(Output& out, Run& run, const Survey& survey, std::size_t top) {
  const JobSummary& summary = survey.summary;
  write_overview(out, summary);
  out.print("Run: {}\n", printable(run.folder().native()));
  for (const std::string& note : survey.notes()) out.print("Note: {}\n", note);
  if (summary.calls.empty())
    return out.write("\nThe program made no MPI call between MPI_Init and MPI_Finalize.\n");

  out.write("\n");
  write_top_calls(out, summary, top);
  write_more(out, summary.calls.size(), top);
  out.write("\n");
  write_top_sites(out, summary, top);
  write_more(out, summary.sites.size(), top);

  Traffic traffic;
  run.for_each_rank([&](const RankData& rank) { traffic.add(rank, top); });
  write_traffic(out, traffic, top);
}

void write_text_table(Output& out, Run& run, const Table& table) {
  const auto columns = split(table.columns, ',');
  std::vector<std::size_t> widths(columns.size());
  std::vector<bool> is_text(columns.size());
  const auto for_each_cell = [&](auto visit) {
    for (std::size_t i = 0; i < columns.size(); ++i) visit(i, std::string(columns[i]));
    run.for_each_rank([&](const RankData& rank) {
      for (const Row& row : table.rows_of(rank, run.symbols())) {
        for (std::size_t i = 0; i < row.size(); ++i) {
          is_text[i] = std::holds_alternative<std::string>(row[i]);
          visit(i, std::visit([](const auto& value) { return cell_text(value); }, row[i]));
        }
      }
    });
  };
  for_each_cell([&](std::size_t column, const std::string& text) {
    widths[column] = std::max(widths[column], text.size());
  });
  for_each_cell([&](std::size_t column, const std::string& text) {
    const bool is_last = column + 1 == columns.size();
    is_text[column] ? out.print("{:<{}}", text, is_last ? 0 : widths[column])
                    : out.print("{:>{}}", text, widths[column]);
    out.write(is_last ? "\n" : "  ");
  });
}

}  // namespace taushim
