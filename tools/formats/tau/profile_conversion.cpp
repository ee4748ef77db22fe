#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/base/text.hpp"
#include "core/format/tau/names.hpp"
#include "tools/formats/tau/tau_profile.hpp"

namespace taushim::tau {
namespace {

constexpr std::string_view kCollectiveSync = "MPI Collective Sync";

Ticks ticks_of(double microseconds) {
  return static_cast<Ticks>(std::llround(std::min(microseconds, 1e15) * 1000));
}

Ticks less(Ticks whole, Ticks part) { return whole - std::min(whole, part); }

// Removes all up to and including `close`, and returns what lay between `open` and it.
std::string_view cut_between(std::string_view& text, std::string_view open, std::string_view close) {
  const std::size_t begin = text.find(open);
  const std::size_t end = begin == std::string_view::npos ? begin : text.find(close, begin + open.size());
  if (end == std::string_view::npos) return {};
  const std::string_view inside = text.substr(begin + open.size(), end - begin - open.size());
  text.remove_prefix(end + close.size());
  return inside;
}

template <class Number>
Number leading_number(std::string_view text, int base = 10) {
  Number number = 0;
  std::from_chars(text.begin(), text.end(), number, base);
  return number;
}

// `MPI_Send` for `MPI_Send()` or `MPI_Send() [THROTTLED]`; empty for anything but an MPI call.
std::string mpi_function_in(std::string_view name) {
  const std::size_t end = name.find("()");
  const bool is_mpi =
      (name.starts_with("MPI_") || name.starts_with("MPIX_")) && end != std::string_view::npos;
  return std::string(is_mpi ? name.substr(0, end) : "");
}

format::Moments moments_of(const EventTotals& sizes) {
  const auto bytes = [](double value) {
    return static_cast<std::uint64_t>(value > 0 ? std::min(value + 0.5, 1e19) : 0);
  };
  return {sizes.count, bytes(sizes.sum), bytes(sizes.least), bytes(sizes.most)};
}

class ThreadConverter {
 public:
  ThreadConverter(const ThreadProfile& profile, RankData& data)
      : profile_(profile), data_(data), thread_(static_cast<std::uint32_t>(data.threads.size())) {}

  void convert() {
    data_.threads.emplace_back();
    for (const auto& [name, row] : profile_.timers) {
      if (row.calls != 0 && name.find("=>") == std::string::npos) add_flat_row(name, row);
    }
    if (functions_.contains("MPI_Finalize")) separate_calls_in_finalize();
    // A call site's row repeats part of its function's row, so that part is moved to the site.
    for (const auto& [name, row] : profile_.timers) {
      if (name.starts_with("[CALLSITE] ") && name.find("=>") == std::string::npos) add_call_site(name, row);
    }
    for (const auto& [name, row] : profile_.timers) move_samples_into_mpi(name, row);
    for (const auto& [name, values] : profile_.events) add_event(name, values);
    for (const auto& [peer, sizes] : unplaced_messages_) {
      if (static_cast<std::int64_t>(sizes.count) > 0) add_site("", true).sent_to[peer] = sizes;
    }
    if (thread_ == 0) data_.measured = less(lifetime_, starting_and_ending_);
  }

 private:
  SiteData& add_site(const std::string& timer, bool is_mpi) {
    const auto id = static_cast<std::uint32_t>(data_.sites.size() + 1);
    return data_.sites[id] = {.thread = thread_, .timer = timer, .is_mpi = is_mpi};
  }

  // TAU may put a timed barrier inside each collective. That is waiting in the call, so it is included.
  [[nodiscard]] Ticks time_of(const std::string& function, const TimerRow& row) const {
    const bool is_whole =
        starts_or_ends_mpi(function) || profile_.timers.contains(std::string(kCollectiveSync));
    return ticks_of(is_whole ? row.inclusive_microseconds : row.exclusive_microseconds);
  }

