#include "vision/reports/text_output.hpp"

#include <cstdio>

#include "base/fail.hpp"

namespace opgraft::reports {

TextOutput::TextOutput(const std::filesystem::path& file, OutputKind kind) {
  if (file != "-") file_.emplace(file, std::move(kind));
}

void TextOutput::write(std::string_view text) {
  if (file_) return file_->write(text);
  std::fwrite(text.data(), 1, text.size(), stdout);
}

void TextOutput::show() {
  if (file_) return file_->show();
  if (std::fflush(stdout) != 0) fail("cannot write to standard output");
}

void TextOutput::commit() {
  if (file_) file_->commit();
}

void JsonList::add(std::string item) {
  output_.write(empty() ? "[\n" : pending_ + ",\n");
  pending_ = std::move(item);
}

void JsonList::finish() {
  output_.write(empty() ? "[]\n" : pending_ + "\n]\n");
  output_.commit();
}

OutputKind json_starting(std::string description, std::string start, std::string extension) {
  return {std::move(description),
          [start = std::move(start), extension = std::move(extension)](const std::filesystem::path& file) {
            std::string found = read_start(file, 256);
            std::erase_if(found, [](unsigned char each) { return each <= ' ' || each > '~'; });
            if (found.starts_with(start)) return true;
            const bool holds_data = found.starts_with(R"({")") || (found.starts_with('[') && found != "[]");
            return extension_of(file) == extension && !holds_data;
          }};
}

}  // namespace opgraft::reports
