// The C descriptor of one declared operator, with the tables that it points to.
#pragma once

#include <opgraft/descriptor.h>

#include <opgraft/op/attr.hpp>
#include <opgraft/op/describe.hpp>

#include <string>
#include <vector>

namespace opgraft::kit::detail {

class Descriptor : public opgraft_operator {
 public:
  /// An attribute and where it lies in the operator's struct.
  struct Member {
    Field field;
    std::size_t offset;
  };

  /// Throws if the declaration is inconsistent.
  explicit Descriptor(const Declaration& declaration);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  const Declaration& declaration() const { return declaration_; }
  const std::vector<Member>& members() const { return members_; }
  /// The entry of Dtypes that implements a signature.
  const Variant& variant(std::size_t signature) const { return *signature_variants_.at(signature); }

 private:
  void find_attributes();
  void list_ports();
  void add_signature(const Variant& variant, std::int32_t format);

  Declaration declaration_;
  Storage storage_;
  std::vector<Member> members_;
  std::vector<opgraft_alias> alias_table_;
  std::vector<opgraft_attribute> attribute_table_;
  std::vector<opgraft_port> input_table_;
  std::vector<opgraft_port> output_table_;
  std::vector<std::int32_t> role_table_;
  std::vector<opgraft_signature> signature_table_;
  std::vector<const Variant*> signature_variants_;
};

/// Points a Descriptor's function members at the kit's implementation of them.
void set_entry_points(opgraft_operator& descriptor);

}  // namespace opgraft::kit::detail
