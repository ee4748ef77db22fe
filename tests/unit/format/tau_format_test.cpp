#include <fstream>
#include <random>
#include <sstream>

#include "tests/unit/support.hpp"
#include "tools/analysis/trace/spool.hpp"
#include "tools/formats/tau/trace_files.hpp"
#include "tools/formats/tau_records/event_table_reader.hpp"
#include "tools/formats/tau_records/record_decoding.hpp"
#include "tools/formats/tau_records/trace_reader.hpp"

// These also run on a big-endian machine: see scripts/big-endian.
namespace taushim::tau {
namespace {

constexpr std::array kAllLayouts = {TraceLayout::little32, TraceLayout::big32, TraceLayout::little64,
                                    TraceLayout::big64};

std::string encoded(const std::vector<TraceRecord>& records, TraceLayout layout) {
  MemoryOutput out;
  RecordWriter writer(out, RecordLayout(layout));
  for (const TraceRecord& record : records) writer.write(record);
  return out.take();
}

std::vector<TraceRecord> records_in(const Path& path) {
  std::vector<TraceRecord> records;
  RecordReader(path, RecordReader::Descriptor::per_read).read(0, 10000, records);
  return records;
}

// Rows as `tau_convert -dumpname` has them, less the number.
std::vector<std::string> merged_rows(const std::vector<Path>& traces, const std::vector<Path>& tables = {}) {
  trace::TauTraces files(traces, tables);
  trace::RecordMerge merged(files.sources);
  std::vector<std::string> rows;
  for (TraceRecord record; merged.next(record);) {
    rows.push_back(fmt::format("{} {} {} {} \"{}\"", record.microseconds, record.node, record.thread,
                               record.parameter, files.table.at(record.event).name));
  }
  EXPECT_THAT(files.warnings, testing::IsEmpty());
  EXPECT_THAT(files.faults, testing::IsEmpty());
  return rows;
}

std::vector<std::string> listed_rows(const Path& listing) {
  std::vector<std::string> rows;
  std::ifstream in(listing);
  for (std::string line; std::getline(in, line);) {
    if (line.empty() || line[0] == '#') continue;
    std::istringstream words(line);
    std::array<std::string, 5> columns;
    for (std::string& column : columns) words >> column;
    rows.push_back(fmt::format("{} {} {} {} {}", columns[1], columns[2], columns[3], columns[4],
                               line.substr(line.find('"'))));
  }
  return rows;
}

class TauSamples : public testing::Test {
 protected:
  void SetUp() override {
    if (!exists(traces)) GTEST_SKIP() << TAU_SAMPLES " is absent";
  }

  const Path traces = Path(TAU_SAMPLES) / "trace";
  const Path layouts = Path(TAU_SAMPLES) / "layouts";
};

TEST_F(TauSamples, AreReadAsTauListsThem) {
  EXPECT_EQ(listed_rows(traces / "tau.dump").size(), 1868U);
  EXPECT_EQ(merged_rows({traces / "tau.trc"}), listed_rows(traces / "tau.dump"));
  EXPECT_EQ(merged_rows({traces / "tautrace.3.0.0.trc"}), listed_rows(traces / "tautrace.3.0.0.dump"));
}

TEST_F(TauSamples, ReadAlikeInEveryLayout) {
  for (const int node : {1, 3}) {
    const std::vector<TraceRecord> original = records_in(traces / fmt::format("tautrace.{}.0.0.trc", node));
    ASSERT_EQ(original.size(), 467U);
    for (const char* const layout : {"32-big", "64-big", "64-little"})
      EXPECT_TRUE(records_in(layouts / fmt::format("node{}.{}.trc", node, layout)) == original)
          << node << layout;
  }
}

TEST_F(TauSamples, MergeAsTauMergesThemInAnyMixOfLayouts) {
  EXPECT_EQ(merged_rows(trace::traces_in(traces)), listed_rows(traces / "tau.dump"));
  EXPECT_EQ(merged_rows({traces / "tautrace.0.0.0.trc", layouts / "node1.32-big.trc",
                         traces / "tautrace.2.0.0.trc", layouts / "node3.64-little.trc"},
                        {traces / "events.0.edf", traces / "events.1.edf", traces / "events.2.edf",
                         traces / "events.3.edf"}),
            listed_rows(traces / "tau.dump"));
}

// Two nodes' traces, laid out by hand from TAU's description of the format. Their tables number the same
// events differently.
class MadeUpTauFiles : public testing::Test {
 protected:
  struct Row {
    std::uint64_t event;
    std::int64_t parameter;
    std::uint64_t time;
  };

