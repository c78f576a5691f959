// The list of the operators that OPGRAFT_OP declared, and the function that exports it.
#include <algorithm>
#include <list>
#include <set>
#include <span>
#include <tuple>

#include "kit/op/declared/descriptor.hpp"
#include "kit/op/operator.hpp"
#include "kit/op/refuse.hpp"

// The linker defines these around the section, unless there is no operator.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" [[gnu::weak, gnu::visibility("hidden")]] const opgraft::kit::detail::Describe __start_opgraft_operators[];
extern "C" [[gnu::weak, gnu::visibility("hidden")]] const opgraft::kit::detail::Describe __stop_opgraft_operators[];
// NOLINTEND(bugprone-reserved-identifier)

namespace opgraft::op {
namespace {

class Library : public opgraft_library {
 public:
  Library() : opgraft_library{sizeof(opgraft_library), 1, nullptr, nullptr, 0} {
    try {
      for (const auto describe : std::span(__start_opgraft_operators, __stop_opgraft_operators)) add(describe());
      std::ranges::sort(table_, {}, [](const opgraft_operator* op) {
        return std::tuple(std::string_view(op->name), std::string_view(op->domain), op->version);
      });
      operators = table_.data();
      operator_count = table_.size();
    } catch (const std::exception& failure) {
      message_ = failure.what();
      error = message_.c_str();
    }
  }

 private:
  void add(const kit::detail::Declaration& declaration) {
    try {
      table_.push_back(&descriptors_.emplace_back(declaration));
      // A host that knows no roles would take these ports for plain ones.
      if (table_.back()->roles != nullptr) abi_version = 2;
      for (const Name& name : Operator(*table_.back()).onnx_names()) {
        if (!claimed_.emplace(name, declaration.id.version).second) {
          refuse("another operator is already version ", declaration.id.version, " of '", name.name, "' in domain '",
                 name.domain, "'");
        }
      }
    } catch (const std::exception& failure) {
      refuse(declaration.id.name, ": ", failure.what());
    }
  }

  std::list<kit::detail::Descriptor> descriptors_;
  std::vector<const opgraft_operator*> table_;
  std::set<std::pair<Name, int>> claimed_;
  std::string message_;
};

}  // namespace

const opgraft_library& this_library() noexcept {
  // Never destroyed: hosts release their plugins in static destructors of their own.
  static const Library* const library = new Library;  // NOLINT(bugprone-unhandled-exception-at-new)
  return *library;
}

}  // namespace opgraft::op

const opgraft_library* opgraft_get_library() { return &opgraft::op::this_library(); }
