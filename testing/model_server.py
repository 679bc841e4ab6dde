"""all-MiniLM-L6-v2 behind an OpenAI-compatible /v1/embeddings, for tests only.

With --fetch it downloads the model into Hugging Face's cache and exits.
"""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from huggingface_hub import hf_hub_download
from loopback import serve_until_orphaned
from tokenizers import Tokenizer, Truncation

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256  # what the model was trained on


class Model:
    def __init__(self, *, fetch: bool) -> None:
        tokenizer, weights = (
            hf_hub_download(REPOSITORY, name, local_files_only=not fetch)
            for name in ("tokenizer.json", "onnx/model.onnx")
        )
        settings = Tokenizer.from_file(tokenizer)
        settings.padding, settings.truncation = None, Truncation(max_length=MAX_TOKENS)
        self.tokenizer = settings.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # requests arrive side by side
        self.session = onnxruntime.InferenceSession(
            weights, options, ["CPUExecutionProvider"]
        )

    def embed(self, text: str) -> list[float]:
        """Return the mean of the token vectors, scaled to unit length."""
        ids = np.array([self.tokenizer.encode(text).ids], dtype=np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        mean = self.session.run(None, inputs)[0][0].mean(axis=0)
        return [float(x) for x in mean / np.linalg.norm(mean)]


def serve(model: Model) -> None:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            if self.path != "/v1/embeddings":
                self.send_error(404)
                return
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))[
                "input"
            ]
            data = [
                {"index": i, "embedding": model.embed(text)}
                for i, text in enumerate(texts)
            ]
            body = json.dumps({"model": REPOSITORY, "data": data}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
            """Log errors only."""

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    serve_until_orphaned(server.server_port)


if __name__ == "__main__":
    if sys.argv[1:] == ["--fetch"]:
        Model(fetch=True)
    else:
        serve(Model(fetch=False))
