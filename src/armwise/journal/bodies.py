"""An entry's body as JSON. Decoding builds only the dataclass asked for, so a file cannot run code."""

import base64
import json
from typing import Any, TypeVar

import msgspec
import numpy as np

Body = TypeVar("Body")


def encode(body: object) -> str:
    # The standard library writes the text because msgspec would turn NaN and infinity into null.
    return json.dumps(msgspec.to_builtins(body, enc_hook=_flatten), separators=(",", ":"))


def decode(text: str, kind: type[Body]) -> Body:
    try:
        return msgspec.convert(json.loads(text), kind, dec_hook=_rebuild, str_keys=True)
    except msgspec.ValidationError as error:  # It is no ValueError in msgspec 0.19.
        raise ValueError(error) from error


def _flatten(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray):
        raise TypeError(f"a journal cannot hold a {type(value).__name__}")
    if value.dtype.kind in "OUT":
        return {"text": value.tolist()}
    data = base64.b64encode(value.tobytes()).decode()
    return {"dtype": value.dtype.str, "shape": value.shape, "data": data}


def _rebuild(_: type, stored: Any) -> Any:
    if "text" in stored:
        return np.array(stored["text"], dtype=object)
    return np.frombuffer(base64.b64decode(stored["data"]), stored["dtype"]).reshape(stored["shape"]).copy()
