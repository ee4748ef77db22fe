#include "core/runtime/record/block/live_block.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "core/base/file_requests.hpp"
#include "core/base/guest.hpp"
#include "core/runtime/record/block/live_copy.hpp"

namespace taushim {
namespace {

// A multiple of every page size that Linux uses on our processors.
constexpr std::size_t kStep = std::size_t{64} * 1024;

// With the disk blocks reserved, a full disk is an error here and not a SIGBUS later. A failure gives them
// all back, so that a snapshot, which is smaller, can use them.
void reserve(const NodeSlot& slot, std::size_t from, std::size_t to) {
  const File file(slot.path, O_RDWR);
  int error = 0;
  slot.index.for_each_piece(slot.number, from, to, [&](off_t place, auto, off_t size) {
    if (error == 0) error = posix_fallocate(file.descriptor(), place, size);
  });
  if (error == 0) return;
  slot.index.for_each_piece(slot.number, from, to, [&](off_t place, auto, off_t size) {
    fallocate(file.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, place, size);
  });
  errno = error;
  throw_file_error("write", slot.path);
}

void* map_piece(const Path& path, std::uint64_t place, std::size_t size) {
  const File file(path, O_RDWR);
  void* const piece =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), static_cast<off_t>(place));
  if (piece == MAP_FAILED) throw_file_error("map", path);
  return piece;
}

}  // namespace

LiveBlock::LiveBlock(std::size_t capacity)
    : base_(static_cast<char*>(
          mmap(nullptr, capacity, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))),
      capacity_(capacity) {
  if (base_ == MAP_FAILED || !grow_to(used_)) {
    throw std::system_error(errno, std::generic_category(), "cannot reserve memory for measurements");
  }
  header() = {.magic = format::kMagic,
              .version = format::kVersion,
              .byte_order = format::kByteOrderMark,
              .used = used_};
}

LiveBlock::~LiveBlock() { munmap(base_, capacity_); }

std::size_t LiveBlock::default_capacity() {
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  return std::size_t{address_space.rlim_cur == RLIM_INFINITY ? 256U : 48U} << 20;
}

void* LiveBlock::append(std::string_view record, std::size_t spare) {
  // A child that was forked without fork handlers shares the mapped file, but has its own copy of `used_`.
  if (getpid() != process_) return nullptr;
  const std::lock_guard lock(mutex_);
  const std::size_t size = format::aligned(record.size() + spare);
  if (!grow_to(used_ + size)) return nullptr;
  char* const place = base_ + used_;
  std::memcpy(place, record.data(), record.size());
  reinterpret_cast<format::RecordHeader*>(place)->size = static_cast<std::uint32_t>(size);
  used_ += size;
  if (!has_outgrown_file()) std::atomic_ref(header().used).store(used_, std::memory_order_release);
  return place;
}

bool LiveBlock::grow_to(std::size_t size) {
  if (size <= accessible_) return true;
  if (size > capacity_) return false;
  // Growing by a quarter keeps the number of file operations logarithmic.
  const std::size_t wanted = std::max(size, accessible_ + accessible_ / 4);
  const std::size_t end = std::min(capacity_, (wanted + kStep - 1) / kStep * kStep);
  if (slot_) {
    const GuestScope guest;
    try {
      request_files([slot = *slot_, from = accessible_, end] { return reserve(slot, from, end), true; });
      map_part(*slot_, accessible_, end);
      accessible_ = end;
      return true;
    } catch (const std::exception&) {
      std::atomic_ref(header().flags) |= format::outgrew_file;
      filed_ = used_.load();
      slot_.reset();
    }
  }
  if (mprotect(base_ + accessible_, end - accessible_, PROT_READ | PROT_WRITE) != 0) return false;
  accessible_ = end;
  return true;
}

// A failed MAP_FIXED would leave a hole, so each piece is mapped elsewhere and moved into place.
void LiveBlock::map_part(const NodeSlot& slot, std::size_t from, std::size_t to) {
  slot.index.for_each_piece(slot.number, from, to, [&](auto place, auto offset, auto size) {
    void* const piece =
        request_files([path = slot.path, place, size] { return map_piece(path, place, size); });
    // A raw system call, because UCX patches libc's mremap with a version that drops the last argument.
    if (syscall(SYS_mremap, piece, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, base_ + offset) == -1) {
      munmap(piece, size);
      throw_file_error("map", slot.path);
    }
  });
}

void LiveBlock::map_to(const NodeSlot& slot) {
  const std::lock_guard lock(mutex_);
  request_files([slot, end = accessible_] { return reserve(slot, 0, end), true; });
  slot.write({base_, used_});
  map_part(slot, 0, accessible_);
  slot_ = slot;
}

std::string LiveBlock::copy() const { return copy_live_records(base_, used_, has_journals_); }

std::string LiveBlock::copy_times() const { return copy_live_times(base_, used_); }

void LiveBlock::count_unsaved_calls() {
  if (const std::size_t filed = filed_; filed != 0)
    header().unsaved_calls = calls_in_records({base_ + filed, used_ - filed});
}

bool should_map_in(const Path& folder, LiveMode mode) {
  if (mode != LiveMode::automatic) return mode == LiveMode::mapped;
  // We list the safe file systems, because the set of network and copy-on-write ones keeps growing.
  constexpr std::array<std::uint64_t, 3> kOverwriteInPlace = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, TMPFS_MAGIC};
  const auto type = request_call([folder] {
    struct statfs system {};
    return statfs(folder.c_str(), &system) == 0 ? system.f_type : -1;
  });
  return std::ranges::count(kOverwriteInPlace, static_cast<std::uint64_t>(type)) != 0;
}

}  // namespace taushim
