#include "check/worker/placeholder.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstddef>

#include "base/fail.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's name for this program's own ELF header.
extern "C" const Elf64_Ehdr __ehdr_start;

namespace opgraft::check {
namespace {

/// The least that the dynamic linker accepts: one segment, and tables that hold no symbol.
struct Image {
  Elf64_Ehdr header;
  std::array<Elf64_Phdr, 3> segments;
  std::array<Elf64_Dyn, 7> dynamic;
  Elf64_Sym null_symbol;
  std::array<Elf64_Word, 4> hash_table;
  std::array<char, 256> strings;
};

Image image_named(const std::string& soname) {
  Image image{};
  image.header = __ehdr_start;  // For the machine and its ABI.
  image.header.e_type = ET_DYN;
  image.header.e_entry = image.header.e_shoff = image.header.e_shnum = image.header.e_shstrndx = 0;
  image.header.e_phoff = offsetof(Image, segments);
  image.header.e_phnum = image.segments.size();

  constexpr Elf64_Word access = PF_R | PF_W;
  constexpr Elf64_Off dynamic = offsetof(Image, dynamic);
  const auto page = static_cast<Elf64_Xword>(sysconf(_SC_PAGESIZE));
  image.segments = {{{PT_LOAD, access, 0, 0, 0, sizeof image, sizeof image, page},
                     {PT_DYNAMIC, access, dynamic, dynamic, dynamic, sizeof image.dynamic, sizeof image.dynamic, 8},
                     {PT_GNU_STACK, access, 0, 0, 0, 0, 0, 0}}};
  image.dynamic = {{{DT_SONAME, {1}},
                    {DT_STRTAB, {offsetof(Image, strings)}},
                    {DT_STRSZ, {sizeof image.strings}},
                    {DT_SYMTAB, {offsetof(Image, null_symbol)}},
                    {DT_SYMENT, {sizeof image.null_symbol}},
                    {DT_HASH, {offsetof(Image, hash_table)}},
                    {DT_NULL, {0}}}};
  image.hash_table = {1, 1, 0, 0};  // One bucket and one chain, both empty.
  soname.copy(&image.strings[1], image.strings.size() - 2);
  return image;
}

}  // namespace

void load_placeholder(const std::string& soname) {
  const Image image = image_named(soname);
  // It stays open, because the dynamic linker would take a reused path for the same library.
  const int file = memfd_create("placeholder", MFD_CLOEXEC);
  if (file < 0 || write(file, &image, sizeof image) != sizeof image ||
      dlopen(fmt::format("/proc/self/fd/{}", file).c_str(), RTLD_LAZY) == nullptr) {
    fail("{} is missing", soname);
  }
}

}  // namespace opgraft::check
