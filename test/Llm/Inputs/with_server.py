"""with_server.py SERVER MODEL COMMAND... runs the command beside llama-server."""

import http.client
import socket
import subprocess
import sys
import time

program, model, *command = sys.argv[1:]
with socket.create_server(("127.0.0.1", 0)) as probe:
    host, port = probe.getsockname()


def is_ready():
    connection = http.client.HTTPConnection(host, port, timeout=10)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


options = f"--host {host} --port {port} --ctx-size 8192 --parallel 1 --temp 0"
# Threads that wait for each other crawl while other tests have the cores.
options += " --threads 1 --log-disable"
server = subprocess.Popen(
    [program, "--model", model, *options.split()], stdout=sys.stderr
)
try:
    while not is_ready():
        if server.poll() is not None:
            sys.exit(f"llama-server ended with status {server.returncode}")
        time.sleep(0.2)
    url = f"http://{host}:{port}"
    sys.exit(subprocess.call([url if word == "URL" else word for word in command]))
finally:
    server.kill()
    server.wait()
