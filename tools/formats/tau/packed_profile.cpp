// ParaProf's packed format: what Java's DataOutputStream writes, so numbers are big-endian.
#include <algorithm>
#include <bit>

#include "core/format/rank_file.hpp"
#include "tools/formats/tau/parsing.hpp"

namespace taushim::tau {
namespace {

using namespace std::string_view_literals;
constexpr std::string_view kPackedMagic = "\0P\0P\0K"sv;
constexpr std::uint32_t kLongestList = 1 << 22;

class PackedProfileParser {
 public:
  explicit PackedProfileParser(InputStream& in) : in_(in) {}

  std::map<int, RankProfile> parse() {
    constexpr std::uint32_t kNewestVersion = 2;
    take(kPackedMagic.size());
    const std::uint32_t version = number();
    if (const std::uint32_t needed = number(); needed > kNewestVersion)
      throw FormatError(
          fmt::format("packed format {} is newer than {}, the last that is known", needed, kNewestVersion));
    if (version >= 2) number();  // The size of the metadata, for older readers.
    take(length());
    if (version >= 2) read_metadata();
    read_definitions();
    for (std::uint32_t threads = number(); threads != 0; --threads) read_rows();
    in_.peek(kLongestList);  // zlib verifies the checksum only when it reaches the end.
    if (std::ranges::all_of(ranks_, [](auto& rank) { return rank.second.begin()->second.timers.empty(); }))
      throw FormatError("it has no main thread with timers");
    for (auto& [rank, threads] : ranks_)
      threads.begin()->second.metadata.insert(shared_.begin(), shared_.end());
    return std::move(ranks_);
  }

 private:
  std::string_view take(std::size_t count) {
    const std::string_view bytes = in_.take(count);
    if (bytes.size() == count) return bytes;
    throw FormatError(fmt::format("the packed profile is cut short, after {} bytes", in_.position()));
  }

  std::uint64_t big_endian(std::size_t bytes) {
    std::uint64_t value = 0;
    for (const char byte : take(bytes)) value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  }

  std::uint32_t number() { return static_cast<std::uint32_t>(big_endian(4)); }
  double real() { return std::bit_cast<double>(big_endian(8)); }
  std::string text() { return std::string(take(big_endian(2))); }

  // A few zipped bytes can stand for millions of empty entries, each of which takes memory.
  std::uint32_t length() {
    const std::uint32_t entries = number();
    if (entries <= kLongestList) return entries;
    throw FormatError(fmt::format("a list in it has {} entries, and the limit is {}", entries, kLongestList));
  }

  std::vector<std::string> texts() {
    std::vector<std::string> list;
    for (std::uint32_t count = length(); count != 0; --count) list.push_back(text());
    return list;
  }

  template <class Entry>
  const Entry& one_of(const std::vector<Entry>& defined) {
    const std::uint32_t id = number();
    if (id >= defined.size()) throw FormatError(fmt::format("it uses the id {}, which is not defined", id));
    return defined[id];
  }

  ThreadProfile& thread() {
    const auto rank = static_cast<int>(number());
    if (rank < 0) throw FormatError("a thread has no node number");
    number();  // Its context, which is always zero.
    return ranks_[rank][number()];
  }

  void read_pairs(Metadata& metadata) {
    for (std::uint32_t count = length(); count != 0; --count) {
      std::string key = text();
      metadata.insert_or_assign(std::move(key), text());
    }
  }

  void read_metadata() {
    read_pairs(shared_);
    for (std::uint32_t threads = number(); threads != 0; --threads) read_pairs(thread().metadata);
  }

  void read_definitions() {
    const std::vector<std::string> metrics = texts();
    metrics_ = metrics.size();
    time_ = time_metric_among(metrics);
    const std::vector<std::string> groups = texts();
    for (std::uint32_t timers = length(); timers != 0; --timers) {
      auto& [name, group] = timers_.emplace_back(text(), "");
      for (std::uint32_t count = length(); count != 0; --count) {
        const std::string& next = one_of(groups);
        if (group.empty()) group = next;
      }
    }
    events_ = texts();
  }

  void read_rows() {
    ThreadProfile& profile = thread();
    for (std::uint32_t rows = length(); rows != 0; --rows) {
      const auto& [name, group] = one_of(timers_);
      std::array<double, 4> columns = {real(), real()};
      for (std::size_t metric = 0; metric < metrics_; ++metric) {
        const std::pair times{real(), real()};
        if (metric == time_) std::tie(columns[2], columns[3]) = times;
      }
      add_timer_row(profile, name, group, columns);
    }
    for (std::uint32_t rows = length(); rows != 0; --rows) {
      const std::string& name = one_of(events_);
      std::array<double, 5> columns = {static_cast<double>(number()), real(), real(), real(), real()};
      std::swap(columns[1], columns[2]);  // Here the minimum comes first.
      add_event_row(profile, name, columns.data());
    }
  }

  InputStream& in_;
  Metadata shared_;
  std::size_t metrics_ = 0;
  std::size_t time_ = 0;
  std::vector<std::pair<std::string, std::string>> timers_;
  std::vector<std::string> events_;
  std::map<int, RankProfile> ranks_;
};

}  // namespace

bool is_packed_profile(InputStream& in) { return in.peek(kPackedMagic.size()) == kPackedMagic; }

std::map<int, RankProfile> parse_packed_profile(InputStream& in) { return PackedProfileParser(in).parse(); }

}  // namespace taushim::tau