  MadeUpTauFiles() {
    const std::string reserved =
        "60000 TRACER 0 \"EV_INIT\" none\n60003 TRACER 0 \"FLUSH_CLOSE\" none\n"
        "60005 TRACER 0 \"WALL_CLOCK\" none\n";
    std::ofstream(folder.path() / "events.1.edf")
        << "6 dynamic_trace_events\n1 MPI 0 \"MPI_Send()  \" EntryExit\n2 TAUEVENT 0 \"depth\" TriggerValue\n"
        << reserved;
    std::ofstream(folder.path() / "events.3.edf")
        << "6 dynamic_trace_events\n1 TAUEVENT 0 \"depth\" TriggerValue\n2 MPI 0 \"MPI_Send()  \" EntryExit\n"
        << reserved;
  }

  void write_trace(std::uint64_t node, TraceLayout layout, const std::vector<Row>& rows) const {
    const bool is_wide = layout == TraceLayout::little64 || layout == TraceLayout::big64;
    const bool is_big = layout == TraceLayout::big32 || layout == TraceLayout::big64;
    std::ofstream out(folder.path() / fmt::format("tautrace.{}.0.0.trc", node));
    const auto put = [&](std::uint64_t value, int bytes) {
      for (int i = 0; i < bytes; ++i) out.put(static_cast<char>(value >> 8 * (is_big ? bytes - 1 - i : i)));
    };
    for (const Row& row : rows) {
      put(row.event, is_wide ? 8 : 4);
      put(node, 2);
      put(0, is_wide ? 6 : 2);  // The thread, and in the wide layout the padding.
      put(static_cast<std::uint64_t>(row.parameter), 8);
      put(row.time, 8);
    }
  }

