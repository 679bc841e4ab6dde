"""What the test servers agree with the Go tests that start them."""

import sys


def serve_until_orphaned(port: int) -> None:
    """Print the server's URL, then wait until whoever started it has gone.

    Standard input closes however the parent ends, so no server outlives a test.
    """
    print(f"http://127.0.0.1:{port}", flush=True)
    sys.stdin.read()
