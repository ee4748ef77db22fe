#pragma once

#include <gtest/gtest.h>
#include <ucontext.h>

#include <cerrno>
#include <deque>
#include <functional>
#include <map>
#include <random>

#include "core/base/text.hpp"
#include "core/runtime/job/start/shared_files.hpp"

// Processes that run one at a time on a simulated clock, and a file server behind caching clients.
namespace taushim::simulation {

using Microseconds = std::int64_t;
constexpr Microseconds kSecond = 1'000'000;

class World {
 public:
  explicit World(std::uint64_t seed) : random_(seed) {}

  Microseconds below(Microseconds bound) {
    return static_cast<Microseconds>(random_() % static_cast<std::uint64_t>(bound));
  }
  bool chance(int percent) { return below(100) < percent; }
  [[nodiscard]] Microseconds now() const { return now_; }

  /// Runs `body(0)` to `body(count - 1)` side by side. False if one has not ended after a minute.
  bool run(int count, std::function<void(int)> body) {
    constexpr std::size_t kStack = 128 << 10;
    static std::vector<std::vector<char>> stacks;
    stacks.resize(std::max(stacks.size(), static_cast<std::size_t>(count)), std::vector<char>(kStack));
    body_ = std::move(body);
    contexts_.assign(count, {});
    running() = this;
    for (int process = 0; process < count; ++process) {
      getcontext(&contexts_[process]);
      contexts_[process].uc_stack = {.ss_sp = stacks[process].data(), .ss_size = kStack};
      contexts_[process].uc_link = &scheduler_;
      makecontext(
          &contexts_[process], [] { running()->body_(running()->current_); }, 0);
      ready_.emplace(now_, process);
    }
    for (const Microseconds limit = now_ + 60 * kSecond; !ready_.empty() && now_ < limit;) {
      std::tie(now_, current_) = *ready_.begin();
      ready_.erase(ready_.begin());
      swapcontext(&scheduler_, &contexts_[current_]);
    }
    return ready_.empty();
  }

  void sleep(Microseconds time) {
    ready_.emplace(now_ + time, current_);
    swapcontext(&contexts_[current_], &scheduler_);
  }

 private:
  static World*& running() {
    static World* world = nullptr;
    return world;
  }

  std::mt19937_64 random_;
  Microseconds now_ = 0;
  std::function<void(int)> body_;
  std::vector<ucontext_t> contexts_;
  ucontext_t scheduler_{};
  std::multimap<Microseconds, int> ready_;
  int current_ = 0;
};

/// A file or folder on the server. Clients hold on to it through renames, as to an NFS file handle.
struct Inode {
  bool is_folder = true;
  bool is_removed = false;
  std::string contents;
  std::map<std::string, std::shared_ptr<Inode>, std::less<>> entries;
};
using Handle = std::shared_ptr<Inode>;

struct Faults {
  /// How long a client trusts what it has looked up or listed, missing names too.
  Microseconds cache_time = 0;
  /// Whether it keeps believing that a name is missing after the server has said that it exists.
  bool is_stubborn = false;
  /// The percentage of changes that report a failure. Half of those have been carried out all the same.
  int percent_failing = 0;
};

/// One node's view of the server.
class Client final : public SharedFiles {
 public:
  Client(World& world, Handle root, const Faults& faults)
      : world_(world), root_(std::move(root)), faults_(faults) {}

  /// From then on every operation fails.
  Microseconds breaks_at = INT64_MAX;

  int make_folder(const Path& path) override { return add(path, {}); }
  int create(const Path& path, std::string_view contents) override {
    return add(path, {.is_folder = false, .contents = std::string(contents)});
  }
  int remove(const Path& path) override { return remove_folder(path); }
  void sleep(std::chrono::microseconds time) override { world_.sleep(time.count()); }

  int remove_folder(const Path& path) override {
    const Entry entry = entry_of(path);
    return change(entry, ENOENT, [&] {
      const Handle found = ask_server(entry);
      if (!found || !found->entries.empty()) return found ? ENOTEMPTY : ENOENT;
      found->is_removed = true;
      set(entry, nullptr);
      return 0;
    });
  }

