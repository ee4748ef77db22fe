// The standard library's pool resources are not used, since they break when an allocation fails.
#include "core/runtime/heap/heap.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <new>
#include <utility>

namespace taushim::heap {
namespace {

// Blocks up to `kLargestBlock` are powers of two, cut from slabs and reused. Larger ones are mapped singly.
constexpr std::size_t kSmallestBlock = 64;
constexpr std::size_t kLargestBlock = std::size_t{16} << 10;
constexpr std::size_t kSlab = std::size_t{256} << 10;

/// The header just before each allocation.
struct Label {
  std::size_t block_size;
  std::size_t offset_in_block;
};

struct FreeBlock {
  FreeBlock* next;
};

// An error-checking mutex fails, instead of deadlocking, if a signal handler re-enters the heap.
constinit pthread_mutex_t heap_mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
constinit std::array<FreeBlock*, std::bit_width(kLargestBlock)> free_blocks{};
constinit char* slab = nullptr;
constinit std::size_t left_in_slab = 0;

char* map_pages(std::size_t size) {
  void* const pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages == MAP_FAILED ? nullptr : static_cast<char*>(pages);
}

char* take_block(std::size_t size) {
  if (FreeBlock*& first = free_blocks[std::countr_zero(size)]; first != nullptr)
    return reinterpret_cast<char*>(std::exchange(first, first->next));
  if (left_in_slab < size) {
    slab = map_pages(kSlab);
    left_in_slab = slab == nullptr ? 0 : kSlab;
    if (slab == nullptr) return nullptr;
  }
  left_in_slab -= size;
  return std::exchange(slab, slab + size);
}

}  // namespace

void* allocate(std::size_t size, std::size_t alignment) noexcept {
  if (size > PTRDIFF_MAX || alignment > kSmallestBlock) return nullptr;
  const std::size_t offset = std::max(alignment, sizeof(Label));
  size += offset;
  char* block = nullptr;
  if (size > kLargestBlock) {
    block = map_pages(size);
  } else if (pthread_mutex_lock(&heap_mutex) == 0) {
    size = std::bit_ceil(std::max(size, kSmallestBlock));
    block = take_block(size);
    pthread_mutex_unlock(&heap_mutex);
  }
  if (block == nullptr) return nullptr;
  return new (block + offset - sizeof(Label)) Label{size, offset} + 1;
}

void release(void* memory) noexcept {
  if (memory == nullptr) return;
  const Label label = static_cast<const Label*>(memory)[-1];
  char* const block = static_cast<char*>(memory) - label.offset_in_block;
  if (label.block_size > kLargestBlock) {
    munmap(block, label.block_size);
  } else if (pthread_mutex_lock(&heap_mutex) == 0) {
    FreeBlock*& first = free_blocks[std::countr_zero(label.block_size)];
    first = new (block) FreeBlock{first};
    pthread_mutex_unlock(&heap_mutex);
  }
}

}  // namespace taushim::heap
