#include "core/base/text.hpp"

#include "tests/unit/support.hpp"

namespace taushim {
namespace {

TEST(Text, LinesSurviveAnyEditor) {
  EXPECT_THAT(lines_of("\xef\xbb\xbf a \r\n\r\nb\rc\n"), testing::ElementsAre("a", "", "b", "c"));
}

TEST(Text, PrintableHasNoControlCharactersOrBadBytes) {
  EXPECT_EQ(printable("a\n\x1b[31mé\xff"), "a\\n\\x1b[31mé\xef\xbf\xbd");
}

TEST(Text, XmlIsAsciiOnOneLine) { EXPECT_EQ(xml_escaped("<a&\"é\n"), "&lt;a&amp;&quot;&#xe9;&#xa;"); }

TEST(Text, RangesFoldNeighbours) { EXPECT_EQ(number_ranges({0, 1, 2, 5, 7, 8}), "0-2,5,7-8"); }

TEST(Output, MemoryAndFileTakeTheSameBytesWithoutLimit) {
  const ScratchFolder folder;
  MemoryOutput memory;
  FileOutput file(folder.path() / "out");
  for (Output* out : std::initializer_list<Output*>{&memory, &file}) {
    for (int i = 0; i < 100000; ++i) out->print("{} ", i);
    out->write(std::string(1 << 22, 'x'));
    out->finish();
  }
  const std::string bytes = memory.take();
  EXPECT_EQ(bytes.size(), 588890U + (1U << 22));
  EXPECT_TRUE(bytes == read_file(folder.path() / "out"));
}

TEST(Output, AnUnfinishedFileLeavesTheOldOne) {
  const ScratchFolder folder;
  write_file(folder.path() / "data" / "out", "old");
  FileOutput(folder.path() / "data" / "out").write(std::string(1 << 22, 'x'));
  EXPECT_EQ(read_file(folder.path() / "data" / "out"), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path() / "data"), {}), 1);
}

}  // namespace
}  // namespace taushim
