#include <fmt/format.h>

#include "core/format/tau/trace_export.hpp"
#include "core/format/tau/trace_record.hpp"
#include "tests/unit/support.hpp"

namespace taushim::tau {
namespace {

std::string hexadecimal(TraceLayout layout, const TraceRecord& record) {
  MemoryOutput out;
  RecordWriter(out, RecordLayout(layout)).write(record);
  std::string text;
  for (const char byte : out.take()) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

TEST(TraceRecord, HasFourLayouts) {
  const TraceRecord record{0x0a0b0c0d, 0x0102, 0x0304, -2, 0x1122334455667788};
  EXPECT_EQ(hexadecimal(TraceLayout::little32, record), "0d0c0b0a02010403feffffffffffffff8877665544332211");
  EXPECT_EQ(hexadecimal(TraceLayout::big32, record), "0a0b0c0d01020304fffffffffffffffe1122334455667788");
  EXPECT_EQ(hexadecimal(TraceLayout::little64, record),
            "0d0c0b0a000000000201040300000000feffffffffffffff8877665544332211");
  EXPECT_EQ(hexadecimal(TraceLayout::big64, record),
            "000000000a0b0c0d0102030400000000fffffffffffffffe1122334455667788");
}

TEST(TraceRecord, Node3DoesNotMisleadTausDetection) {
  EXPECT_NE(hexadecimal(TraceLayout::little64, {60000, 3, 0, 3, 0}).substr(16, 16), "0300000000000000");
}

TEST(TraceRecord, PacksAMessageAsTauDoes) { EXPECT_EQ(pack_message({1, 300, 70000}), 0x00010001012C1170); }

TEST(TraceExport, RanksPastTausFieldAreRefusedNotWrapped) {
  const ScratchFolder folder;
  Recorder recorder({.journal_buffer = 512});
  ThreadRecorder& thread = *recorder.threads().begin_thread();
  thread.journal(record_call(thread, kSend), {.peer = 65536, .sent = 8});
  const auto warnings_of = [&](int rank) {
    recorder.block().header().rank = rank;
    recorder.block().header().world_size = 70000;
    return export_trace(data_of(recorder), {}, {.track_message = true}, folder.path(), folder.path());
  };
  EXPECT_THAT(warnings_of(65536), testing::ElementsAre(testing::HasSubstr("write none")));
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "tautrace.65536.0.0.trc"));
  EXPECT_THAT(warnings_of(65535), testing::ElementsAre(testing::HasSubstr("left out")));
  // The file has its opening and closing records, the root timer and the call, but no message.
  EXPECT_EQ(std::filesystem::file_size(folder.path() / "tautrace.65535.0.0.trc"), 8U * 24);
}

}  // namespace
}  // namespace taushim::tau
