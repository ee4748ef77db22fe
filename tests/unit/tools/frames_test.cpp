#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/format/place.hpp"
#include "core/runtime/stacks/loaded_modules.hpp"
#include "tests/unit/support.hpp"
#include "tools/analysis/symbols/resolver.hpp"

namespace taushim {
namespace {

[[gnu::noinline]] const void* return_address() { return __builtin_return_address(0); }

constexpr std::uint32_t kInnerLine = __LINE__ + 1;
[[gnu::always_inline]] inline const void* inlined_twice() { return return_address(); }
[[gnu::always_inline]] inline const void* inlined_once() { return inlined_twice(); }

TEST(Frames, ANativeOneKnowsTheCallersThatItWasInlinedInto) {
  const std::uint32_t own_line = __LINE__ + 1;
  const Frame frame = locate_code(inlined_once());
  const Symbol symbol = resolve_frames({frame}).at(frame);
  const auto is_at = [](const char* function, std::uint32_t line) {
    return testing::FieldsAre(testing::HasSubstr(function), testing::EndsWith("frames_test.cpp"), line);
  };
  EXPECT_THAT(symbol.source, is_at("inlined_twice", kInnerLine));
  EXPECT_THAT(symbol.inlined_callers,
              testing::ElementsAre(is_at("inlined_once", kInnerLine + 1), is_at("TestBody", own_line)));
}

TEST(Frames, AnInterpretedOneKeepsItsPlaceWithoutSymbols) {
  Recorder recorder({});
  recorder.threads().begin_thread();
  const Frame frame = Frame::interpreted("/src/solve.py", "step", 41);
  const format::Frame stored = recorder.sites().add_frame(frame).value();
  recorder.block().append(format::encode(format::Samples{.count = 3, .frames = 1}, format::bytes_of(stored)));
  EXPECT_THAT(data_of(recorder).frames(), testing::ElementsAre(frame));
  EXPECT_EQ(place_of(frame, {}).brief(), "step (solve.py:41)");
  // A reader that knows only native frames gets the script's line too.
  EXPECT_EQ(resolve_frames({frame}).at(frame).source, (SourceLine{"step", "/src/solve.py", 41}));
}

TEST(Frames, InlinedCallersSurviveSealingInOrder) {
  Recorder recorder({});
  RankData rank = data_of(recorder);
  rank.symbols[{"app", "id", 0x10}] = {{"dot", "vec.h", 12}, {{"norm", "vec.h", 30}, {"solve", "cg.c", 88}}};
  rank.symbols[{"app", "id", 0x20}] = {{"main", "main.c", 5}};
  const std::string sealed = seal(recorder.block().copy(), rank, 0);
  EXPECT_EQ(parse_rank_data(sealed).symbols, rank.symbols);
  EXPECT_EQ(parse_rank_data(seal(sealed, rank, 0)).symbols, rank.symbols);
}

}  // namespace

}  // namespace taushim
