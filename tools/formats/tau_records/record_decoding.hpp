#pragma once

#include <optional>
#include <string_view>

#include "core/format/tau/trace_record.hpp"

namespace taushim::tau {

Message unpack_message(std::int64_t parameter);

/// `bytes` holds a whole record. An id that no event table can define comes out negative.
TraceRecord decode_record(const char* bytes, RecordLayout layout);

/// From a file's first few kilobytes and its size. Nothing if it does not begin as a trace does.
std::optional<RecordLayout> detect_layout(std::string_view head, std::uint64_t file_size);

}  // namespace taushim::tau
