#include "wrappers/operation.hpp"

namespace taushim {
namespace {

using journal::Type;

int tag_or_wildcard(int tag) { return tag < 0 ? -1 : tag; }

}  // namespace

void journal_start(Site& site, Operation operation, std::uint32_t request) noexcept {
  journal::Detail detail{.peer = operation.peer,
                         .tag = operation.tag,
                         .communicator = operation.communicator,
                         .request = request,
                         .sent = operation.sent,
                         .received = operation.received};
  const auto write = [&](Type type) {
    detail.type = type;
    site.thread->journal(site, detail);
  };
  if (operation.has(Operation::collective)) {
    detail.tau_size_plus_one = operation.has(Operation::has_tau_size) ? operation.tau_size + 1 : 0;
    return write(Type::collective);
  }
  if (operation.has(Operation::takes | Operation::fills)) return write(Type::transfer);
  if (operation.has(Operation::sends)) write(Type::send);
  if (operation.has(Operation::receives) && request != 0) {
    detail.peer = operation.world_rank(operation.source);
    detail.tag = tag_or_wildcard(operation.source_tag);
    write(Type::receive_posted);
  }
}

void journal_arrival(Site& site, Operation operation, std::uint32_t request,
                     const MPI_Status& status) noexcept {
  const bool foreseen = operation.has(Operation::foreseen);
  site.thread->journal(site, {.type = operation.has(Operation::receives) ? Type::receive : Type::transfer,
                              .peer = operation.world_rank(foreseen ? operation.source : status.MPI_SOURCE),
                              .tag = tag_or_wildcard(foreseen ? operation.source_tag : status.MPI_TAG),
                              .communicator = operation.communicator,
                              .request = request,
                              .received = arrived_bytes(operation, status)});
}

}  // namespace taushim
