#include "tools/report/tables.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>

#include "core/symbols/place.hpp"

namespace taushim {
namespace {

using format::Channel;

Cell number(int value) { return static_cast<std::uint64_t>(value); }

// Several sites of one rank: its threads, or the places that call one function.
struct Sum {
  std::uint64_t calls = 0;
  Ticks exclusive = 0;
  Ticks shortest = std::numeric_limits<Ticks>::max();
  Ticks longest = 0;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;

  void add(const SiteData& site) {
    calls += site.calls;
    exclusive += site.exclusive;
    if (site.calls != 0) shortest = std::min(shortest, site.shortest);
    longest = std::max(longest, site.longest);
    sent += site.bytes_sent();
    received += site.bytes_received();
  }

  void append_to(Row& row, const Timebase& time) const {
    row.insert(row.end(), {calls, time.seconds(exclusive), sent, received, time.seconds(shortest),
                           time.seconds(longest)});
  }
};

std::vector<Row> call_rows(const RankData& rank, const SymbolTable& /*symbols*/) {
  std::map<std::string, Sum> sums;
  for (const auto& [id, site] : rank.sites) sums[site.timer].add(site);
  std::vector<Row> rows;
  for (const auto& [function, sum] : sums) {
    if (sum.calls != 0) sum.append_to(rows.emplace_back(Row{number(rank.rank), function}), rank.time);
  }
  return rows;
}

std::vector<Row> site_rows(const RankData& rank, const SymbolTable& symbols) {
  std::map<std::pair<std::string, std::vector<Place>>, Sum> sums;
  for (const auto& [id, site] : rank.sites) {
    std::vector<Place> stack = {place_of(site, symbols)};
    for (std::size_t i = 1; i < site.frames.size(); ++i) stack.push_back(place_of(site.frames[i], symbols));
    sums[{site.timer, std::move(stack)}].add(site);
  }
  std::vector<Row> rows;
  for (const auto& [site, sum] : sums) {
    if (sum.calls == 0) continue;
    const auto& [function, stack] = site;
    const Place& place = stack.front();
    Row& row = rows.emplace_back(
        Row{number(rank.rank), function, place.caller, place.file, std::uint64_t{place.line}});
    sum.append_to(row, rank.time);
    std::string outer;
    for (std::size_t i = 1; i < stack.size(); ++i) outer.append(i == 1 ? "" : " < ").append(stack[i].brief());
    row.insert(row.end(), {place.address, outer});
  }
  return rows;
}

std::vector<Row> matrix_rows(const RankData& rank, const SymbolTable& /*symbols*/) {
  std::vector<Row> rows;
  for (const auto& [peer, bytes] : rank.sent_to())
    rows.push_back({number(rank.rank), number(peer), bytes.count, bytes.sum});
  return rows;
}

std::vector<Row> size_rows(const RankData& rank, const SymbolTable& /*symbols*/) {
  std::map<std::pair<std::string, std::string>, format::Histogram> histograms;
  for (const auto& [id, site] : rank.sites) {
    for (const auto& [channel, sizes] : site.sizes) {
      const bool is_sent = channel == Channel::message_sent || channel == Channel::bulk_sent;
      if (!is_sent && channel != Channel::message_received && channel != Channel::bulk_received) continue;
      format::Histogram& sum = histograms[{site.timer, is_sent ? "sent" : "received"}];
      std::transform(sum.begin(), sum.end(), sizes.histogram.begin(), sum.begin(), std::plus());
    }
  }
  std::vector<Row> rows;
  for (const auto& [key, histogram] : histograms) {
    for (std::size_t bucket = 0; bucket < format::kBuckets; ++bucket) {
      if (histogram[bucket] == 0) continue;
      const std::uint64_t past = std::uint64_t{1} << bucket;
      const std::uint64_t most = bucket + 1 == format::kBuckets ? INT64_MAX : past - 1;
      rows.push_back({number(rank.rank), key.first, key.second, past / 2, most, histogram[bucket]});
    }
  }
  return rows;
}

std::vector<Row> rank_rows(const RankData& rank, const SymbolTable& /*symbols*/) {
  const auto host = rank.metadata.find("Hostname");
  return {{number(rank.rank), host == rank.metadata.end() ? "" : host->second,
           rank.time.seconds(rank.measured), rank.time.seconds(rank.time_in_mpi()), rank.threads.size(),
           number(rank.finalized ? 1 : 0), rank.dropped}};
}

constexpr std::array<Table, 5> kTables = {{
    {"calls", "rank,function,calls,seconds,bytes_sent,bytes_received,min_seconds,max_seconds", call_rows},
    {"sites",
     "rank,function,caller,file,line,calls,seconds,bytes_sent,bytes_received,min_seconds,max_seconds,address,"
     "stack",
     site_rows},
    {"matrix", "sender,receiver,messages,bytes", matrix_rows},
    {"sizes", "rank,function,direction,min_bytes,max_bytes,count", size_rows},
    {"ranks", "rank,host,seconds,mpi_seconds,threads,finalized,dropped", rank_rows},
}};

}  // namespace

std::span<const Table> report_tables() { return kTables; }

}  // namespace taushim
