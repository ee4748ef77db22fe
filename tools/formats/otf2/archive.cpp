#include "tools/formats/otf2/archive.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <utility>

namespace taushim::trace {
namespace {

OTF2_ErrorCode keep_first_error(void* error, const char*, std::uint64_t, const char*, OTF2_ErrorCode code,
                                const char*, va_list) {
  std::string& kept = *static_cast<std::string*>(error);
  if (kept.empty() && code > OTF2_SUCCESS) kept = OTF2_Error_GetDescription(code);
  return code;
}

OTF2_FlushType always_flush(void*, OTF2_FileType, OTF2_LocationRef, void*, bool) { return OTF2_FLUSH; }

// A writer gets one chunk; refusing a second makes it flush. By itself it would keep far more in memory.
void* lend_chunk(void*, OTF2_FileType, OTF2_LocationRef, void** chunk, std::uint64_t size) {
  return *chunk != nullptr ? nullptr : *chunk = std::malloc(size);
}

void take_chunk_back(void*, OTF2_FileType, OTF2_LocationRef, void** chunk, bool) {
  std::free(std::exchange(*chunk, nullptr));
}

constexpr OTF2_FlushCallbacks kFlushCallbacks{always_flush, nullptr};
constexpr OTF2_MemoryCallbacks kMemoryCallbacks{lend_chunk, take_chunk_back};

Path events_folder(const Path& anchor) { return Path(anchor).replace_extension(); }

bool holds_only_locations(const Path& folder) {
  if (!is_directory(symlink_status(folder))) return false;
  return std::all_of(std::filesystem::directory_iterator(folder), {}, [](auto& entry) {
    return entry.path().extension() == ".evt" || entry.path().extension() == ".def";
  });
}

}  // namespace

Otf2Archive::Otf2Archive(Path anchor, std::size_t locations)
    : anchor_(std::move(anchor)),
      draft_(anchor_.parent_path() / fmt::format(".{}.{}", anchor_.filename().native(), getpid())),
      locations_(locations) {
  const Path folder = events_folder(anchor_);
  if (exists(symlink_status(folder)) && !holds_only_locations(folder)) {
    throw std::runtime_error(fmt::format("cannot write {}: it needs the name {}, which is in use",
                                         anchor_.native(), folder.native()));
  }
  make_folders(draft_);
  OTF2_Error_RegisterCallback(keep_first_error, &error_);
}

Otf2Archive::~Otf2Archive() {
  // After a failed write, the library crashes on closing.
  if (archive_ != nullptr && error_.empty()) OTF2_Archive_Close(archive_);
  OTF2_Error_RegisterCallback(nullptr, nullptr);
  std::error_code ignored;
  remove_all(draft_, ignored);
}

void Otf2Archive::open() {
  const std::uint64_t definitions =
      std::min<std::uint64_t>(OTF2_CHUNK_SIZE_MIN + 10 * locations_, OTF2_CHUNK_SIZE_MAX);
  archive_ =
      check(OTF2_Archive_Open(draft_.c_str(), anchor_.stem().c_str(), OTF2_FILEMODE_WRITE,
                              OTF2_CHUNK_SIZE_MIN, definitions, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE));
  check(OTF2_Archive_SetFlushCallbacks(archive_, &kFlushCallbacks, nullptr));
  check(OTF2_Archive_SetMemoryCallbacks(archive_, &kMemoryCallbacks, nullptr));
  check(OTF2_Archive_SetSerialCollectiveCallbacks(archive_));
  check(OTF2_Archive_SetCreator(archive_, "taushim " TAUSHIM_VERSION));
}

void Otf2Archive::finish() {
  check(OTF2_Archive_Close(std::exchange(archive_, nullptr)));
  // The old anchor file is removed first and the new one moved in last, so no reader sees a mixed archive.
  std::filesystem::remove(anchor_);
  remove_all(events_folder(anchor_));
  for (const Path& path : {events_folder(anchor_), Path(anchor_).replace_extension(".def"), anchor_}) {
    if (std::rename((draft_ / path.filename()).c_str(), path.c_str()) != 0) throw_file_error("write", path);
  }
}

void Otf2Archive::fail(OTF2_ErrorCode code) const {
  throw std::runtime_error(fmt::format("cannot write {}: {}", anchor_.native(),
                                       error_.empty() ? OTF2_Error_GetDescription(code) : error_));
}

}  // namespace taushim::trace
