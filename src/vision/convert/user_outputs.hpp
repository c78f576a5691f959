#pragma once

#include "opgraft/edits.hpp"
#include "vision/convert/settings.hpp"

namespace opgraft::conversion {

/// The names that a user gave a converted model's outputs, which converting it again must keep.
class UserOutputs {
 public:
  /// Refuses a model with an output of the user's own, which would be lost. `settings` are those it was converted with.
  UserOutputs(const Model& model, const DetectorOutputs& names, const Settings& settings);

  void restore(Model& model, const PluginPaths& plugins) const;

 private:
  DetectorOutputs written_;
  DetectorOutputs current_;
  std::string indices_ = "indices";
};

}  // namespace opgraft::conversion