  void add_flat_row(const std::string& name, const TimerRow& row) {
    const Ticks inclusive = ticks_of(row.inclusive_microseconds);
    lifetime_ = std::max(lifetime_, inclusive);
    if (name.starts_with("[SAMPLE] ")) return add_samples(name, row);
    if (name == kRootTimer || name == "taupreload_main" || name == kCollectiveSync ||
        name.starts_with("[CALLSITE] ") || name.starts_with("[CONTEXT] ") || name.starts_with("[UNWIND] ") ||
        name.starts_with("[SUMMARY] ")) {
      return;
    }
    const std::string function = mpi_function_in(name);
    SiteData& site = add_site(function.empty() ? name : function, !function.empty());
    site.calls = row.calls;
    site.exclusive = site.is_mpi ? time_of(function, row) : ticks_of(row.exclusive_microseconds);
    site.inclusive = site.is_mpi ? site.exclusive : inclusive;
    if (!site.is_mpi) return;
    functions_[function] = &site;
    if (starts_or_ends_mpi(function)) starting_and_ending_ += site.inclusive;
    if (function == "MPI_Finalize") {
      data_.finalized = true;
      finalize_ = static_cast<std::uint32_t>(data_.sites.size());
      finalize_row_ = row;
    } else if (starts_or_ends_mpi(function)) {
      data_.threads.back().in_calls_before_init_end += site.inclusive;
    }
  }

  // Makes what `row` counts a child of MPI_Finalize, and so no part of the run.
  void move_into_finalize(std::string_view name, const TimerRow& row) {
    const auto flat = functions_.find(mpi_function_in(name));
    if (flat == functions_.end() || starts_or_ends_mpi(flat->first)) return;
    SiteData& rest = *flat->second;
    SiteData& site = add_site(rest.timer, true);
    site.parent = finalize_;
    site.calls = std::min(row.calls, rest.calls);
    site.inclusive = site.exclusive = std::min(rest.exclusive, time_of(rest.timer, row));
    rest.calls -= site.calls;
    rest.inclusive = rest.exclusive -= site.exclusive;
  }

  // Applications may communicate inside MPI_Finalize, from attribute callbacks. Call paths show which calls
  // those were. Without paths, a row is moved only if it equals MPI_Finalize's children exactly.
  void separate_calls_in_finalize() {
    double unexplained = finalize_row_.inclusive_microseconds - finalize_row_.exclusive_microseconds;
    bool has_paths = false;
    for (const auto& [name, row] : profile_.timers) {
      const std::size_t last_arrow = name.rfind("=>");
      const std::size_t finalize = name.find("MPI_Finalize()");
      // Names in brackets are call sites and samples, which repeat time.
      if (last_arrow == std::string::npos || finalize > last_arrow || name.find("=> [") != std::string::npos)
        continue;
      has_paths = true;
      move_into_finalize(trim(std::string_view(name).substr(last_arrow + 2)), row);
      if (name.find("=>", finalize) == last_arrow) unexplained -= row.inclusive_microseconds;
    }
    constexpr double kRounding = 0.01;
    for (const auto& [name, row] : profile_.timers) {
      if (has_paths || row.calls != finalize_row_.child_calls ||
          std::abs(row.inclusive_microseconds - unexplained) > kRounding)
        continue;
      move_into_finalize(name, row);
      return;
    }
    if (has_paths || unexplained <= kRounding) return;
    // The calls stay in the run, so their time must too.
    SiteData& finalize = data_.sites.at(finalize_);
    const Ticks inside = std::min(ticks_of(unexplained), finalize.inclusive);
    finalize.inclusive = finalize.exclusive -= inside;
    starting_and_ending_ -= inside;
    if (inside > less(lifetime_, starting_and_ending_) / 100) {
      data_.notes.emplace(
          "the run includes calls made inside MPI_Finalize; TAU tells them apart only with TAU_CALLPATH=1",
          NoteKind::remark);
    }
  }

