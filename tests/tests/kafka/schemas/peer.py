"""Confluent's own serializers, and a gate with TLS and a password. Usage: peer.py URL COMMAND ARGUMENT..."""

import base64
import datetime
import http.server
import importlib
import json
import pathlib
import ssl
import sys
import tempfile
import urllib.error
import urllib.request

URL, COMMAND, *ARGUMENTS = sys.argv[1:]
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def request(method, path, body=None):
    headers = {"Content-Type": "application/json"}
    try:
        answer = DIRECT.open(urllib.request.Request(URL + path, body, headers, method=method))
    except urllib.error.HTTPError as refusal:
        answer = refusal
    return answer.status, answer.read()


def gate(folder, login):
    class Handler(http.server.BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
            allowed = ["Basic " + base64.b64encode(login.encode()).decode(), "Bearer " + login.encode().hex()]
            status, answer = request(self.command, self.path, body) if self.headers["Authorization"] in allowed else (401, b"")
            self.send_response(status)
            self.send_header("Content-Length", len(answer))
            self.end_headers()
            self.wfile.write(answer)

        do_GET = do_POST = relay

    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=f"{folder}/ca.pem")
    tls.load_cert_chain(f"{folder}/broker.pem", f"{folder}/broker.key")
    tls.verify_mode = ssl.CERT_REQUIRED
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    print(f"listening on https://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()


def message_class(name):
    from grpc_tools import protoc

    if "shop_pb2" not in sys.modules:
        with tempfile.TemporaryDirectory() as folder:
            includes = [pathlib.Path(__file__).parent, pathlib.Path(protoc.__file__).parent / "_proto"]
            assert protoc.main(["protoc", *(f"-I{it}" for it in includes), f"--python_out={folder}", "shop.proto"]) == 0
            sys.path.append(folder)
            importlib.import_module("shop_pb2")
    found = sys.modules["shop_pb2"]
    for part in name.split("."):
        found = getattr(found, part)
    return found


def convert(jobs):
    """A job with `value` is encoded, and one with `bytes` decoded."""
    from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
    from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
    from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
    from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
    from confluent_kafka.serialization import SerializationContext
    from google.protobuf import json_format

    client = SchemaRegistryClient({"url": URL})
    conf = {"subject.name.strategy.type": "TOPIC"}

    def refer(name, schema):
        client.register_schema(name, Schema(json.dumps(schema), "AVRO"))
        return SchemaReference(name, name, 1)

    def encode(job, context):
        if job["format"] == "avro":
            references = [refer(*pair) for pair in job.get("references", {}).items()]
            schema = {"type": job["schema"]} if isinstance(job["schema"], str) else job["schema"]
            serializer = AvroSerializer(client, Schema(json.dumps(schema), "AVRO", references), conf=conf)
            return serializer(json.loads(json.dumps(job["value"]), object_hook=with_bytes), context)
        if job["format"] == "json":
            return JSONSerializer(json.dumps(job["schema"]), client, conf=conf)(job["value"], context)
        kind = message_class(job["schema"])
        return ProtobufSerializer(kind, client, conf)(json_format.ParseDict(job["value"], kind()), context)

    def decode(job, context):
        data = bytes(job["bytes"])
        if job["format"] == "avro":
            return AvroDeserializer(client, conf=conf)(data, context)
        if job["format"] == "json":
            return JSONDeserializer(None, schema_registry_client=client, conf=conf)(data, context)
        # With a registry it would ask for a compiled schema, which only Confluent's server gives.
        return json_format.MessageToDict(ProtobufDeserializer(message_class(job["schema"]), conf)(data, context))

    def run(job):
        context = SerializationContext(job["topic"], job["part"])
        return encode(job, context) if "value" in job else decode(job, context)

    print(json.dumps([run(job) for job in json.loads(jobs)], default=plain))


def with_bytes(value):
    return bytes(value["$bytes"]) if "$bytes" in value else value


def plain(value):
    return value.isoformat() if isinstance(value, datetime.datetime) else list(value)


def call(method, path, body=None):
    status, answer = request(method, path, body and body.encode())
    assert status == 200, answer
    print(answer.decode())


{"gate": gate, "convert": convert, "call": call}[COMMAND](*ARGUMENTS)
