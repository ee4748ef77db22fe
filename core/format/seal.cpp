#include <zlib.h>

#include "core/format/rank_file.hpp"
#include "core/format/record_bytes.hpp"
#include "core/format/record_walk.hpp"

namespace taushim {
namespace {

using format::Kind;

// Assigns module ids. The job's symbols may name modules that this rank never loaded, which get new ids.
class ModuleIds {
 public:
  void note(std::string_view record) {
    const auto module = format::take<format::Module>(record);
    ids_.emplace(format::take_texts(module, record), module.id);
    next_ = std::max(next_, module.id + 1);
  }

  std::uint32_t find_or_append(const Frame& address, std::string& block) {
    const auto [entry, is_new] = ids_.emplace(std::pair(address.module, address.build_id), next_);
    if (is_new) block += format::encode(format::Module{.id = next_++}, address.module, address.build_id);
    return entry->second;
  }

 private:
  std::map<std::pair<std::string, std::string>, std::uint32_t> ids_;
  std::uint32_t next_ = 0;
};

std::string without_spare_capacity(std::string_view record) {
  auto journal = format::take<format::Journal>(record);
  journal.capacity = static_cast<std::uint32_t>(journal.committed - journal.flushed);
  return format::encode(journal, format::take(record, journal.capacity));
}

}  // namespace

std::uint32_t format::checksum_of(std::string_view block) {
  auto header = take<Header>(block);
  header.checksum = 0;
  uLong sum = 0;
  for (const std::string_view part : {bytes_of(header), block}) {
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(part.data()), part.size());
  }
  return static_cast<std::uint32_t>(sum);
}

std::string seal(std::string_view live_block, const RankData& data, std::uint64_t run_id) {
  std::string_view front = live_block;
  auto header = format::take<format::Header>(front);
  std::string block(sizeof header, '\0');
  ModuleIds modules;
  format::for_each_record(live_block.substr(0, header.used), [&](Kind kind, std::string_view record) {
    if (kind == Kind::module) modules.note(record);
    if (kind == Kind::journal) {
      block += without_spare_capacity(record);
    } else if (kind != Kind::metadata && kind != Kind::symbol && kind != Kind::inlined_caller &&
               kind != Kind::note && kind != Kind::padding && kind != Kind::stack && kind != Kind::vitals &&
               kind != Kind::shared_object) {
      block += record;
    }
  });
  for (const auto& [key, value] : data.metadata) {
    block += format::encode(format::Metadata{.shared = data.shared_keys.contains(key) ? 1U : 0U}, key, value);
  }
  for (const auto& [sentence, kind] : data.notes)
    block +=
        format::encode(format::Note{.hides_calls = kind == NoteKind::hides_calls ? 1U : 0U}, sentence, "");
  for (const auto& [frame, symbol] : data.symbols) {
    const format::Frame stored{modules.find_or_append(frame, block), frame.kind, frame.offset};
    block += format::encode(format::Symbol{.frame = stored,
                                           .line = symbol.source.line,
                                           .instruction = symbol.instruction,
                                           .build = symbol.build},
                            symbol.source.function, symbol.source.file);
    for (const auto& [function, file, line] : symbol.inlined_callers)
      block += format::encode(format::InlinedCaller{.frame = stored, .line = line}, function, file);
  }
  header.used = block.size();
  header.run_id = run_id;
  header.flags = (header.flags & ~format::outgrew_file) | format::sealed;
  if (data.inherits_metadata) header.flags |= format::inherits_metadata;
  block.replace(0, sizeof header, format::bytes_of(header));
  header.checksum = format::checksum_of(block);
  return block.replace(0, sizeof header, format::bytes_of(header));
}

}  // namespace taushim