  const ScratchFolder folder;
};

// In the wide little-endian layout, node 3's first record looks like a narrow one to TAU itself.
TEST_F(MadeUpTauFiles, AreReadAndMergedAlikeInAnyMixOfLayouts) {
  for (const TraceLayout first : kAllLayouts) {
    for (const TraceLayout second : kAllLayouts) {
      write_trace(1, first, {{60000, 3, 11}, {1, 1, 20}, {1, -1, 40}, {60003, 0, 50}, {60005, 9, 50}});
      write_trace(
          3, second,
          {{60000, 3, 10}, {2, 1, 20}, {1, 5'000'000'000, 30}, {2, -1, 35}, {60003, 0, 60}, {60005, 9, 60}});
      EXPECT_THAT(merged_rows(trace::traces_in(folder.path())),
                  testing::ElementsAre(R"(10 3 0 3 "EV_INIT")", R"(11 1 0 3 "EV_INIT")",
                                       R"x(20 1 0 1 "MPI_Send()  ")x", R"x(20 3 0 1 "MPI_Send()  ")x",
                                       R"(30 3 0 5000000000 "depth")", R"x(35 3 0 -1 "MPI_Send()  ")x",
                                       R"x(40 1 0 -1 "MPI_Send()  ")x", R"(50 1 0 0 "FLUSH_CLOSE")",
                                       R"(50 1 0 9 "WALL_CLOCK")", R"(60 3 0 0 "FLUSH_CLOSE")",
                                       R"(60 3 0 9 "WALL_CLOCK")"));
    }
  }
}

TEST(TauFormat, RandomTracesComeBackFromEveryLayout) {
  const ScratchFolder folder;
  std::mt19937_64 random(5);  // NOLINT(cert-msc*): seeded on purpose.
  for (int round = 0; round < 400; ++round) {
    // The nodes and the time that look like the first record's parameter under another layout.
    const auto node =
        std::array<std::uint16_t, 4>{0, 3, 0x300, static_cast<std::uint16_t>(random())}[round % 4];
    std::uint64_t time = std::array<std::uint64_t, 3>{0, 3, random() >> 13}[round % 3];
    std::vector<TraceRecord> records = {{kInitEvent, node, 0, kInitParameter, time}};
    for (std::uint64_t count = 8 + random() % 60; count != 0; --count) {
      records.push_back({static_cast<std::int32_t>(random() % 70000), node,
                         static_cast<std::uint16_t>(random() % 3),
                         static_cast<std::int64_t>(random()) >> random() % 64, time += random() % 1000});
    }
    for (const TraceLayout layout : kAllLayouts) {
      std::string bytes = encoded(records, layout);
      // As another writer leaves the padding.
      if (RecordLayout(layout).wide && round % 8 < 4) bytes.replace(12, 4, 4, '\0');
      remove(folder.path() / "a.trc");  // Replacing a file would wait for the disk.
      write_file(folder.path() / "a.trc", bytes);
      ASSERT_TRUE(records_in(folder.path() / "a.trc") == records) << round << " " << static_cast<int>(layout);
    }
  }
}

TEST(TauFormat, RecordsHaveTheSameBytesOnEveryHost) {
  const std::vector<TraceRecord> record = {
      {0x01020304, 0x0506, 0x0708, 0x090a0b0c0d0e0f10, 0x1112131415161718}};
  EXPECT_EQ(
      encoded(record, TraceLayout::big32),
      "\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0b\x0c\x0d\x0e\x0f\x10\x11\x12\x13\x14\x15\x16\x17\x18");
  EXPECT_EQ(
      encoded(record, TraceLayout::little32),
      "\x04\x03\x02\x01\x06\x05\x08\x07\x10\x0f\x0e\x0d\x0c\x0b\x0a\x09\x18\x17\x16\x15\x14\x13\x12\x11");
  EXPECT_EQ(
      encoded(record, TraceLayout::native),
      encoded(record, std::endian::native == std::endian::big ? TraceLayout::big32 : TraceLayout::little32));
}

TEST(TauFormat, MessagesComeBackWithoutTheirExcessBits) {
  EXPECT_EQ(unpack_message(0x00010001012C1170), (Message{1, 300, 70000, 0}));
  EXPECT_EQ(unpack_message(pack_message({0x1abcd, 0x2fedc, 0xf123456, 0x7f})),
            (Message{0xabcd, 0xfedc, 0x3123456, 0x3f}));
}

TEST(TauFormat, EventTablesMayHaveAnyCountLineEndsAndQuotes) {
  const ParsedEventTable table = parse_event_table(
      "\xef\xbb\xbf"
      "1 dynamic_trace_events\r\n# comment\r\n\r\n"
      "7 MPI 0 \"say \"hi\"  \" EntryExit\r\n"
      "-1 MPI 0 \"negative\" EntryExit\r\n"
      "8\tTAUEVENT\t1\t\"\"\tTriggerValue\r\n"
      "9 MPI 0 \"cut off\" Entry");
  EXPECT_TRUE(table.definitions ==
              (decltype(table.definitions){{7, {"MPI", 0, "say \"hi\"  ", EventKind::timer}},
                                           {8, {"TAUEVENT", 1, "", EventKind::user_event}}}));
  EXPECT_EQ(table.bad_line, 5U);
  EXPECT_THROW(parse_event_table("hello\n"), std::runtime_error);
}

TEST(TauFormat, WrittenTablesKeepAnyNameOnOneLine) {
  MemoryOutput out;
  write_event_table(out, {{1, {"my group | other", 0, "a\"b\nc", EventKind::timer}}});
  EXPECT_THAT(out.take(), testing::EndsWith("\n1 my_group 0 \"a'b c\" EntryExit\n"));
}

class ListSource final : public trace::RecordSource {
 public:
  explicit ListSource(std::vector<TraceRecord> records) : records_(std::move(records)) {}
  std::span<const TraceRecord> read() override {
    const std::size_t count = std::min<std::size_t>(3, records_.size() - next_);
    return std::span(records_).subspan(std::exchange(next_, next_ + count), count);
  }

 private:
  std::vector<TraceRecord> records_;
  std::size_t next_ = 0;
};

TEST(TauFormat, AMergeIsAStableSort) {
  std::mt19937 random(9);  // NOLINT(cert-msc*): seeded on purpose.
  for (std::uint16_t count = 0; count < 40; ++count) {
    trace::RecordSources sources;
    std::vector<TraceRecord> all;
    for (std::uint16_t node = 0; node < count; ++node) {
      std::vector<TraceRecord> records(random() % 20);
      std::uint64_t time = 0;
      for (TraceRecord& record : records)
        record = {0, node, 0, static_cast<std::int64_t>(random()), time += random() % 3};
      all.insert(all.end(), records.begin(), records.end());
      sources.push_back(std::make_unique<ListSource>(records));
    }
    std::stable_sort(all.begin(), all.end(),
                     [](auto& a, auto& b) { return a.microseconds < b.microseconds; });
    trace::RecordMerge merge(sources);
    std::vector<TraceRecord> merged;
    for (TraceRecord record; merge.next(record);) merged.push_back(record);
    ASSERT_TRUE(merged == all) << count;
  }
}

TEST(Spool, GivesBackWhatOverflowedIntoItsFile) {
  trace::Spool spool(8);
  const std::vector<std::string> pieces = {"first", "second", "", "x", "last"};
  std::vector<std::uint64_t> offsets;
  offsets.reserve(pieces.size());
  for (const std::string& piece : pieces) offsets.push_back(spool.append(piece));
  for (std::size_t i = pieces.size(); i-- != 0;) {
    std::string piece(pieces[i].size(), '?');
    spool.read(offsets[i], piece.data(), piece.size());
    EXPECT_EQ(piece, pieces[i]);
  }
}

}  // namespace
}  // namespace taushim::tau
