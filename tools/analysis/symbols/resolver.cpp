#include "tools/analysis/symbols/resolver.hpp"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>

#include "core/base/files.hpp"
#include "tools/analysis/symbols/instructions.hpp"

namespace taushim {
namespace {

// Keyed by the address of the call instruction's last byte: the return address may be on the next line.
using Locations = std::map<Dwarf_Addr, Symbol>;

template <class Item>
using Malloced = std::unique_ptr<Item, decltype(&std::free)>;

// Without what the compiler adds to the name of a function's clone or outlined part, as in `solve._omp_fn.0`.
std::string source_name(std::string_view name) {
  std::string base(name.substr(0, name.find('.', 1)));
  if (base.starts_with("_Z")) {
    const Malloced<char> plain(abi::__cxa_demangle(base.c_str(), nullptr, nullptr, nullptr), std::free);
    return plain ? plain.get() : base;
  }
  // gfortran's procedures of modules, and Intel's.
  if (const std::size_t mark = base.find("_MOD_"); base.starts_with("__") && mark != std::string::npos)
    return base.substr(mark + 5);
  if (const std::size_t mark = base.find("_mp_");
      base.ends_with('_') && mark != std::string::npos && mark + 5 < base.size())
    return base.substr(mark + 4, base.size() - mark - 5);
  return base;
}

// libdw's standard finder would also ask a debuginfod server, while the user's job waits.
int find_debug_file_locally(Dwfl_Module* module, void** user, const char* name, Dwarf_Addr base,
                            const char* file, const char* link, GElf_Word link_crc, char** found) noexcept {
  const int by_build_id = dwfl_build_id_find_debuginfo(module, user, name, base, file, link, link_crc, found);
  if (by_build_id >= 0 || file == nullptr || link == nullptr) return by_build_id;
  try {
    const Path folder = Path(file).parent_path();
    for (const Path& path :
         {folder / link, folder / ".debug" / link, "/usr/lib/debug" / folder.relative_path() / link}) {
      if (std::error_code ignored; !is_regular_file(path, ignored) || files::access(path, R_OK) != 0)
        continue;
      File candidate(path, O_RDONLY);
      std::string block(1 << 16, '\0');
      uLong crc = 0;
      while (const std::size_t got = candidate.read(block.data(), block.size()))
        crc = crc32_z(crc, reinterpret_cast<const Bytef*>(block.data()), got);
      if (crc != link_crc) continue;
      *found = strdup(path.c_str());
      return open(path.c_str(), O_RDONLY | O_CLOEXEC);
    }
  } catch (const std::exception&) {
    // Symbols without lines are still of use.
  }
  return -1;
}

constexpr Dwfl_Callbacks kCallbacks = {.find_debuginfo = find_debug_file_locally};

std::string build_id_of(Dwfl_Module* module) {
  const unsigned char* bits = nullptr;
  GElf_Addr address = 0;
  const int length = dwfl_module_build_id(module, &bits, &address);
  return length > 0 ? fmt::format("{:02x}", fmt::join(bits, bits + length, "")) : "";
}

// One pass for all addresses: libdw's own lookup reads the whole table for each.
void name_from_symbols(Dwfl_Module* module, Locations& locations) {
  const int symbols = dwfl_module_getsymtab(module);
  for (int index = 1; index < symbols; ++index) {
    GElf_Sym symbol{};
    GElf_Addr start = 0;
    const char* const name =
        dwfl_module_getsym_info(module, index, &symbol, &start, nullptr, nullptr, nullptr);
    if (name == nullptr || GELF_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
    for (auto at = locations.lower_bound(start); at != locations.end() && at->first - start < symbol.st_size;
         ++at) {
      if (at->second.source.function.empty()) at->second.source.function = source_name(name);
    }
  }
}

const char* text_attribute(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute{};
  return dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
}

// Calls `visit` for each of `locations` in the code of a unit or a scope, and returns whether there was any.
template <class Visit>
bool for_each_inside(Dwarf_Die& scope, Dwarf_Addr bias, Locations& locations, Visit visit) {
  bool has_any = false;
  Dwarf_Addr base = 0, start = 0, end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&scope, next, &base, &start, &end)) > 0;) {
    if (start == 0) continue;  // Code that the linker discarded.
    for (auto at = locations.lower_bound(start + bias); at != locations.end() && at->first < end + bias;
         ++at) {
      visit(at->first - bias, at->second);
      has_any = true;
    }
  }
  return has_any;
}

