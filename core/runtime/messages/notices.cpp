#include "core/runtime/messages/notices.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <utility>

#include "core/base/file_requests.hpp"
#include "core/base/guest.hpp"
#include "core/base/text.hpp"
#include "core/runtime/messages/exchange.hpp"

namespace taushim {
namespace {

constexpr std::string_view kStall =
    "a file system has not answered within TAUSHIM_STORE_TIMEOUT, so the job goes on without saving its "
    "results there";

// A name in Linux's abstract socket namespace is a lock that needs no writable folder and leaves nothing
// behind. The winner holds it until it exits; nothing listens on it.
bool is_first_on_node(std::string_view launch, std::string_view topic) {
  const int lock = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (lock < 0) return true;
  sockaddr_un name{.sun_family = AF_UNIX};
  const std::hash<std::string_view> hash;
  fmt::format_to(name.sun_path + 1, "taushim-{}-{:x}-{:x}", geteuid(), hash(launch), hash(topic));
  if (bind(lock, reinterpret_cast<const sockaddr*>(&name), sizeof name) == 0) return true;
  const bool is_taken = errno == EADDRINUSE;
  close(lock);
  return !is_taken;
}

}  // namespace

void Notices::add(std::string_view topic, std::string_view message) noexcept {
  try {
    if (!said_.contains(topic)) pending_.emplace(topic, Notice{std::string(message)});
  } catch (const std::bad_alloc&) {
    say(message);
  }
}

void Notices::add_stall() noexcept { add(kStall); }

// A stall is printed once for the whole process, whichever `Notices` object has it.
bool Notices::mark_as_said(const std::string& topic) {
  static constinit std::atomic<bool> has_said_stall = false;
  return topic == kStall ? !has_said_stall.exchange(true) : said_.insert(topic).second;
}

void Notices::add_failure(std::string_view consequence, const std::exception& cause) noexcept {
  try {
    if (is_stall(cause)) return add_stall();
    add(consequence, fmt::format("{}: {}", consequence, cause.what()));
  } catch (const std::exception&) {
    std::array<char, 128> line{};
    const auto written = fmt::format_to_n(line.data(), line.size(), "{}: out of memory", consequence);
    say({line.data(), std::min(written.size, line.size())});
  }
}

void Notices::say_all() noexcept {
  try {
    for (const auto& [topic, notice] : std::exchange(pending_, {})) {
      if (!mark_as_said(topic)) continue;
      // A message that is its own topic is the same on every rank, so a count of ranks would add nothing.
      const bool has_others = notice.ranks > 1 && notice.message != topic;
      const auto others = static_cast<std::uint64_t>(notice.ranks - 1);
      say(has_others ? fmt::format("{} (and on {})", notice.message, counted(others, "more rank"))
                     : notice.message);
    }
  } catch (const std::exception& error) {
    say(error.what());
  }
}

void Notices::say_once_per_node(std::string_view launch) noexcept {
  std::erase_if(pending_, [&](auto& entry) {
    if (is_first_on_node(launch, entry.first)) return false;
    if (entry.first == kStall) mark_as_said(entry.first);
    return true;
  });
  say_all();
}

void Notices::say_once_per_job(Transport& peers) noexcept {
  if (const auto stall = pending_.find(kStall); stall != pending_.end() && peers.rank() != 0)
    mark_as_said(stall->first);
  auto all = reduce(peers, std::optional(std::exchange(pending_, {})),
                    [](NoticesByTopic& into, const NoticesByTopic& from) {
                      for (const auto& [topic, notice] : from) {
                        const auto [entry, is_new] = into.emplace(topic, notice);
                        if (!is_new) entry->second.ranks += notice.ranks;
                      }
                    });
  if (all) pending_ = std::move(*all);
  say_all();
}

}  // namespace taushim
