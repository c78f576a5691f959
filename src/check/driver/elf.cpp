#include "check/driver/elf.hpp"

#include <elf.h>

#include <cstring>
#include <fstream>

#include "base/fail.hpp"

namespace opgraft::check {
namespace {

class ElfReader {
 public:
  explicit ElfReader(const std::filesystem::path& path) : name_(path.string()), file_(path, std::ios::binary) {
    std::error_code error;
    size_ = std::filesystem::file_size(path, error);
    if (error || !file_) fail("cannot read {}: {}", name_, error ? error.message() : "permission denied");
  }

  std::uint64_t size() const { return size_; }

  template <class T>
  std::vector<T> array(std::uint64_t offset, std::uint64_t bytes) {
    if (offset > size_ || bytes > size_ - offset) damaged();
    std::vector<T> values(bytes / sizeof(T));
    file_.seekg(static_cast<std::streamoff>(offset));
    file_.read(reinterpret_cast<char*>(values.data()), static_cast<std::streamsize>(values.size() * sizeof(T)));
    if (!file_) damaged();
    return values;
  }

  std::string text(const std::vector<char>& strings, std::uint64_t offset) const {
    if (offset >= strings.size()) damaged();
    return {&strings[offset], strnlen(&strings[offset], strings.size() - offset)};
  }

  [[noreturn]] void damaged() const { fail("{} is a truncated or damaged shared library", name_); }

 private:
  std::string name_;
  std::ifstream file_;
  std::uint64_t size_ = 0;
};

}  // namespace

LibraryFile read_library_file(const std::filesystem::path& path) {
  ElfReader reader(path);
  const Elf64_Ehdr header =
      reader.size() < sizeof(Elf64_Ehdr) ? Elf64_Ehdr{} : reader.array<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr))[0];
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_type != ET_DYN) {
    fail("{} is not a 64-bit shared library", path.string());
  }

  LibraryFile library;
  const auto sections = reader.array<Elf64_Shdr>(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_DYNAMIC && section.sh_type != SHT_DYNSYM) continue;
    if (section.sh_link >= sections.size()) reader.damaged();
    const auto strings = reader.array<char>(sections[section.sh_link].sh_offset, sections[section.sh_link].sh_size);
    if (section.sh_type == SHT_DYNSYM) {
      for (const Elf64_Sym& symbol : reader.array<Elf64_Sym>(section.sh_offset, section.sh_size)) {
        if (symbol.st_shndx != SHN_UNDEF) library.exported.insert(reader.text(strings, symbol.st_name));
      }
      continue;
    }
    for (const Elf64_Dyn& entry : reader.array<Elf64_Dyn>(section.sh_offset, section.sh_size)) {
      if (entry.d_tag == DT_NEEDED) library.needed.push_back(reader.text(strings, entry.d_un.d_val));
      if (entry.d_tag == DT_SONAME) library.soname = reader.text(strings, entry.d_un.d_val);
    }
  }
  return library;
}

}  // namespace opgraft::check
