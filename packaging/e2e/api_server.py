"""In new network and PID namespaces: starts an API server, and posts a manifest's objects to it."""

import json
import ssl
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import yaml

PLACES = {
    "Namespace": "api/v1/namespaces",
    "PersistentVolumeClaim": "api/v1/namespaces/sandproof/persistentvolumeclaims",
    "CronJob": "apis/batch/v1/namespaces/sandproof/cronjobs",
}


def status_of(path, body=None):
    headers = {"Authorization": "Bearer test", "Content-Type": "application/json"}
    url = f"https://127.0.0.1:6443/{path}?fieldValidation=Strict"
    request = urllib.request.Request(url, body and body.encode(), headers)
    try:
        return urllib.request.urlopen(request, context=ssl._create_unverified_context()).status
    except urllib.error.HTTPError as refusal:
        return refusal.code
    except OSError:
        return None


def start(etcd, api_server):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["openssl", "genrsa", "-out", "key.pem"], check=True, capture_output=True)
    Path("tokens").write_text("test,test,test,system:masters\n")
    options = """--etcd-servers=http://127.0.0.1:2379 --cert-dir=certificates --allow-privileged
    --bind-address=127.0.0.1 --advertise-address=192.0.2.1 --token-auth-file=tokens
    --service-account-key-file=key.pem --service-account-signing-key-file=key.pem
    --service-account-issuer=test --service-cluster-ip-range=10.0.0.0/24"""
    with open("log", "w") as log:
        subprocess.Popen([etcd, "--unsafe-no-fsync"], stdout=log, stderr=log)
        server = subprocess.Popen([api_server, *options.split()], stdout=log, stderr=log)
    while status_of("readyz") != 200:
        if server.poll() is not None:
            sys.exit(Path("log").read_text()[-2000:])
        time.sleep(0.2)


etcd, api_server, manifest = sys.argv[1:]
start(etcd, api_server)
objects = {
    each["kind"]: json.dumps(each) for each in yaml.safe_load_all(Path(manifest).read_text())
}
statuses = {kind: status_of(PLACES[kind], body) for kind, body in objects.items()}
mistyped = objects["CronJob"].replace("backoffLimit", "backofLimit")
print(json.dumps(statuses | {"mistyped CronJob": status_of(PLACES["CronJob"], mistyped)}))
