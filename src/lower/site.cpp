#include "lower/site.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "lower/driver.hpp"
#include "lower/whitelist.hpp"

namespace opgraft::lowering {

Finding operator|(Finding first, Finding second) { return first ? std::move(first) : std::move(second); }

bool Site::is_one_of(std::initializer_list<std::string_view> op_types) const {
  return std::ranges::count(op_types, node_->op_type) != 0;
}

trt::Release Site::release() const { return driver_->target().release; }

Value Site::operator[](std::size_t position) const { return driver_->value(node_->input(position)); }

Values Site::inputs() const {
  Values values;
  for (const std::string& name : node_->inputs) values.push_back(driver_->value(name));
  return values;
}

Value Site::output(std::size_t position) const {
  return position < node_->outputs.size() ? driver_->value(node_->outputs[position]) : Value();
}

std::int64_t Site::integer(std::string_view attribute, std::int64_t absent) const {
  return node_->get<std::int64_t>(attribute).value_or(absent);
}

float Site::real(std::string_view attribute, float absent) const {
  return node_->get<float>(attribute).value_or(absent);
}

Ints Site::list(std::string_view attribute, std::int64_t length, std::int64_t absent) const {
  Ints values = node_->get<Ints>(attribute).value_or(Ints());
  if (values.empty()) values.assign(std::max<std::int64_t>(length, 0), absent);
  if (std::ssize(values) != length) {
    refuse(fmt::format("its {} has {} values, not {}", attribute, values.size(), length), "export the model again");
  }
  return values;
}

std::string_view Site::word(std::string_view attribute, std::initializer_list<std::string_view> words) const {
  const std::string given = node_->get<std::string>(attribute).value_or(std::string(*words.begin()));
  const auto* found = std::ranges::find(words, given);
  if (found == words.end()) refuse(fmt::format("opgraft does not know the {} '{}'", attribute, printable(given)));
  return *found;
}

Finding Site::gap(trt::GapKey key, bool applies) const {
  const trt::Gap& row = *key;
  if (!applies || !row.releases.contains(release())) return {};
  return {fmt::format("TensorRT {} {}", release().text(), row.text),
          row.evidence == trt::Evidence::run && release() == trt::executed_release};
}

Finding Site::unlisted() const { return objection_to(*this); }

Value Site::constant(const Constant& value) const { return driver_->constant(value); }

Node Site::changed(Settings changes, std::initializer_list<std::string_view> dropped) const {
  Node node = *node_;
  for (const Setting& setting : changes) node.set(setting.name, setting.value());
  for (const std::string_view attribute : dropped) node.erase(attribute);
  return node;
}

Values Site::again(const Values& inputs, Settings changes, std::initializer_list<std::string_view> dropped) const {
  Node node = changed(changes, dropped);
  node.inputs = make_node({}, inputs).inputs;
  return driver_->add_again(std::move(node), opset_);
}

Values Site::pass(Settings changes, std::initializer_list<std::string_view> dropped) const {
  return driver_->pass(changed(changes, dropped));
}

}  // namespace opgraft::lowering
