#include "core/runtime/job/start/roll_call.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <charconv>

#include "core/base/text.hpp"
#include "core/runtime/messages/exchange.hpp"
#include "core/runtime/messages/patience.hpp"

namespace taushim {
namespace {

using std::chrono::microseconds;

constexpr int kTries = 4;
constexpr microseconds kBetweenTries(20'000);

// NFS says ESTALE where the missing folder is one that this node has seen.
bool is_gone(int error) { return error == ENOENT || error == ESTALE; }

// Counting lists the whole folder, so rank 0 gets a head start, then rank 1, then ranks 2 and 3, and so on.
microseconds patience_of(int rank, int world_size) {
  return std::bit_width(static_cast<unsigned>(rank)) * microseconds(5000 + 20LL * world_size);
}

}  // namespace

std::array<Path, 4> RollCall::folders_of(const Path& roll) {
  return {roll, roll / "open", roll / "signed", roll / "all"};
}

RollCall::RollCall(SharedFiles& files, const Path& roll, std::string signer, int ranks)
    : files_(&files),
      open_(roll / "open"),
      signed_(roll / "signed"),
      all_(roll / "all"),
      signer_(std::move(signer)),
      ranks_(ranks) {}

Path RollCall::signature_for(std::string_view meeting) const {
  return signed_ / fmt::format("{}.{}.{}", ranks_, meeting, signer_);
}

template <class Change>
bool RollCall::persist(Change change, int when_repeated) {
  for (int tries = 0; tries < kTries; ++tries) {
    const int error = change();
    if (error == 0 || (error == when_repeated && tries > 0)) return true;
    files_->sleep(kBetweenTries);
  }
  return false;
}

// Not by moving a file from `open` to `signed`: on Lustre, a rename between folders may take one lock for the
// whole file system.
bool RollCall::sign(std::string_view meeting) {
  const Path guard = open_ / signer_;
  Path signature = signature_for(meeting);
  meeting_ = meeting;
  const int error = files_->create(guard, "");
  if (is_gone(error)) return false;
  if (errno = error; error != 0 && error != EEXIST) throw_file_error("write", guard);
  // From here on we may be counted, whatever the server reports. So we must ask for the result.
  const auto create = [&] {
    return unless_it_throws([&] { return files_->create(signature, ""); }).value_or(ENOMEM);
  };
  if (persist(create, EEXIST)) signature_ = std::move(signature);
  persist([&] { return files_->remove(guard); }, ENOENT);
  return true;
}

void RollCall::rely_on_signature_of_another(std::string_view meeting) {
  meeting_ = meeting;
  relies_on_another_ = true;
}

void RollCall::name_meeting(std::string_view meeting) {
  if (signature_.empty() || meeting == meeting_) return;
  Path signature = signature_for(meeting);
  meeting_ = meeting;
  const bool is_renamed = persist([&] { return files_->rename(signature_, signature); }, ENOENT);
  signature_ = is_renamed ? std::move(signature) : Path();
}

RollCall::Result RollCall::take(int rank, int world_size, int ranks_in_signature) {
  const bool has_seen_yes =
      unless_it_throws([&] {
        if (wait_for_count(patience_of(rank / ranks_in_signature, world_size / ranks_in_signature)))
          return true;
        count(world_size);
        return false;
      }).value_or(false);
  const Result result = has_seen_yes ? Result::all : settle();
  bool was_there = withdraw();
  if (std::set<std::string> names; result == Result::some && relies_on_another_)
    was_there = files_->list(signed_, names) == 0;
  // If somebody has removed the whole roll, a missing `all` tells nothing.
  return result == Result::some && !was_there ? Result::unknown : result;
}

bool RollCall::withdraw() noexcept { return signature_.empty() || files_->remove(signature_) == 0; }

// Returns whether it has seen `yes`. A stale listing only makes it wait in vain.
bool RollCall::wait_for_count(microseconds patience) {
  for (microseconds pause(100); patience.count() > 0; patience -= pause, pause += pause / 2) {
    std::set<std::string> names;
    if (files_->list(all_, names) != 0) break;
    if (names.contains("yes")) return true;
    files_->sleep(pause);
  }
  return false;
}

void RollCall::count(int world_size) {
  std::set<std::string> names;
  if (!close() || files_->list(all_, names) != 0 || !names.empty() || files_->list(signed_, names) != 0)
    return;
  std::int64_t ranks = 0;
  for (const std::string& name : names) {
    const std::vector<std::string_view> parts = split(name, '.');
    int signed_for = 0;
    std::from_chars(parts[0].begin(), parts[0].end(), signed_for);
    if (parts.size() != 3 || parts[1] != meeting_) return;
    ranks += signed_for;
  }
  if (ranks == world_size) files_->create(all_ / "yes", "");
}

bool RollCall::close() {
  const int error = files_->remove_folder(open_);
  return error == 0 || is_gone(error);
}

RollCall::Result RollCall::settle() {
  for (int tries = 0; tries < kTries; ++tries) {
    const int error = files_->remove_folder(all_);
    if (error == ENOTEMPTY || error == EEXIST) return Result::all;
    if (error == 0 || is_gone(error)) return Result::some;
    files_->sleep(kBetweenTries);
  }
  return Result::unknown;
}

bool agree_to_communicate(RollCall::Result result, int rank, int world_size, RollCallMessages& messages,
                          SharedFiles& files) noexcept {
  if (result == RollCall::Result::some) return false;
  const int parent = tree::parent_of(rank);
  const auto for_each_child = [&](auto visit) { tree::for_each_child(rank, world_size, visit); };
  const auto for_each_neighbour = [&](auto visit) {
    if (rank != 0) visit(parent);
    for_each_child(visit);
  };
  microseconds waited(0);
  const auto wait_for = [&](microseconds limit, auto has_happened) {
    while (!has_happened()) {
      if (waited >= limit || messages.has_failed()) return false;
      const microseconds pause = std::clamp(waited / 8, microseconds(20), microseconds(20'000));
      files.sleep(pause);
      waited += pause;
    }
    return true;
  };
  const microseconds limit = limit_at_start(world_size);
  const auto has_come = [&](int from, RollCallMessages::Step step) {
    return messages.received(from, step).has_value();
  };

  for_each_neighbour([&](int neighbour) { messages.listen_to(neighbour); });
  const auto is_greeted = [&] {
    bool is_so = false;
    for_each_neighbour([&](int neighbour) { is_so |= has_come(neighbour, RollCallMessages::greeting); });
    return is_so;
  };
  if (result != RollCall::Result::all && !wait_for(limit, is_greeted)) return false;
  for_each_neighbour([&](int neighbour) { messages.send(neighbour, true); });

  const auto has_yes_from = [&](int from, microseconds patience) {
    return wait_for(patience, [&] { return has_come(from, RollCallMessages::vote); }) &&
           messages.received(from, RollCallMessages::vote) == true;
  };
  bool is_yes = messages.is_able();
  for_each_child([&](int child) { is_yes &= has_yes_from(child, limit); });
  if (rank != 0) {
    is_yes &= wait_for(limit, [&] { return has_come(parent, RollCallMessages::greeting); });
    messages.send(parent, is_yes);
    // A parent that has greeted always answers, once the ranks above it have had their time.
    is_yes = is_yes && has_yes_from(parent, 3 * limit);
  }
  for_each_child([&](int child) { messages.send(child, is_yes); });
  return is_yes;
}

}  // namespace taushim
