// In the tarball, a copy of this stands in for each program that needs shared libraries, and starts
// it with the bundled loader: a program can name its own loader only by an absolute path.

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "common/bundle.h"

namespace {

/// The bundled OpenSSL looks for the system's roots only where Debian keeps them.
void find_roots() {
  if (::access("/usr/lib/ssl/certs", F_OK) == 0) {
    return;
  }
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (::access(file, R_OK) == 0) {
      ::setenv("SSL_CERT_FILE", file, 0);
      return;
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  std::array<char, PATH_MAX> path{};
  if (argc < 1 || ::readlink("/proc/self/exe", path.data(), path.size() - 1) < 0) {
    std::perror("sandproof: cannot read /proc/self/exe");
    return 127;
  }
  const std::string own = path.data();
  const std::string directory = own.substr(0, own.rfind('/') + 1);
  const std::string name = own.substr(directory.size());
  const std::string bundle = directory +
                             (directory.ends_with("/libexec/sandproof/") ? "../../bin/" : "") +
                             common::kBundleDirectory;
  if (name == "sandcell-inspect") {
    ::setenv("MAGIC", "magic.mgc", 1);
    ::setenv("LOCPATH", "locale", 1);
    // Both are lists, which a colon in the bundle's path would split.
    if (::chdir(bundle.c_str()) != 0) {
      std::perror(bundle.c_str());
      return 127;
    }
  }
  find_roots();

  // The link to the loader bears the program's name, which `ps` then shows.
  const std::string loader = bundle + "/" + name;
  const std::string program = loader + ".elf";
  std::vector<const char*> words{argv[0],   "--inhibit-cache", "--library-path", "$ORIGIN",
                                 "--argv0", argv[0],           program.c_str()};
  words.insert(words.end(), argv + 1, argv + argc + 1);
  ::execv(loader.c_str(), const_cast<char**>(words.data()));
  std::perror(
      (name + ": keep the unpacked tree whole, and link to its programs: " + loader).c_str());
  return 127;
}