std::string name_of_function(Dwarf_Die& function) {
  const char* const linkage_name = text_attribute(function, DW_AT_linkage_name);
  if (linkage_name != nullptr && std::strncmp(linkage_name, "_Z", 2) == 0) return source_name(linkage_name);
  const char* const name = text_attribute(function, DW_AT_name);
  return name != nullptr ? source_name(name) : "";
}

std::string source_path(Dwarf_Die& unit, const char* file) {
  const char* const folder = text_attribute(unit, DW_AT_comp_dir);
  const bool can_anchor = folder != nullptr && folder[0] == '/';
  return (can_anchor ? Path(folder) / file : Path(file)).lexically_normal();
}

// The file and line of the call that the compiler replaced with `inlined`.
SourceLine call_of(Dwarf_Die& unit, Dwarf_Die& inlined) {
  Dwarf_Attribute attribute{};
  Dwarf_Word index = 0, line = 0;
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(dwarf_attr(&inlined, DW_AT_call_file, &attribute), &index) != 0 ||
      dwarf_formudata(dwarf_attr(&inlined, DW_AT_call_line, &attribute), &line) != 0 ||
      dwarf_getsrcfiles(&unit, &files, nullptr) != 0)
    return {};
  const char* const file = dwarf_filesrc(files, index, nullptr, nullptr);
  return file == nullptr ? SourceLine()
                         : SourceLine{"", source_path(unit, file), static_cast<std::uint32_t>(line)};
}

// One walk for all addresses, since libdw's own lookup walks the unit for each. Inner scopes come later, so
// the innermost function stays, inlined or not: that is the one that the line belongs to.
void name_from_scopes(Dwarf_Die& unit, Dwarf_Addr bias, Locations& locations) {
  for (std::vector<Dwarf_Die> parents = {unit}; !parents.empty();) {
    Dwarf_Die scope = parents.back();
    parents.pop_back();
    for (int status = dwarf_child(&scope, &scope); status == 0; status = dwarf_siblingof(&scope, &scope)) {
      const int tag = dwarf_tag(&scope);
      const bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
      std::optional<std::string> name;
      std::optional<SourceLine> call;
      const bool has_code =
          (is_function || tag == DW_TAG_lexical_block) &&
          for_each_inside(scope, bias, locations, [&](Dwarf_Addr, Symbol& symbol) {
            if (!name) name = is_function ? name_of_function(scope) : "";
            if (name->empty()) return;
            if (tag == DW_TAG_inlined_subroutine) {
              if (!call) call = call_of(unit, scope);
              symbol.inlined_callers.insert(symbol.inlined_callers.begin(),
                                            {symbol.source.function, call->file, call->line});
            }
            symbol.source.function = *name;
          });
      // The code of a contained procedure or of a parallel region lies outside its host's.
      const bool may_be_host = tag == DW_TAG_subprogram && dwarf_hasattr(&scope, DW_AT_declaration) == 0;
      if (has_code || may_be_host || tag == DW_TAG_namespace || tag == DW_TAG_module)
        parents.push_back(scope);
    }
  }
}

void find_line(Dwarf_Die& unit, Dwarf_Addr address, SourceLine& location) {
  Dwarf_Line* const line = dwarf_getsrc_die(&unit, address);
  const char* const file = line == nullptr ? nullptr : dwarf_linesrc(line, nullptr, nullptr);
  int number = 0;
  if (file == nullptr || dwarf_lineno(line, &number) != 0 || number <= 0) return;
  location.file = source_path(unit, file);
  location.line = static_cast<std::uint32_t>(number);
}

