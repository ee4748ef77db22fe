#pragma once

#include <bitset>
#include <string_view>

namespace taushim {

using CpuSet = std::bitset<8192>;

/// From the kernel's form, `0-3,8`. Empty if the text is anything else.
CpuSet cpus_listed(std::string_view list);

}  // namespace taushim
