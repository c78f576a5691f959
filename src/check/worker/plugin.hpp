// Plugin objects and their creators behind one interface, whether V2 or V3 and for whichever TensorRT.
// Every call goes into the journal under TensorRT's name for it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "check/driver/protocol.hpp"
#include "check/worker/expressions.hpp"
#include "check/worker/fields.hpp"
#include "check/worker/journal.hpp"
#include "check/worker/ports.hpp"

namespace opgraft::check {

using Types = std::vector<trt::ElementType>;

/// Destroying one makes the calls that TensorRT's teardown would. A status of 0 is success.
class Plugin {
 public:
  Plugin(const Plugin&) = delete;
  Plugin& operator=(const Plugin&) = delete;
  virtual ~Plugin() = default;

  /// "p0", "p1"..., in order of creation.
  const std::string& label() const { return label_; }
  static void restart_labels();
  /// Makes it a crash to use anything that the creator was lent.
  void revoke_loan() const { loan_->revoke(); }

  virtual Identity identity() = 0;
  virtual std::unique_ptr<Plugin> clone() = 0;
  virtual Fields serialize() = 0;

  // What the builder asks.
  virtual std::optional<Types> output_types(const Types& inputs) = 0;
  virtual ShapeAnswer output_shapes(const ShapeQuestion& question) = 0;
  /// The input whose memory an output shares, or -1.
  virtual std::int32_t aliased_input(std::int32_t /*output*/) { return -1; }
  virtual bool supports(std::int32_t position, const Ports& ports) = 0;
  virtual std::int32_t combination_limit() { return trt::default_combination_limit; }
  virtual int configure(const Ports& ports) = 0;
  virtual std::size_t workspace_size(const Ports& ports) = 0;
  virtual std::vector<std::int32_t> tactics() { return {}; }
  virtual int initialize() { return 0; }

  // What the runtime does.
  /// The object of a new execution context.
  virtual std::unique_ptr<Plugin> make_context() = 0;
  /// The shortest way to an object that can run, without a clone if the interface allows. This plugin owns it.
  virtual Plugin& attach_directly() = 0;
  virtual int set_shapes(const Ports& ports, std::int32_t tactic) = 0;
  virtual int enqueue(const Ports& ports, std::span<void* const> tensors, void* workspace, CUstream_st* stream) = 0;

 protected:
  /// The loan lives as long as anything made from it, so that only the check for it finds a plugin that keeps one.
  explicit Plugin(std::shared_ptr<const Loan> loan);

  void begin(Job owner, const std::string& call) const { begin_call(owner, label_ + ' ' + call); }
  const std::shared_ptr<const Loan>& loan() const { return loan_; }
  [[noreturn]] static void fail_to_clone();

 private:
  std::string label_;
  std::shared_ptr<const Loan> loan_;
};

class Creator {
 public:
  Creator() = default;
  Creator(const Creator&) = delete;
  Creator& operator=(const Creator&) = delete;
  virtual ~Creator() = default;

  /// Null for a kind of creator that the checker does not know.
  static std::unique_ptr<Creator> of(trt::Major major, void* creator);

  virtual bool is_v3() const = 0;
  virtual Identity identity() = 0;
  /// Nothing if getFieldNames gives no list, or a field without a name.
  virtual std::optional<std::vector<DeclaredField>> declared_fields() = 0;
  /// These return null if the creator refuses.
  virtual std::unique_ptr<Plugin> create(const Fields& attributes) = 0;
  virtual std::unique_ptr<Plugin> reload(const Fields& state) = 0;
};

std::unique_ptr<Creator> wrap_v2_creator(trt::Major major, void* creator);
std::unique_ptr<Creator> wrap_v3_creator(void* creator);

// For the two implementations.

/// Asks a creator or a plugin for its three strings.
template <class Object>
Identity identity_of(const Object& object, const std::string& label, const char* name_method) {
  const auto ask = [&](const char* method, auto getter) {
    begin_call(Job::identity, label + ' ' + method);
    const char* answer = (object.*getter)();
    std::string text = answer == nullptr ? "(null)" : answer;
    end_call('"' + text + '"');
    return text;
  };
  return {ask(name_method, &Object::name), ask("getPluginVersion", &Object::version),
          ask("getPluginNamespace", &Object::name_space)};
}

std::optional<std::vector<DeclaredField>> declared_in(const trt::FieldList* list);
/// The fields' names, or their number if there are many.
std::string names_of(const Fields& fields);
/// Ends the call that made `plugin`.
std::unique_ptr<Plugin> end_call_with(std::unique_ptr<Plugin> plugin);
int end_call_with(int status);

}  // namespace opgraft::check