  // TAU stores names, not addresses. So a frame with a line is stored like a Python frame, by file and line.
  // Any other frame gets a made-up address that means the same place on every rank.
  Frame frame_of(std::string_view function, std::string_view location) {
    const std::string_view file = cut_between(location, "{", "}");
    const auto line = leading_number<std::uint32_t>(cut_between(location, "{", "}"));
    if (line != 0) return Frame::interpreted(std::string(file), std::string(function), line);
    Frame frame{std::string(file), std::string(function)};
    if (const std::size_t plus = file.rfind("+0x"); plus != std::string_view::npos) {
      frame.module.resize(plus);
      frame.offset = leading_number<std::uint64_t>(file.substr(plus + 3), 16);
    }
    data_.symbols[frame].source.function = function;
    return frame;
  }

  void add_samples(std::string_view name, const TimerRow& row) {
    flat_samples_[std::string(trim(name))] = data_.samples.size();
    name.remove_prefix(name.find(' ') + 1);
    const std::size_t location = std::min(name.rfind(" [{"), name.size());
    data_.samples.push_back(
        {thread_, 0, row.calls, {frame_of(name.substr(0, location), name.substr(location))}});
    sampled_seconds_ += row.exclusive_microseconds / 1e6;
    samples_ += row.calls;
    data_.sample_seconds = sampled_seconds_ / static_cast<double>(samples_);
  }

  // A row such as `MPI_Wait() => [CONTEXT] MPI_Wait() => [SAMPLE] poll` repeats a part of its sample's flat
  // row.
  void move_samples_into_mpi(std::string_view name, const TimerRow& row) {
    constexpr std::string_view kContext = "[CONTEXT] ";
    const std::size_t context = name.rfind(kContext), leaf = name.rfind("=> [SAMPLE] ");
    if (context == std::string_view::npos || leaf == std::string_view::npos || leaf < context) return;
    const std::string function = mpi_function_in(name.substr(context + kContext.size()));
    const auto flat = flat_samples_.find(std::string(trim(name.substr(leaf + 2))));
    const auto site = std::ranges::find_if(data_.sites, [&](const auto& each) {
      return each.second.thread == thread_ && each.second.is_mpi && each.second.timer == function;
    });
    if (function.empty() || flat == flat_samples_.end() || site == data_.sites.end()) return;
    SampleData inside = data_.samples[flat->second];
    inside.site = site->first;
    inside.count = std::min(inside.count, row.calls);
    data_.samples[flat->second].count -= inside.count;
    data_.samples.push_back(std::move(inside));
  }

  void add_call_site(std::string_view name, const TimerRow& row) {
    constexpr std::string_view kUnresolved = "] UNRESOLVED ADDR";
    name.remove_prefix(name.find(' ') + 1);
    const auto flat = functions_.find(mpi_function_in(name));
    const std::size_t at = name.find(" [@] [");
    if (flat == functions_.end() || at == std::string_view::npos) return;
    std::string_view frame =
        name.substr(at, name.find(" [@] [", at + 1) - at).substr(std::string_view(" [@] ").size());
    SiteData& rest = *flat->second;
    SiteData& site = add_site(rest.timer, true);
    if (frame.find(kUnresolved) != std::string_view::npos) {
      const std::string_view module = cut_between(frame, "[", kUnresolved);
      const std::string_view offset = trim(frame).substr(std::min<std::size_t>(2, trim(frame).size()));
      site.frames = {{std::string(module), "", leading_number<std::uint64_t>(offset, 16)}};
      data_.symbols.try_emplace(site.frames[0]);
    } else {
      const std::string_view caller =
          cut_between(frame, "[", frame.find("] [{") == std::string_view::npos ? "]" : "] [");
      site.frames = {frame_of(caller, frame)};
    }
    site.calls = std::min(row.calls, rest.calls);
    rest.calls -= site.calls;
    // The last site takes what rounding has left.
    site.inclusive = site.exclusive =
        rest.calls == 0 ? rest.exclusive : std::min(rest.exclusive, time_of(rest.timer, row));
    rest.inclusive = rest.exclusive -= site.exclusive;
    if (rest.calls == 0) flat->second = &site;
  }

