#include "tools/render/data/json_tables.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "tools/render/cells.hpp"

namespace taushim {
namespace {

struct JsonField {
  std::string& line;

  void operator()(std::monostate /*missing*/) const { line += "null"; }
  void operator()(std::uint64_t count) const { append_count(line, count); }
  void operator()(Seconds seconds) const { append_seconds(line, seconds.value); }
  void operator()(double value) const { line += json_text(value); }
  void operator()(std::string_view text) const {
    const bool needs_escapes = std::ranges::any_of(
        text, [](char letter) { return letter < ' ' || letter > '~' || letter == '"' || letter == '\\'; });
    if (needs_escapes) return void(line += json_text(text));
    line += '"';
    line += text;
    line += '"';
  }
};

// A table on its way into the JSON.
class TableText {
 public:
  enum class State : std::uint8_t { unread, reading, too_large, whole };

  TableText(const Table& source, const Report& report) : table(source) {
    for (const std::string& column : columns_of(table, report))
      keys_.push_back(fmt::format("{}{}:", keys_.empty() ? "\n    {" : ",", json_text(column)));
  }

  void add(Row row) {
    if (std::exchange(has_rows_, true)) line_ += ',';
    auto key = keys_.begin();
    for (const Cell& cell : row) std::visit(JsonField{line_.append(*key++)}, cell);
    line_ += '}';
    if (line_.size() < kPieceBytes) return;
    held_bytes_ += pieces_.emplace_back(line_).size();
    line_.clear();
  }

  [[nodiscard]] std::size_t held_bytes() const { return held_bytes_ + line_.size(); }

  void move_to(Output& out) {
    for (const std::string& piece : std::exchange(pieces_, {})) out.write(piece);
    out.write(line_);
    line_.clear();
    held_bytes_ = 0;
  }

  /// It will need a pass of its own.
  void give_up() {
    state = State::too_large;
    pieces_ = {};
    line_.clear();
    held_bytes_ = 0;
    has_rows_ = false;
  }

  const Table& table;
  State state = State::unread;

 private:
  /// One string would double as it grew.
  static constexpr std::size_t kPieceBytes = 1 << 18;

  std::vector<std::string> keys_;
  std::vector<std::string> pieces_;
  std::string line_;
  std::size_t held_bytes_ = 0;
  bool has_rows_ = false;
};

// Gives up the largest until the rest, as they have grown so far, will fit by the last rank.
void keep_within(std::span<TableText> texts, double most_bytes_so_far) {
  for (;;) {
    double bytes = 0;
    TableText* largest = nullptr;
    for (TableText& text : texts) {
      if (text.state != TableText::State::reading) continue;
      bytes += static_cast<double>(text.held_bytes());
      if (largest == nullptr || text.held_bytes() > largest->held_bytes()) largest = &text;
    }
    if (largest == nullptr || bytes <= most_bytes_so_far) return;
    largest->give_up();
  }
}

// The first table's rows go out as they come, and the others' are held.
void read_ranks(Output& out, Report& report, std::span<TableText> texts, std::size_t most_held_bytes) {
  using State = TableText::State;
  std::vector<std::pair<TableText*, RankRows>> readers;
  Details details{0};
  for (TableText& text : texts) {
    if (text.table.needs_analysis() || (&text != texts.data() && text.state != State::unread)) continue;
    RankRows rows = text.table.rows_by_rank(report);
    text.state = rows ? State::reading : State::whole;
    if (!rows) continue;
    readers.emplace_back(&text, std::move(rows));
    details.parts |= text.table.details.parts;
  }
  if (readers.empty()) return;
  const double for_each =
      static_cast<double>(most_held_bytes) / static_cast<double>(report.run.ranks().size());
  double allowance = 0;
  report.run.for_each_rank(
      [&](const RankData& rank) {
        for (const auto& [text, rows] : readers) {
          if (text->state == State::reading) rows(rank, [&into = *text](Row row) { into.add(row); });
        }
        texts.front().move_to(out);
        // The first ranks may have more rows than most.
        keep_within(texts.subspan(1),
                    std::max(allowance += for_each, static_cast<double>(most_held_bytes) / 100));
      },
      details);
  for (const auto& [text, rows] : readers) {
    if (text->state == State::reading) text->state = State::whole;
  }
}

}  // namespace

void write_json_tables(Output& out, Report& report, std::span<const Table> tables,
                       std::size_t most_held_bytes) {
  std::vector<TableText> texts;
  texts.reserve(tables.size());
  for (const Table& table : tables) texts.emplace_back(table, report);
  for (std::span rest(texts); !rest.empty(); rest = rest.subspan(1)) {
    TableText& text = rest.front();
    out.print(",\n  \"{}\": [", text.table.name);
    if (text.table.needs_analysis()) {
      text.table.list_rows(report, [&](Row row) {
        text.add(row);
        text.move_to(out);
      });
    } else if (text.state != TableText::State::whole) {
      read_ranks(out, report, rest, most_held_bytes);
    }
    text.move_to(out);
    out.write("\n  ]");
  }
}

}  // namespace taushim
