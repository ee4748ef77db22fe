#include "core/runtime/record/stack_memo.hpp"

#include <unwind.h>

#include <array>
#include <new>

#include "core/base/guest.hpp"
#include "core/runtime/stacks/unwinder.hpp"
#include "core/settings/settings.hpp"

namespace taushim {
namespace {

#if defined(__x86_64__)

/// A frame's registers at the call that it is making.
struct FrameRegisters {
  std::uintptr_t resume;
  const std::uintptr_t* stack;
  const std::uintptr_t* base;
};

// Walks the stack with our own copy of the compiler's unwinder, since libunwind's fast path gives no
// registers. The walk goes no further than libunwind went, and stops if the two disagree.
struct FrameWalk {
  std::span<const void* const> wanted;
  std::array<FrameRegisters, kMaxStackDepth + Unwinder::kMostInnerFrames> frames{};
  std::size_t count = 0;
  std::size_t matched = 0;

  static _Unwind_Reason_Code visit(_Unwind_Context* context, void* self) {
    constexpr int kRbp = 6;
    FrameWalk& walk = *static_cast<FrameWalk*>(self);
    const std::uintptr_t resume = _Unwind_GetIP(context);
    if (resume == reinterpret_cast<std::uintptr_t>(walk.wanted[walk.matched])) {
      ++walk.matched;
    } else if (walk.matched != 0 || walk.count == Unwinder::kMostInnerFrames) {
      return _URC_END_OF_STACK;
    }
    walk.frames[walk.count++] = {resume, std::bit_cast<const std::uintptr_t*>(_Unwind_GetCFA(context)),
                                 std::bit_cast<const std::uintptr_t*>(_Unwind_GetGR(context, kRbp))};
    return walk.matched == walk.wanted.size() ? _URC_END_OF_STACK : _URC_NO_REASON;
  }
};

// Adds the word that saves the frame pointer of `frames[at]`. The nearest callee that changes it pushed it.
bool add_saved_base(std::span<const FrameRegisters> frames, std::size_t at, std::vector<StackWord>& words) {
  constexpr std::ptrdiff_t kMostPushes = 6;
  std::size_t saver = at - 1;
  while (saver > 0 && frames[saver].base == frames[at].base) --saver;
  const std::uintptr_t* const end = frames[saver + 1].stack - 1;
  const std::size_t before = words.size();
  for (const std::uintptr_t* slot = std::max(frames[saver].stack, end - kMostPushes); slot < end; ++slot) {
    const StackWord word{slot, reinterpret_cast<std::uintptr_t>(frames[at].base)};
    if (word.is_unchanged()) words.push_back(word);
  }
  return words.size() > before;
}

#endif

}  // namespace

std::vector<StackWord> words_that_lead_to([[maybe_unused]] std::span<const void* const> frames,
                                          [[maybe_unused]] const void* anchor) {
  std::vector<StackWord> words;
#if defined(__x86_64__)
  FrameWalk walk{frames};
  _Unwind_Backtrace(FrameWalk::visit, &walk);
  if (walk.matched != frames.size()) return {};
  std::span<const FrameRegisters> chain(walk.frames.data(), walk.count);
  while (chain.size() > 1 && chain[1].stack - 2 != anchor) chain = chain.subspan(1);

  for (std::size_t at = 0; at + 1 < chain.size(); ++at) {
    const FrameRegisters& frame = chain[at];
    const StackWord way_out{chain[at + 1].stack - 1, chain[at + 1].resume};
    if (at > 0 && frame.base >= frame.stack && frame.base < way_out.address) {
      // A realigned frame has a copy of its return address above its base, and then a gap of any size.
      const StackWord above_base{frame.base + 1, way_out.value};
      const bool is_aligned = reinterpret_cast<std::uintptr_t>(frame.base) % sizeof(std::uintptr_t) == 0;
      if (above_base.address != way_out.address && is_aligned && above_base.is_unchanged()) return {};
      if (!add_saved_base(chain, at, words)) return {};
    }
    if (!way_out.is_unchanged()) return {};  // A signal's frame.
    words.push_back(way_out);
  }
#endif
  return words;
}

void StackMemo::remember(const Key& key, Site& site) noexcept {
  Stacks* stacks = index_.find(key.place(), key.context);
  if (tries_ == kTries) return;
  if (stacks != nullptr && (stacks->anchor != key.anchor || stacks->tries == kTriesPerKey)) return;
  const ErrnoScope keep_errno;
  ++tries_;
  try {
    if (stacks == nullptr) {
      stacks = &storage_.emplace_back(Stacks{key.anchor});
      index_.insert(key.place(), key.context, stacks);
    }
    ++stacks->tries;
    std::vector<StackWord> words = words_that_lead_to(site.frames, key.anchor);
    if (!words.empty()) stacks->known.emplace_back(std::move(words), &site);
  } catch (const std::bad_alloc&) {
    // The site is found all the same, by unwinding.
  }
}

}  // namespace taushim