  void add_event(const std::string& name, const EventTotals& values) {
    constexpr std::string_view kSentTo = "Message size sent to node ";
    const std::size_t context = name.find(" : ");
    if (name.starts_with(kSentTo))
      return add_messages(std::string_view(name).substr(kSentTo.size()), moments_of(values));
    // A context event repeats values of its plain one.
    if (context != std::string::npos && profile_.events.contains(name.substr(0, context))) return;
    data_.events.push_back({name,
                            {.thread = thread_,
                             .count = values.count,
                             .sum = values.sum,
                             .least = values.least,
                             .most = values.most}});
  }

  // `tail` is `3` for all messages to rank 3, or `3 : main => MPI_Send()` for some of them.
  void add_messages(std::string_view tail, const format::Moments& sizes) {
    const int peer = leading_number<int>(tail);
    if (peer < 0 || peer >= data_.world_size) return;
    format::Moments& unplaced = unplaced_messages_[peer];
    if (tail.find(" : ") == std::string_view::npos) return unplaced.merge(sizes);
    const auto sender =
        functions_.find(mpi_function_in(tail.substr(std::min(tail.rfind("MPI_"), tail.size()))));
    if (sender == functions_.end()) return;
    sender->second->sent_to[peer].merge(sizes);
    sender->second->sizes[format::Channel::message_sent].bytes.merge(sizes);
    unplaced.count -= sizes.count;
    unplaced.sum -= sizes.sum;
  }

  const ThreadProfile& profile_;
  RankData& data_;
  std::uint32_t thread_;
  std::uint32_t finalize_ = 0;
  TimerRow finalize_row_;
  Ticks lifetime_ = 0;
  Ticks starting_and_ending_ = 0;
  double sampled_seconds_ = 0;
  std::uint64_t samples_ = 0;
  std::map<std::string, SiteData*> functions_;
  /// The index in `RankData::samples` of each flat row of samples.
  std::map<std::string, std::size_t> flat_samples_;
  /// The messages for which no sending call is known, by receiver.
  std::map<int, format::Moments> unplaced_messages_;
};

}  // namespace

RankData rank_data_of(const RankProfile& profile, int rank, int world_size) {
  RankData data{.rank = rank, .world_size = world_size};
  for (const auto& [id, thread] : profile) ThreadConverter(thread, data).convert();
  std::erase_if(data.samples, [](const SampleData& sample) { return sample.count == 0; });
  double calls = 0, ticks = 0;
  for (const auto& [id, site] : data.sites) {
    calls += static_cast<double>(site.calls);
    ticks += static_cast<double>(site.exclusive);
  }
  // Reports add these up in 64 bits.
  if (calls > 1e15 || ticks > 1e19)
    throw FormatError(
        fmt::format("the timers of rank {} add up to more than the limit of 1e15 calls or 1e10 s", rank));
  if (std::ranges::none_of(data.sites, [](const auto& site) { return site.second.is_mpi; })) {
    // There was no MPI_Finalize to reach.
    data.finalized = true;
    data.notes.emplace(
        "TAU recorded no MPI call: the program made none, ran without TAU's MPI wrappers, or had a select "
        "file that left them out",
        NoteKind::hides_calls);
  }
  data.metadata = profile.begin()->second.metadata;
  // TAU does not record that it merged the metadata. But every rank has this key unless a merge removed it.
  data.inherits_metadata = rank != 0 && !data.metadata.contains("TAU Version");
  for (const auto& [key, value] : data.metadata) {
    const bool is_merge_time = key.starts_with("TAU ") && key.ends_with(" Time");
    if (rank == 0 && !is_merge_time) data.shared_keys.insert(key);
  }
  return data;
}

}  // namespace taushim::tau