// Asks each unit for its ranges, because clang writes no .debug_aranges, which libdw's own lookup needs.
void describe_from_dwarf(Dwfl_Module* module, Locations& locations) {
  Dwarf_Addr bias = 0;
  for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;) {
    const auto add_line = [&](Dwarf_Addr address, Symbol& symbol) {
      find_line(*unit, address, symbol.source);
    };
    if (!for_each_inside(*unit, bias, locations, add_line)) continue;
    // With -gsplit-dwarf the unit has only the lines, and its scopes are in a file beside the object.
    Dwarf_Die split{};
    std::uint8_t type = 0;
    const bool is_split =
        dwarf_cu_info(unit->cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr) == 0 &&
        type == DW_UT_skeleton && split.cu != nullptr;
    name_from_scopes(is_split ? split : *unit, bias, locations);
    const char* const producer = text_attribute(is_split ? split : *unit, DW_AT_producer);
    const format::Build build = build_by_producer(producer != nullptr ? producer : "");
    for_each_inside(*unit, bias, locations, [&](Dwarf_Addr, Symbol& symbol) {
      symbol.build = build != format::Build::unknown ? build : symbol.build;
    });
  }
}

void describe_instructions(Elf* file, Dwarf_Addr bias, Locations& locations) {
  GElf_Ehdr header{};
  std::size_t size = 0;
  const char* const bytes = elf_rawfile(file, &size);
  if (bytes == nullptr || gelf_getehdr(file, &header) == nullptr) return;
  const InstructionReader reader(header.e_machine);
  for (int index = 0; index < header.e_phnum; ++index) {
    GElf_Phdr segment{};
    if (gelf_getphdr(file, index, &segment) == nullptr || segment.p_type != PT_LOAD ||
        (segment.p_flags & PF_X) == 0 || segment.p_offset > size)
      continue;
    const std::string_view code = std::string_view(bytes, size).substr(segment.p_offset, segment.p_filesz);
    for (auto place = locations.lower_bound(segment.p_vaddr + bias); place != locations.end(); ++place) {
      const std::size_t at = place->first - bias - segment.p_vaddr,
                        before = std::min(at, InstructionReader::kReach);
      if (at >= code.size()) break;
      const auto [kind, is_in_frame] =
          reader.read(code.substr(at - before, before + InstructionReader::kReach), before);
      Symbol& symbol = place->second;
      symbol.instruction = kind;
      if (is_in_frame) symbol.build = format::Build::looks_unoptimised;
    }
  }
}

bool resolve_in_module(const std::string& path, const std::string& build_id, Locations& locations) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  const std::unique_ptr<Dwfl, decltype(&dwfl_end)> session(dwfl_begin(&kCallbacks), dwfl_end);
  Dwfl_Module* const module =
      session ? dwfl_report_elf(session.get(), path.c_str(), path.c_str(), -1, 0, true) : nullptr;
  if (module == nullptr || dwfl_report_end(session.get(), nullptr, nullptr) != 0) return false;
  Dwarf_Addr bias = 0;
  Elf* const file = dwfl_module_getelf(module, &bias);
  if (file == nullptr || build_id_of(module) != build_id) return false;
  describe_instructions(file, bias, locations);
  name_from_symbols(module, locations);
  describe_from_dwarf(module, locations);
  return true;
}

}  // namespace

SymbolTable resolve_frames(const std::set<Frame>& frames) { return resolve_in_job(frames, ""); }

SymbolTable resolve_in_job(const std::set<Frame>& frames, const std::string& program) {
  std::map<std::pair<std::string, std::string>, Locations> by_module;
  SymbolTable symbols;
  for (const Frame& frame : frames) {
    if (frame.kind == FrameKind::interpreted) {
      symbols[frame] = {source_of(frame, {})};
    } else {
      by_module[{frame.module, frame.build_id}][frame.offset - 1];
    }
  }
  for (auto& [module, locations] : by_module) {
    const auto& [path, build_id] = module;
    if (!resolve_in_module(path, build_id, locations) &&
        (build_id.empty() || !resolve_in_module(program, build_id, locations)))
      continue;
    for (auto& [address, location] : locations)
      symbols[{module.first, module.second, address + 1}] = std::move(location);
  }
  return symbols;
}

SymbolTable resolve_missing(const std::set<Frame>& frames, const SymbolTable& symbols) {
  std::set<Frame> missing;
  for (const Frame& address : frames) {
    if (!symbols.contains(address)) missing.insert(address);
  }
  SymbolTable found = resolve_frames(missing);
  for (const Frame& address : missing) found.try_emplace(address);
  return found;
}

}  // namespace taushim
