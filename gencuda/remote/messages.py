"""The protocol's messages, with only the fields that gencuda uses. Their numbers are those of version 2."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Message = Any
"""The classes are made as this module loads, so a type checker cannot know their fields."""

# Each field is its number and its type. A type in a list is repeated.
_FIELDS: dict[str, dict[str, tuple[int, str | list[str]]]] = {
    "Digest": {"hash": (1, "string"), "size": (2, "int64")},
    "Status": {"code": (1, "int32"), "message": (2, "string")},
    "Time": {"seconds": (1, "int64"), "nanos": (2, "int32")},
    "Pair": {"name": (1, "string"), "value": (2, "string")},
    "Platform": {"properties": (1, ["Pair"])},
    "Node": {"name": (1, "string"), "digest": (2, "Digest"), "is_executable": (4, "bool")},
    "Directory": {"files": (1, ["Node"]), "directories": (2, ["Node"])},
    "Command": {
        "arguments": (1, ["string"]),
        "environment": (2, ["Pair"]),
        "output_files": (3, ["string"]),
        "platform": (5, "Platform"),
        "output_paths": (7, ["string"]),
    },
    "Action": {
        "command": (1, "Digest"),
        "input_root": (2, "Digest"),
        "do_not_cache": (7, "bool"),
        "platform": (10, "Platform"),
    },
    "Times": {"start": (7, "Time"), "end": (8, "Time")},
    "ActionResult": {
        "output_files": (2, ["Node"]),
        "exit_code": (4, "int32"),
        "stdout": (5, "bytes"),
        "stdout_digest": (6, "Digest"),
        "stderr": (7, "bytes"),
        "stderr_digest": (8, "Digest"),
        "execution": (9, "Times"),
    },
    "ResultRequest": {"instance": (1, "string"), "action": (2, "Digest"), "result": (3, "ActionResult")},
    "ExecuteRequest": {"instance": (1, "string"), "skip_cache_lookup": (3, "bool"), "action": (6, "Digest")},
    "ExecuteResponse": {"result": (1, "ActionResult"), "status": (3, "Status")},
    "Progress": {"stage": (1, "int32")},
    "PackedProgress": {"value": (2, "Progress")},
    "PackedResponse": {"value": (2, "ExecuteResponse")},
    "Operation": {
        "name": (1, "string"),
        "metadata": (2, "PackedProgress"),
        "done": (3, "bool"),
        "error": (4, "Status"),
        "response": (5, "PackedResponse"),
    },
    "Digests": {"instance": (1, "string"), "digests": (2, ["Digest"])},
    "Blob": {"digest": (1, "Digest"), "data": (2, "bytes")},
    "Blobs": {"instance": (1, "string"), "blobs": (2, ["Blob"])},
    "BlobStatus": {"status": (2, "Status")},
    "BlobStatuses": {"responses": (1, ["BlobStatus"])},
    "Named": {"name": (1, "string")},
    "Piece": {"name": (1, "string"), "offset": (2, "int64"), "is_last": (3, "bool"), "data": (10, "bytes")},
    "Written": {"size": (1, "int64")},
}


def _declare() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(name="gencuda.proto", syntax="proto3")
    for name, fields in _FIELDS.items():
        message = file.message_type.add(name=name)
        for field_name, (number, written) in fields.items():
            field = message.field.add(name=field_name, number=number)
            kind = written[0] if isinstance(written, list) else written
            field.label = field.LABEL_REPEATED if isinstance(written, list) else field.LABEL_OPTIONAL
            if kind in _FIELDS:
                field.type, field.type_name = field.TYPE_MESSAGE, kind
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    (pool := descriptor_pool.DescriptorPool()).Add(file)
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in _FIELDS}


MESSAGES = _declare()


def message(kind: str, /, **fields: object) -> Message:
    """A field that is a message itself may be given as a dictionary."""
    return MESSAGES[kind](**fields)
