// What Detector.stream() returns, and what that yields.
#include "stream.hpp"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <future>
#include <mutex>

#include "media/frames/sources.hpp"
#include "opgraft/error.hpp"

namespace opgraft::python {

namespace {

/// A list of results must not hold every frame of a film, unless that is asked for.
void settle_pixels(Frame& frame, bool keep) {
  if (keep) {
    frame.to_host();
  } else {
    frame.held.reset();
    frame.image = {};
  }
}

}  // namespace

struct Stream::State {
  /// Guards the pointer. Each user has a copy, so that close() can come from another thread.
  std::mutex closing;
  std::shared_ptr<DetectionStream> results;
  std::mutex reading;

  std::shared_ptr<DetectionStream> open_results() {
    const std::scoped_lock lock(closing);
    return results;
  }
};

Stream::Stream(const Detector& detector, const StreamInputs& inputs, StreamTerms terms)
    : state_(std::make_shared<State>()), terms_(std::move(terms)) {
  std::vector<std::string> addresses;
  if (const auto* one = std::get_if<std::filesystem::path>(&inputs)) {
    addresses.push_back(one->native());
  } else {
    for (const auto& each : std::get<1>(inputs)) addresses.push_back(each.native());
  }
  const nb::gil_scoped_release unlocked;
  const FrameOptions decoding = detector.frame_options(frames::parse_decoder(terms_.decoder));
  state_->results = std::make_shared<DetectionStream>(detector.stream(open_frames(addresses, decoding)));
}

Stream::~Stream() {
  if (state_) close();
}

FrameDetections Stream::next() {
  std::optional<FrameDetections> result;
  bool interrupted = false;
  {
    const nb::gil_scoped_release unlocked;
    const std::shared_ptr<DetectionStream> results = state_->open_results();
    // On another thread, since a camera that is gone may keep it for ever, and Ctrl-C must get through.
    auto pending = std::async(std::launch::async, [&]() -> std::optional<FrameDetections> {
      const std::scoped_lock lock(state_->reading);
      return results ? results->next() : std::nullopt;
    });
    while (!interrupted && pending.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
      const nb::gil_scoped_acquire locked;
      interrupted = PyErr_CheckSignals() != 0;
    }
    if (!interrupted) {
      result = pending.get();
      if (result) settle_pixels(result->frame, terms_.images);
    } else if (results) {
      results->stop();
    }
  }
  if (interrupted) throw nb::python_error();
  if (!result) throw nb::stop_iteration();
  if (!terms_.keep_going && !result->frame.error.empty()) throw Error(result->frame.error);
  return std::move(*result);
}

void Stream::close() {
  const nb::gil_scoped_release unlocked;
  std::unique_lock lock(state_->closing);
  const std::shared_ptr<DetectionStream> results = std::move(state_->results);
  lock.unlock();
  if (results) results->stop();
}

namespace {

using Pixels = nb::ndarray<nb::numpy, std::uint8_t, nb::shape<-1, -1, 3>>;

Pixels pixels_of_frame(FrameDetections& self) {
  if (!self.frame.error.empty()) throw Error(self.frame.error);
  Image& image = self.frame.image;
  if (image.width() == 0) throw Error("the pixels were not kept: pass images=True to stream()");
  return {image.pixels().data(),
          {static_cast<std::size_t>(image.height()), static_cast<std::size_t>(image.width()), 3}};
}

nb::tuple frame_state(const FrameDetections& self) {
  const Frame& frame = self.frame;
  const auto bytes = [](const auto& range) { return nb::bytes(range.data(), range.size()); };
  const VideoPosition at = frame.video.value_or(VideoPosition());
  return nb::make_tuple(nb::cast(self.detections, nb::rv_policy::copy), bytes(frame.source), bytes(frame.error),
                        frame.video.has_value(), at.number, at.time, at.dropped, frame.image.width(),
                        frame.image.height(), bytes(frame.image.pixels()));
}

void restore_frame(FrameDetections* self, const nb::tuple& state) {
  const auto bytes_at = [&](int position) {
    const auto bytes = nb::cast<nb::bytes>(state[position]);
    return std::string(bytes.c_str(), bytes.size());
  };
  FrameDetections restored;
  Frame& frame = restored.frame;
  restored.detections = nb::cast<Detections>(state[0]);
  frame.source = bytes_at(1);
  frame.error = bytes_at(2);
  if (nb::cast<bool>(state[3])) {
    frame.video = {.number = nb::cast<std::int64_t>(state[4]),
                   .time = nb::cast<double>(state[5]),
                   .dropped = nb::cast<std::int64_t>(state[6])};
  }
  if (const std::string pixels = bytes_at(9); !pixels.empty()) {
    frame.image = Image(nb::cast<int>(state[7]), nb::cast<int>(state[8]));
    if (pixels.size() != frame.image.pixels().size()) throw Error("the pickled pixels do not fit their size");
    std::ranges::copy(pixels, frame.image.pixels().begin());
  }
  new (self) FrameDetections(std::move(restored));
}

template <class Value>
auto in_video(Value VideoPosition::* member) {
  return [member](const FrameDetections& self) {
    return self.frame.video ? std::optional((*self.frame.video).*member) : std::nullopt;
  };
}

}  // namespace

void bind_stream(nb::module_& module) {
  using Text = std::filesystem::path;  // Its bytes need not be UTF-8.
  nb::class_<FrameDetections>(module, "FrameDetections", "What was found in one photo, or in one frame of a video.")
      .def_ro("detections", &FrameDetections::detections, nb::rv_policy::copy, "The best comes first.")
      .def_prop_ro(
          "source", [](const FrameDetections& self) { return Text(self.frame.source); },
          "The path, or the URL without its password.")
      .def_prop_ro("frame", in_video(&VideoPosition::number), "From 0, counting dropped frames too; None for a photo.")
      .def_prop_ro("time", in_video(&VideoPosition::time), "Seconds since the first frame; None for a photo.")
      .def_prop_ro(
          "dropped", [](const FrameDetections& self) { return self.frame.video ? self.frame.video->dropped : 0; },
          "How many frames of a live source have been dropped so far.")
      .def_prop_ro("image", pixels_of_frame, nb::rv_policy::reference_internal,
                   "With `images`: upright RGB, (height, width, 3).")
      .def_prop_ro(
          "error",
          [](const FrameDetections& self) {
            return self.frame.error.empty() ? std::nullopt : std::optional(Text(self.frame.error));
          },
          "With `keep_going`, why this input could not be read, or not to its end.")
      .def("__getstate__", frame_state)
      .def("__setstate__", restore_frame)
      .def("__repr__",
           [](nb::handle self) { return describe_members(self, {"source", "frame", "time", "error", "detections"}); });

  nb::class_<Stream>(module, "DetectionStream", "An iterator that detects ahead of its reader, and a context manager.")
      .def(
          "__iter__", [](Stream& self) -> Stream& { return self; }, nb::rv_policy::none)
      .def("__next__", &Stream::next)
      .def("close", &Stream::close, "Ends it, and lets go of files and cameras. Any thread may call it.")
      .def(
          "__enter__", [](Stream& self) -> Stream& { return self; }, nb::rv_policy::none)
      .def(
          "__exit__", [](Stream& self, const nb::args&) { self.close(); },
          nb::sig("def __exit__(self, *exception: object) -> None"));
}

}  // namespace opgraft::python
