#include "lib/jit/BuildId.h"

#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <cstring>
#include <link.h>
#include <span>

namespace graphc::trace {
namespace {

std::string findInNotes(std::string_view notes, uint64_t alignment) {
  constexpr std::string_view kOwner(ELF_NOTE_GNU, sizeof ELF_NOTE_GNU);
  for (ElfW(Nhdr) note{}; notes.size() >= sizeof note;) {
    std::memcpy(&note, notes.data(), sizeof note);
    size_t start = llvm::alignTo(sizeof note + note.n_namesz, alignment);
    size_t end = llvm::alignTo(start + note.n_descsz, alignment);
    if (end > notes.size())
      break;
    if (note.n_type == NT_GNU_BUILD_ID &&
        notes.substr(sizeof note, note.n_namesz) == kOwner)
      return std::string(notes.substr(start, note.n_descsz));
    notes.remove_prefix(end);
  }
  return "";
}

int visitFile(dl_phdr_info *file, size_t, void *result) {
  std::span segments(file->dlpi_phdr, file->dlpi_phnum);
  uintptr_t here = reinterpret_cast<uintptr_t>(&visitFile) - file->dlpi_addr;
  if (std::ranges::none_of(segments, [&](const auto &segment) {
        return segment.p_type == PT_LOAD &&
               here - segment.p_vaddr < segment.p_memsz;
      }))
    return 0;
  std::string &id = *static_cast<std::string *>(result);
  for (const auto &segment : segments)
    if (segment.p_type == PT_NOTE && id.empty())
      id = findInNotes(
          // NOLINTNEXTLINE(performance-no-int-to-ptr)
          {reinterpret_cast<const char *>(file->dlpi_addr + segment.p_vaddr),
           segment.p_memsz},
          std::max<uint64_t>(segment.p_align, 4));
  return 1;
}

} // namespace

std::string buildId() {
  std::string id;
  dl_iterate_phdr(visitFile, &id);
  return id;
}

} // namespace graphc::trace
