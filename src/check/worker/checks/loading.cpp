// Whether hosts can find the library's creators.
#include <fmt/ranges.h>

#include "check/driver/elf.hpp"
#include "check/worker/checks.hpp"
#include "tensorrt/abi/plugin_v2.hpp"
#include "tensorrt/abi/symbols.hpp"

namespace opgraft::check {
namespace {

std::vector<std::string> names_missing_from(const Creators& offered, const Creators& all) {
  std::vector<std::string> names;
  for (const FoundCreator& each : all) {
    const auto same = [&](const FoundCreator& other) {
      return other.identity.name == each.identity.name && other.identity.version == each.identity.version;
    };
    if (std::ranges::none_of(offered, same)) names.push_back(each.identity.name);
  }
  return names;
}

bool predates_entry_points(const FoundCreator& found) {
  const auto& creator = *static_cast<const trt::CreatorV2<trt::Major::v8>*>(found.object);
  return trt::Version::decode(creator.compiled_for()) < trt::first_with_entry_points;
}

void require_export(const Task& task, const Library& library, std::string_view symbol) {
  blame(fmt::format("dlsym({})", symbol));
  if (library.exports(std::string(symbol).c_str())) return;
  const std::string mangled = fmt::format("{}{}", symbol.size(), symbol);
  for (const std::string& name : read_library_file(task.library).exported) {
    if (name.starts_with("_Z") && name.find(mangled) != std::string::npos) {
      find_fault(fmt::format("it is exported only under the C++ name {}", name));
    }
  }
  find_fault("it is not exported");
}

}  // namespace

void check_discoverable(const Task& task) {
  const Library library(task);
  const Creators registered = library.registered();
  const Creators all = library.all_creators();
  std::vector<std::string> notes;
  if (!library.placeholders().empty())
    notes.push_back(fmt::format("loaded without {}", fmt::join(library.placeholders(), ", ")));

  expect(Job::discoverable, "loading the library registers every creator: that is all Triton and ctypes.CDLL do",
         "add REGISTER_TENSORRT_PLUGIN for each creator, and link static libraries with --whole-archive");
  blame("dlopen, then the registry's list of creators");
  if (all.empty()) find_fault("the library offers no creator in any way");
  if (library.exports(trt::symbol::register_stock_plugins.name)) {
    notes.push_back(fmt::format("through {}, which hosts call by name", trt::symbol::register_stock_plugins.name));
  } else if (const auto missing = names_missing_from(registered, all); !missing.empty()) {
    find_fault(fmt::format("only {} offers {}", library.entry_point(), fmt::join(missing, ", ")));
  }
  pass(fmt::format("{}", fmt::join(notes, "; ")));
}

void check_entry_points(const Task& task) {
  const Library library(task);
  if (task.major == trt::Major::v8 && !library.exports(library.entry_point())) {
    const Creators all = library.all_creators();
    if (!all.empty() && std::ranges::all_of(all, predates_entry_points)) skip("built for a TensorRT that has none");
  }
  Creators registered = library.registered();
  expect(Job::entry_points,
         fmt::format("loadLibrary finds {} and {}, which lists every creator", trt::symbol::set_logger_finder.name,
                     library.entry_point()),
         "define both as extern \"C\" with default visibility");
  require_export(task, library, trt::symbol::set_logger_finder.name);
  require_export(task, library, library.entry_point());
  const Creators listed = library.listed();
  if (listed.empty()) find_fault("it lists no creator");
  // deregisterLibrary mishandles two versions of a name, so a library may leave one in the registry instead.
  std::erase_if(registered, [&](const FoundCreator& each) {
    return std::ranges::any_of(listed,
                               [&](const FoundCreator& other) { return other.identity.name == each.identity.name; });
  });
  if (const auto missing = names_missing_from(listed, registered); !missing.empty()) {
    find_fault(fmt::format("{} leaves out {}", library.entry_point(), fmt::join(missing, ", ")));
  }
}

}  // namespace opgraft::check
