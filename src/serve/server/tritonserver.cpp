#include "serve/server/tritonserver.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <random>
#include <system_error>

#include "base/fail.hpp"
#include "base/folder.hpp"
#include "base/locate.hpp"
#include "base/text.hpp"
#include "serve/server/http_front.hpp"

namespace opgraft::serve {
namespace fs = std::filesystem;
namespace {

constexpr const char* variable = "OPGRAFT_TRITON";
constexpr const char* pip_folder = "pytriton/tritonserver/bin";

/// In a virtual environment, or in a folder that `pip install --target` filled.
std::optional<fs::path> find_in_environment(const fs::path& root) {
  std::error_code absent;
  if (fs::path program = root / pip_folder / "tritonserver"; fs::exists(program, absent)) return program;
  for (const auto& python : fs::directory_iterator(root / "lib", absent)) {
    fs::path program = python.path() / "site-packages" / pip_folder / "tritonserver";
    if (fs::exists(program, absent)) return program;
  }
  return std::nullopt;
}

/// A folder under a name that is short enough for a socket, and plain enough for LD_PRELOAD, here and in Triton.
class ShortName {
 public:
  explicit ShortName(const fs::path& folder) : descriptor_(open(folder.c_str(), O_PATH | O_CLOEXEC)) {
    if (descriptor_ < 0) fail("cannot open {}: {}", folder.string(), std::generic_category().message(errno));
  }
  ~ShortName() { close(descriptor_); }
  ShortName(const ShortName&) = delete;
  ShortName& operator=(const ShortName&) = delete;

  int descriptor() const { return descriptor_; }
  std::string operator/(std::string_view name) const { return fmt::format("/proc/self/fd/{}/{}", descriptor_, name); }

 private:
  int descriptor_;
};

/// Through these a client could read another's shared memory, or make the server write files. Nobody gets the key.
std::string closed_protocols() {
  std::random_device random;
  return fmt::format("shared-memory,model-repository,trace,logging:key={:x}{:x}{:x}{:x}", random(), random(), random(),
                     random());
}

Command command_for(const fs::path& program, const fs::path& repository, const ShortName& folder,
                    const ServerOptions& options) {
  // gRPC joins the address to the port with a colon.
  const bool ipv6 = options.host.find(':') != std::string::npos;
  const char* preloaded = std::getenv("LD_PRELOAD");
  return {.arguments = {program.string(), "--model-repository=" + repository.string(),
                        "--backend-directory=" + (install_prefix() / "lib").string(), "--disable-auto-complete-config",
                        "--http-address=unix:" + folder / "http", "--metrics-address=unix:" + folder / "metrics",
                        "--grpc-address=" + (ipv6 ? "[" + options.host + "]" : options.host),
                        fmt::format("--http-port={}", options.port), fmt::format("--grpc-port={}", options.port + 1),
                        fmt::format("--metrics-port={}", options.port + 2),
                        "--grpc-restricted-protocol=" + closed_protocols(), "--exit-timeout-secs=7",
                        // The backend takes host memory and brings its own buffers, so Triton's pools would sit idle.
                        "--pinned-memory-pool-byte-size=0", "--cuda-memory-pool-byte-size=0:0"},
          .environment = {fmt::format("LD_PRELOAD={} {}", preloaded != nullptr ? preloaded : "", folder / "guard.so")},
          .inherited = folder.descriptor()};
}

/// Triton would find out only after loading the model, and announces a service before it has the port.
void require_free(const std::string& host, int port) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV,
                       .ai_family = host.find(':') == std::string::npos ? AF_INET : AF_INET6,
                       .ai_socktype = SOCK_STREAM};
  addrinfo* address = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &address); error != 0) {
    fail("cannot listen on {}: {}", printable(host), gai_strerror(error));
  }
  const int probe = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int reuse = 1;
  const bool is_free = probe >= 0 && setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse) == 0 &&
                       bind(probe, address->ai_addr, address->ai_addrlen) == 0;
  const int error = errno;
  if (probe >= 0) close(probe);
  freeaddrinfo(address);
  if (!is_free) fail("cannot listen on port {} of {}: {}", port, host, std::generic_category().message(error));
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// Log lines look like `I0102 03:04:05.678901 42 file.cc:7] "message"`, and tables follow some of them.
bool is_routine(std::string_view line) {
  if (contains(line, "NODELAY NOT SUPPORTED")) return true;  // By a Unix socket.
  return line.empty() || line[0] == '+' || line[0] == '|' || (line[0] == 'I' && contains(line, "] "));
}

/// The cause of a failed start, if this line of the log gives it.
std::string cause_in(std::string_view line) {
  constexpr std::string_view from_backend = "UNAVAILABLE: Invalid argument: ";
  if (line.starts_with('|') && contains(line, from_backend)) {
    line.remove_prefix(line.find(from_backend) + from_backend.size());
    return std::string(trim(line.substr(0, line.rfind('|'))));
  }
  return {};
}

}  // namespace

fs::path find_tritonserver() {
  // nvidia-pytriton pins NumPy 1, so it is often kept in an environment of its own.
  const char* chosen = std::getenv(variable);
  const bool is_chosen = chosen != nullptr && *chosen != '\0';
  if (auto found = find_in_environment(is_chosen ? fs::path(chosen) : install_prefix() / "triton")) return *found;
  if (auto found = find_library({.variable = variable, .pip_folders = {pip_folder}, .names = {"tritonserver"}})) {
    return *found;
  }
  fail("Triton is not installed: run `pip install nvidia-pytriton`, or set {} to an environment that has it", variable);
}

void run_tritonserver(Process& process, const fs::path& program, const fs::path& repository,
                      const ServerOptions& options) {
  for (const int offset : {0, 1, 2}) require_free(options.host, options.port + offset);
  const TemporaryFolder sockets;
  const ShortName folder(sockets.path());
  fs::create_symlink(install_prefix() / "lib/opgraft/libtriton_guard.so", folder / "guard.so");
  const HttpFront http(options.host, options.port, folder / "http", true);
  const HttpFront metrics(options.host, options.port + 2, folder / "metrics", false);

  for (bool is_first = true;; is_first = false) {
    bool ready = false;
    std::string cause;
    const auto read_log = [&](std::string_view line) {
      if (options.on_log && (options.verbose || (ready && !is_routine(line)))) options.on_log(line);
      if (ready) return;
      if (cause.empty()) cause = cause_in(line);
      // This service is the last to start.
      ready = contains(line, "Started Metrics Service");
      if (ready && is_first && options.on_ready) options.on_ready();
    };
    const std::string ending = process.run(command_for(program, repository, folder, options), read_log);
    if (!cause.empty()) fail("{}", cause);
    if (ending.empty()) return;
    if (!ready) fail("Triton ended with {}: --verbose shows its log", ending);
    // An operator library crashed, or the system ran out of memory. The other clients should not pay for that.
    if (options.on_log) options.on_log(fmt::format("Triton ended with {}, and is started again", ending));
    for (const char* socket : {"http", "metrics"}) fs::remove(folder / socket);
  }
}

}  // namespace opgraft::serve
