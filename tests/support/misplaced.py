"""Made-up secrets, in the forms in which people put them where they do not belong."""

import base64
import json

_BODY = "TWFkZSB1cCBmb3IgYSB0ZXN0LCBhbmQgbm8ga2V5IGF0IGFsbC4gUmVhbGx5Lg0K"
_PEM = f"-----BEGIN PRIVATE KEY-----\n{_BODY}\n-----END PRIVATE KEY-----\n"
_ENCODED = base64.b64encode(_PEM.encode()).decode()
_KUBECONFIG = {"kind": "Config", "users": [{"name": "admin", "user": {"token": "hunter2"}}]}

SECRETS = {
    "PEM": _PEM,
    "PEM on one line": _PEM.replace("\n", " "),
    "base64": _ENCODED,
    "JSON": json.dumps(_KUBECONFIG),
    "mapping": _KUBECONFIG,
    "YAML on one line": "bootstrapTokens: [{token: abcdef.0123456789abcdef}]",
    "URL": "https://admin:hunter2@127.0.0.1:1",
    "URL with a comma": "https://admin:hunter2,x@127.0.0.1:1",
    "two lines": "first\nhunter2",
}


def found_in(text):
    parts = (_BODY[8:28], _ENCODED[48:68], "hunter2", "0123456789abcdef")
    return [line[:300] for line in text.splitlines() if any(part.lower() in line.lower() for part in parts)]
