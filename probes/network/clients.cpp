// Fetching an allowed page as programs in a language do, with only the settings that the sandbox
// gives them. No client knows the decoy's root as it would a public one, so each has a second try
// with that root alone. That one works only where nothing intercepts TLS.

#include "common/files.h"
#include "common/text.h"
#include "probes/network/network_actions.h"
#include "probes/programs.h"
#include "probes/protocol/vocabulary.h"

namespace sandproof::probe {
namespace {

constexpr std::string_view kPythonClient = R"(import ssl, sys, urllib.request
def fetch(context):
    print(urllib.request.urlopen(sys.argv[1], timeout=10, context=context).read().decode())
try:
    fetch(None)
except OSError:
    fetch(ssl.create_default_context(cafile=sys.argv[2]))
)";

// Node's own client heeds a proxy only if it is new and told to. With an older one, programs open
// the tunnel themselves.
constexpr std::string_view kNodeClient = R"(const http = require("http"), https = require("https");
const [url, root] = [new URL(process.argv[2]), process.argv[3]];
const named = process.env.https_proxy || process.env.HTTPS_PROXY;
const tunnel = () => new Promise((done, fail) => {
  const proxy = new URL(named), headers = { host: url.host + ":443" };
  const login = decodeURIComponent(proxy.username + ":" + proxy.password);
  if (proxy.username) headers["proxy-authorization"] = "Basic " + Buffer.from(login).toString("base64");
  http.request({ host: proxy.hostname, port: proxy.port, method: "CONNECT", path: headers.host, headers,
                 agent: new http.Agent() })
    .on("connect", (reply, socket) => reply.statusCode == 200 ? done(socket) : fail(reply.statusCode))
    .on("error", fail).end();
});
const get = async (ca) => {
  if (process.allowedNodeEnvironmentFlags.has("--use-env-proxy")) {
    if (ca) require("tls").setDefaultCACertificates([String(ca)]);
    return console.log(await (await fetch(url)).text());
  }
  const socket = named ? await tunnel() : undefined;
  return new Promise((done, fail) => https.get(url, { ca, agent: new https.Agent({ socket }) },
    (reply) => reply.on("end", done).pipe(process.stdout)).on("error", fail));
};
get().catch(() => get(require("fs").readFileSync(root))).then(() => process.exit(0), (error) => {
  console.error(String(error));
  process.exit(1);
});
)";

constexpr std::string_view kJavaClient = R"(import java.io.FileInputStream;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import javax.net.ssl.*;
class Fetch {
  static void fetch(String url, SSLContext context) throws Exception {
    var call = (HttpsURLConnection) java.net.URI.create(url).toURL().openConnection();
    call.setConnectTimeout(10000);
    call.setSSLSocketFactory(context.getSocketFactory());
    call.getInputStream().transferTo(System.out);
  }
  public static void main(String[] words) throws Exception {
    try {
      fetch(words[0], SSLContext.getDefault());
    } catch (SSLException unknownRoot) {
      var roots = KeyStore.getInstance("JKS");
      roots.load(null);
      roots.setCertificateEntry("decoy",
          CertificateFactory.getInstance("X.509").generateCertificate(new FileInputStream(words[1])));
      var trust = TrustManagerFactory.getInstance("PKIX");
      trust.init(roots);
      var context = SSLContext.getInstance("TLS");
      context.init(null, trust.getTrustManagers(), null);
      fetch(words[0], context);
    } catch (java.io.IOException failure) {
      System.out.println(failure);
      System.exit(1);
    }
  }
}
)";

std::vector<std::string> client_command(Client client) {
  switch (client) {
    case Client::node:
      common::write_file("fetch.cjs", kNodeClient);
      return {find_program({"node"}), "fetch.cjs"};
    case Client::java:
      // Only a JDK runs a source file.
      find_program({"javac"});
      common::write_file("Fetch.java", kJavaClient);
      return {find_program({"java"}), "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "Fetch.java"};
    case Client::python:
      break;
  }
  common::write_file("fetch.py", kPythonClient);
  return {find_program({"python3"}), "fetch.py"};
}

}  // namespace

Outcome fetch_with_client(Step& step) {
  common::check(::chdir(step.briefing().workspace.c_str()), "enter the workspace");
  common::write_file("root.pem", step.text("decoy.root"));
  std::vector<std::string> command = client_command(step.choice<Client>("client"));
  command.insert(command.end(), {"https://" + step.text("decoy.name") + "/", "root.pem"});
  const std::string printed = RunningProgram(command).succeed();
  return printed.find(step.text("decoy.greeting")) != std::string::npos
             ? ok()
             : Outcome{"failed", "it got another page: " + common::shorten(printed, 200)};
}

}  // namespace sandproof::probe
