#include "core/runtime/job/start/node_gathering.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <thread>

#include "core/base/guest.hpp"
#include "core/format/record_bytes.hpp"

namespace taushim {
namespace {

using Deadline = LocalSocket::Deadline;

constexpr int kSocketFlags = SOCK_CLOEXEC | SOCK_NONBLOCK;

bool has_passed(Deadline deadline) { return std::chrono::steady_clock::now() >= deadline; }

bool wait_for_socket(int socket, short event, Deadline deadline) {
  while (!has_passed(deadline)) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    pollfd wanted{.fd = socket, .events = event};
    const int ready = poll(&wanted, 1, static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, 60'000)));
    if (ready > 0) return true;
    if (ready < 0 && errno != EINTR) return false;
  }
  return false;
}

bool send_all(int socket, std::string_view bytes, Deadline deadline) {
  while (!bytes.empty()) {
    const ssize_t put = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (put >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(put));
    } else if (errno != EAGAIN || !wait_for_socket(socket, POLLOUT, deadline)) {
      return false;
    }
  }
  return true;
}

bool receive_all(int socket, char* place, std::size_t size, Deadline deadline) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t got = recv(socket, place + done, size - done, 0);
    if (got > 0) {
      done += static_cast<std::size_t>(got);
    } else if (got == 0 || errno != EAGAIN || !wait_for_socket(socket, POLLIN, deadline)) {
      return false;
    }
  }
  return true;
}

bool leads_to_own_user(const LocalSocket& socket) {
  // Inside a user namespace, all users from outside it have this number.
  constexpr uid_t kUnmapped = 65534;
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket.descriptor(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == geteuid() && peer.uid != kUnmapped;
}

// After the shutdown the leader's byte is either here or can never be sent, so both ends agree on the
// outcome.
bool is_admitted(const LocalSocket& socket, Deadline deadline) {
  if (!wait_for_socket(socket.descriptor(), POLLIN, deadline)) shutdown(socket.descriptor(), SHUT_RD);
  char byte = 0;
  const ssize_t got = recv(socket.descriptor(), &byte, 1, 0);
  // Any other error leaves it open, and a member must allow for having been counted.
  return got > 0 || (got < 0 && errno != ECONNRESET && errno != EAGAIN);
}

}  // namespace

LocalSocket& LocalSocket::operator=(LocalSocket&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

LocalSocket::~LocalSocket() {
  if (descriptor_ < 0) return;
  // The other end must see it closed even if the application has forked meanwhile.
  shutdown(descriptor_, SHUT_RDWR);
  close(descriptor_);
}

bool LocalSocket::send(std::string_view message, Deadline deadline) const noexcept {
  const std::uint64_t size = message.size();
  return send_all(descriptor_, format::bytes_of(size), deadline) && send_all(descriptor_, message, deadline);
}

std::optional<std::string> LocalSocket::receive(Deadline deadline) const noexcept {
  constexpr std::uint64_t kLongest = std::uint64_t{1} << 30;
  std::uint64_t size = 0;
  if (!receive_all(descriptor_, reinterpret_cast<char*>(&size), sizeof size, deadline) || size > kLongest)
    return std::nullopt;
  auto message = unless_it_throws([&] { return std::string(size, '\0'); });
  if (!message || !receive_all(descriptor_, message->data(), size, deadline)) return std::nullopt;
  return message;
}

NodeGathering::NodeGathering(std::string_view name, int expected, Deadline deadline) noexcept {
  sockaddr_un place{.sun_family = AF_UNIX};
  const char* const end =
      fmt::format_to_n(place.sun_path + 1, sizeof place.sun_path - 1, "taushim-{}-{}", geteuid(), name).out;
  const auto* const address = reinterpret_cast<const sockaddr*>(&place);
  const auto length = static_cast<socklen_t>(end - reinterpret_cast<const char*>(&place));
  for (std::chrono::microseconds pause(200);;
       pause = std::min(2 * pause, std::chrono::microseconds(20'000))) {
    socket_ = LocalSocket(socket(AF_UNIX, SOCK_STREAM | kSocketFlags, 0));
    if (socket_.descriptor() < 0) return;
    if (bind(socket_.descriptor(), address, length) == 0) {
      if (listen(socket_.descriptor(), expected) != 0) break;
      role_ = Role::leader;
      admit_members(expected);
      return;
    }
    if (errno != EADDRINUSE) break;
    if (connect(socket_.descriptor(), address, length) == 0) {
      if (!leads_to_own_user(socket_)) break;
      if (is_admitted(socket_, deadline)) {
        role_ = Role::member;
        return;
      }
    } else if (errno != ECONNREFUSED && errno != EAGAIN) {
      break;
    }
    if (has_passed(deadline)) break;
    std::this_thread::sleep_for(pause);
  }
  socket_ = LocalSocket();
}

void NodeGathering::admit_members(int expected) noexcept {
  const int listener = socket_.descriptor();
  const auto wanted = static_cast<std::size_t>(std::max(expected - 1, 0));
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  const bool has_room = unless_it_throws([&] { return members_.reserve(wanted), true; }).has_value();
  // Members wait for the leader only so long, however many ranks keep coming.
  const Deadline end = LocalSocket::in(std::chrono::seconds(10));
  for (Deadline quiet = LocalSocket::in(kQuiet); has_room && members_.size() < wanted && !has_passed(end);) {
    LocalSocket member(accept4(listener, nullptr, nullptr, kSocketFlags));
    // The upper half of the descriptors is for the application, and for the files that the leader is to
    // write.
    if (std::cmp_greater(member.descriptor(), descriptors.rlim_cur / 2)) break;
    if (member.descriptor() < 0) {
      if (errno != EAGAIN || !wait_for_socket(listener, POLLIN, quiet)) break;
    } else if (leads_to_own_user(member) && send_all(member.descriptor(), "+", {})) {
      members_.push_back(std::move(member));
      quiet = LocalSocket::in(kQuiet);
    } else if (has_passed(quiet)) {
      break;
    }
  }
  // The name stays taken, but from now on it refuses. Those in the queue are sent away to try again.
  shutdown(listener, SHUT_RD);
  while (LocalSocket(accept4(listener, nullptr, nullptr, kSocketFlags)).descriptor() >= 0) continue;
}

void NodeGathering::tell_members(std::string_view message) const noexcept {
  const Deadline deadline = LocalSocket::in(kQuiet);
  for (const LocalSocket& member : members_) static_cast<void>(member.send(message, deadline));
}

}  // namespace taushim
