// The numbers by which a COCO file knows photos and classes.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace opgraft::reports {

/// Each id is given as JSON, since a data set's may be a number or a string.
class CocoIds {
 public:
  /// Those of a data set's annotations; without them, COCO's own.
  explicit CocoIds(const std::filesystem::path& annotations);

  /// Fails for a photo that the annotations lack.
  std::string of_photo(const std::filesystem::path& photo) const;
  /// For each class. Nothing for one that is no category.
  std::vector<std::optional<std::string>> of_classes(const std::vector<std::string>& names) const;

 private:
  using Named = std::vector<std::pair<std::string, std::string>>;

  std::filesystem::path annotations_;
  /// By the last part of the file's name: the whole name, and the id.
  std::map<std::string, Named> photos_;
  Named categories_;
};

}  // namespace opgraft::reports
