#include <alloca.h>

#include <random>

#include "core/runtime/stacks/unwinder.hpp"
#include "tests/unit/support.hpp"

namespace taushim {
namespace {

constexpr std::size_t kDepth = 6;

// A chain of calls through frames of every shape. Each records its return address, as the expected stack.
struct Descent {
  using Step = void (*)(Descent&);

  ThreadRecorder* thread;
  std::vector<std::pair<Step, std::size_t>> steps;
  std::vector<const void*> returns;
  const Site* site = nullptr;

  [[nodiscard]] std::size_t room() const { return steps[returns.size()].second; }

  [[gnu::always_inline]] void go_on(const void* return_address, const void* local) {
    returns.push_back(return_address);
    steps[returns.size()].first(*this);
    asm volatile("" : : "r"(local) : "memory");  // Keeps the frame, and leaves its old contents alone.
  }

  [[nodiscard]] std::vector<const void*> expected() const {
    return {returns.rbegin(), returns.rbegin() + kDepth};
  }
};

template <std::size_t Bytes>
[[gnu::noinline]] void fixed_frame(Descent& descent) {
  std::array<char, Bytes> local;  // NOLINT(*-member-init)
  descent.go_on(__builtin_return_address(0), local.data());
}

[[gnu::noinline]] void growing_frame(Descent& descent) {
  descent.go_on(__builtin_return_address(0), alloca(descent.room()));
}

[[gnu::noinline]] void realigned_frame(Descent& descent) {
  alignas(64) char local = 0;
  asm volatile("" : : "r"(&local));
  descent.go_on(__builtin_return_address(0), alloca(descent.room()));
}

[[gnu::noinline]] void ask_for_site(Descent& descent) {
  descent.returns.push_back(__builtin_return_address(0));
  descent.site = &descent.thread->site(kSend, descent.returns.back());
}

void descend(Descent& descent) {
  descent.returns.clear();
  descent.steps.front().first(descent);
}

TEST(Stacks, EveryCallGetsItsOwnStack) {
  constexpr std::array<Descent::Step, 5> kShapes = {fixed_frame<8>, fixed_frame<24>, fixed_frame<200>,
                                                    growing_frame, realigned_frame};
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    Recorder recorder({.stack_depth = kDepth});
    std::vector<Descent> descents(40, Descent{recorder.threads().begin_thread()});
    for (Descent& descent : descents) {
      for (std::size_t i = kDepth + random() % 2; i > 0; --i)
        descent.steps.emplace_back(kShapes.at(random() % kShapes.size()), 16 + 16 * (random() % 4));
      descent.steps.emplace_back(ask_for_site, 0);
    }
    for (int i = 0; i < 400; ++i) {
      Descent& descent = descents[random() % descents.size()];
      descend(descent);
      ASSERT_EQ(descent.site->frames, descent.expected()) << "seed " << seed;
    }
  }
}

// A frame that has grown to where a deeper stack ended still holds all of that stack's return addresses.
TEST(Stacks, AGrownFrameDoesNotPassForTheStackThatItCovers) {
  Recorder recorder({.stack_depth = kDepth});
  Descent deep{recorder.threads().begin_thread(), {2 * kDepth, {fixed_frame<200>, 0}}};
  Descent grown{deep.thread, {kDepth, {fixed_frame<8>, 0}}};
  for (Descent* descent : {&deep, &grown})
    descent->steps.insert(descent->steps.end(), {{growing_frame, 16}, {ask_for_site, 0}});
  for (std::size_t room = 16; room < 8192; room += 16) {
    grown.steps[kDepth].second = room;
    descend(deep);
    descend(grown);
    ASSERT_EQ(grown.site->frames, grown.expected()) << room;
  }
}

[[gnu::noinline]] void ask_for_words(Descent& descent) {
  descent.returns.push_back(__builtin_return_address(0));
  Unwinder unwinder;
  std::array<const void*, kDepth> frames{};
  unwinder.stack_from(descent.returns.back(), frames);
  const std::span words = unwinder.trail().words_from(__builtin_frame_address(0));
  // Besides the return addresses, there is the frame pointer of the growing frame.
  ASSERT_GT(words.size(), kDepth);
  EXPECT_TRUE(std::ranges::all_of(words, &StackWord::is_unchanged));
  EXPECT_EQ(words.back().value, reinterpret_cast<std::uintptr_t>(descent.expected().back()));
}

TEST(Stacks, OrdinaryFramesAreUnwoundOnce) {
  load_libunwind();
  Descent descent{nullptr, {kDepth, {fixed_frame<24>, 0}}};
  descent.steps.insert(descent.steps.end(), {{growing_frame, 64}, {fixed_frame<8>, 0}, {ask_for_words, 0}});
  descend(descent);
}

TEST(KnownPages, PagesInUseStayKnownWhereverTheyLie) {
  constexpr std::uintptr_t kFirst = 0x7f0000001;
  KnownPages pages;
  for (std::uintptr_t stride = 1; stride < 1000; ++stride) {
    // The pages of the last stride may fill it during the first round, but the second restores these.
    for (int round = 0; round < 3; ++round) {
      for (std::uintptr_t i = 0; i < KnownPages::kMost; ++i) {
        if (pages.has(kFirst + i * stride)) continue;
        ASSERT_LT(round, 2) << stride;
        pages.add(kFirst + i * stride);
      }
    }
    ASSERT_FALSE(pages.has(kFirst - stride));
  }
}

}  // namespace
}  // namespace taushim
