#pragma once

#include <otf2/otf2.h>

#include <cstdint>
#include <string>

#include "core/base/files.hpp"

namespace taushim::trace {

/// An OTF2 archive being written. It grows in a hidden folder, and takes its place only in `finish`.
class Otf2Archive {
 public:
  /// A group of all `locations` must fit in one chunk of definitions.
  Otf2Archive(Path anchor, std::size_t locations);
  Otf2Archive(const Otf2Archive&) = delete;
  Otf2Archive& operator=(const Otf2Archive&) = delete;
  ~Otf2Archive();

  [[nodiscard]] OTF2_Archive* get() const { return archive_; }

  /// These throw the OTF2 library's own error message if a call has failed.
  void check(OTF2_ErrorCode code) const {
    if (code != OTF2_SUCCESS || !error_.empty()) fail(code);
  }
  template <class Handle>
  Handle* check(Handle* handle) const {
    check(handle == nullptr ? OTF2_ERROR_INVALID : OTF2_SUCCESS);
    return handle;
  }

  void open();
  void finish();

 private:
  [[noreturn]] void fail(OTF2_ErrorCode code) const;

  Path anchor_;
  Path draft_;
  std::size_t locations_;
  OTF2_Archive* archive_ = nullptr;
  std::string error_;
};

}  // namespace taushim::trace