  int rename(const Path& from, const Path& to) override {
    EXPECT_EQ(from.parent_path(), to.parent_path())
        << "Lustre takes one lock for all renames between folders";
    const Entry source = entry_of(from), target = entry_of(to);
    if (target.folder) look_up(target);
    return change(source, ENOENT, [&] {
      if (!target.folder || target.folder->is_removed) return ENOENT;
      const Handle moved = ask_server(source), replaced = ask_server(target);
      if (!moved || (replaced && !replaced->entries.empty())) return moved ? ENOTEMPTY : ENOENT;
      if (replaced) replaced->is_removed = true;
      set(source, nullptr);
      set(target, moved);
      return 0;
    });
  }

  int list(const Path& folder, std::set<std::string>& names) override {
    const Handle found = find(folder);
    if (const int error = error_in_reading(found)) return error;
    auto& [until, listed] = listings_[found];
    if (world_.now() >= until) {
      until = world_.now() + faults_.cache_time;
      listed.clear();
      for (const auto& [name, inode] : found->entries) listed.insert(name);
    }
    names.insert(listed.begin(), listed.end());
    return 0;
  }

  int read(const Path& path, std::string& contents) override {
    const Handle found = find(path);
    const int error = error_in_reading(found);
    if (error == 0) contents = found->contents;
    return error;
  }

 private:
  struct Entry {
    Handle folder;
    std::string name;
    auto operator<=>(const Entry&) const = default;
  };

  void travel() { world_.sleep(1 + world_.below(world_.chance(5) ? 30'000 : 500)); }

  static Handle ask_server(const Entry& entry) {
    const auto found = entry.folder->entries.find(entry.name);
    return found == entry.folder->entries.end() ? nullptr : found->second;
  }

  Handle look_up(const Entry& entry) {
    if (const auto known = names_.find(entry); known != names_.end() && world_.now() < known->second.first)
      return known->second.second;
    return remember(entry, ask_server(entry));
  }

  Handle remember(const Entry& entry, Handle inode) {
    return (names_[entry] = {world_.now() + faults_.cache_time, std::move(inode)}).second;
  }

  void set(const Entry& entry, const Handle& inode) {
    inode ? static_cast<void>(entry.folder->entries[entry.name] = inode)
          : static_cast<void>(entry.folder->entries.erase(entry.name));
    if (!is_reply_lost_) remember(entry, inode);
  }

  Entry entry_of(const Path& path) {
    Entry entry{root_, ""};
    for (const std::string_view name : split(std::string_view(path.native()).substr(1), '/')) {
      if (entry.folder && !entry.name.empty()) entry.folder = look_up(entry);
      entry.name = name;
    }
    return entry;
  }

  Handle find(const Path& path) {
    travel();
    const Entry entry = entry_of(path);
    return !entry.folder ? nullptr : entry.name.empty() ? root_ : look_up(entry);
  }

  [[nodiscard]] int error_in_reading(const Handle& found) const {
    return world_.now() >= breaks_at ? EIO : !found ? ENOENT : found->is_removed ? ESTALE : 0;
  }

  // `when_repeated` is what the server says if a request comes again because its reply was lost.
  int change(const Entry& entry, int when_repeated, const std::function<int()>& apply) {
    travel();
    const bool fails = world_.chance(faults_.percent_failing);
    if (world_.now() >= breaks_at || (fails && world_.chance(50))) return EIO;
    if (const int error = error_in_reading(entry.folder)) return error;
    is_reply_lost_ = fails;
    const int error = apply();
    is_reply_lost_ = false;
    travel();
    return !fails || error != 0 ? error : world_.chance(50) ? EIO : when_repeated;
  }

  int add(const Path& path, const Inode& inode) {
    const Entry entry = entry_of(path);
    return change(entry, EEXIST, [&] {
      const Handle existing = ask_server(entry);
      if (existing && !faults_.is_stubborn) remember(entry, existing);
      if (!existing) set(entry, std::make_shared<Inode>(inode));
      return existing ? EEXIST : 0;
    });
  }

  World& world_;
  Handle root_;
  const Faults& faults_;
  bool is_reply_lost_ = false;
  /// Cached look-ups and listings, each with the time at which it expires.
  std::map<Entry, std::pair<Microseconds, Handle>> names_;
  std::map<Handle, std::pair<Microseconds, std::set<std::string>>> listings_;
};

}  // namespace taushim::simulation
