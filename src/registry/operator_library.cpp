#include "opgraft/operator_library.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "base/fail.hpp"
#include "base/locate.hpp"
#include "kit/op/operator.hpp"

namespace opgraft {

OperatorLibrary::OperatorLibrary(const std::filesystem::path& path) {
  std::error_code error;
  path_ = std::filesystem::canonical(path, error);
  if (error) fail("cannot load the library {}: {}", path.string(), error.message());
  handle_ = dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (handle_ == nullptr) {
    std::string_view reason = dlerror();
    if (reason.starts_with(path_.string() + ": ")) reason.remove_prefix(path_.native().size() + 2);
    fail("cannot load the library {}: {}", path.string(), reason);
  }

  const auto get_library = reinterpret_cast<decltype(&opgraft_get_library)>(symbol(OPGRAFT_LIBRARY_SYMBOL));
  if (get_library == nullptr) return;
  const opgraft_library& library = *get_library();
  try {
    const std::size_t count = op::operators_of(library).size();
    operators_ = {library.operators, count};
  } catch (const Error& refusal) {
    fail("{}: {}", path.string(), refusal.what());
  }
}

const OperatorLibrary& OperatorLibrary::builtin() {
  static const OperatorLibrary library(install_prefix() / "lib" / "libopgraft_ops.so");
  return library;
}

std::vector<OperatorLibrary> OperatorLibrary::builtin_and(std::span<const std::filesystem::path> paths) {
  std::vector<OperatorLibrary> libraries;
  const auto add = [&](const OperatorLibrary& library) {
    if (std::ranges::count(libraries, library.handle_, &OperatorLibrary::handle_) == 0) libraries.push_back(library);
  };
  // Opened in this order too, since a library registers with TensorRT as it is opened.
  for (const std::filesystem::path& path : paths) add(OperatorLibrary(path));
  add(builtin());
  return libraries;
}

void* OperatorLibrary::symbol(const char* name) const { return dlsym(handle_, name); }

}  // namespace opgraft
