#include "cli/progress.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <indicators/progress_bar.hpp>
#include <iostream>

namespace opgraft::cli {

namespace option = indicators::option;

struct Progress::Bar {
  indicators::ProgressBar widget{option::BarWidth{24}, option::ShowPercentage{true}, option::ShowElapsedTime{true},
                                 option::Stream{std::cerr}};
};

Progress::Progress() : bar_(isatty(STDERR_FILENO) != 0 ? std::make_unique<Bar>() : nullptr) {}

Progress::~Progress() { clear(); }

void Progress::update(double fraction, std::string_view label) {
  if (!bar_) return;
  constexpr std::size_t longest_label = 36;
  bar_->widget.set_option(option::PostfixText{std::string(label.substr(0, longest_label))});
  // At 100% the widget ends its line and cannot be erased any more.
  bar_->widget.set_progress(static_cast<std::size_t>(std::clamp(100 * fraction, 0.0, 99.0)));
}

void Progress::say(std::string_view label) {
  if (bar_) std::cerr << "\r\033[K" << label << '\r' << std::flush;
}

void Progress::clear() {
  if (bar_) std::cerr << "\r\033[K" << std::flush;
}

}  // namespace opgraft::cli
