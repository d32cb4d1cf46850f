"""Delta tables. Their log says which Parquet files are current, and tasks read those."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from basketry.common.extras import optional
from basketry.common.places import error_for
from basketry.common.uris import without_secrets
from basketry.reading.columns import plain
from basketry.reading.files import File, Files
from basketry.reading.flow import Reader
from basketry.reading.formats.columnar import read_columnar
from basketry.reading.formats.streams import Batches, read_stream, with_schema
from basketry.reading.tables import Tables

PLAIN_FEATURES = {
    "timestampNtz",
    "v2Checkpoint",
    "vacuumProtocolCheck",
}  # files mean what they hold


def read_delta(files: Files, reader: Reader) -> Tables:
    deltalake, first = optional("deltalake", "delta"), files[0]
    name = without_secrets(first.address) or first.root

    @contextlib.contextmanager
    def explained() -> Iterator[None]:
        try:
            yield
        except (deltalake.exceptions.DeltaError, OSError, pa.ArrowException) as error:
            raise error_for(error)(f"The Delta table {name} cannot be read: {error}") from None

    def scanned() -> Batches:
        with explained():
            yield from with_schema(pa.RecordBatchReader.from_stream(table.scan()))

    with explained():
        table = deltalake.DeltaTable(name, storage_options=_storage_options(first))
        how = f"Delta, version {table.version()}"
        if not _is_plain(table):
            return read_stream(name, how, scanned, reader)
        actions, schema = (
            pa.table(table.get_add_actions(True)),
            pa.schema(table.schema().to_arrow()),
        )
    by_path = {PurePath(file.path).relative_to(first.root).as_posix(): file for file in files}
    paths = list(map(unquote, actions["path"].to_pylist()))
    if not paths or not by_path.keys() >= set(paths):  # as when it was written since the listing
        return read_stream(name, how, scanned, reader)
    columns = table.metadata().partition_columns
    partitions = plain(pa.table({column: actions[f"partition.{column}"] for column in columns}))
    blanks = {field.name: pa.nulls(1, field.type) for field in schema}
    source = read_columnar(
        name, [by_path[path] for path in paths], True, reader, partitions, blanks
    )
    return replace(source, how=how)


def _is_plain(table: Any) -> bool:
    mapping = table.metadata().configuration.get("delta.columnMapping.mode", "none")
    return mapping == "none" and set(table.protocol().reader_features or ()) <= PLAIN_FEATURES


def _storage_options(file: File) -> dict[str, str]:
    """What an S3 URI says, in deltalake's words."""
    given = getattr(file.filesystem, "settings", {})
    endpoint = given.get("endpoint_override")
    if endpoint and "://" not in endpoint:
        endpoint = f"{given['scheme']}://{endpoint}"
    options = {
        "aws_access_key_id": given.get("access_key"),
        "aws_secret_access_key": given.get("secret_key"),
        "aws_region": given.get("region"),
        "aws_endpoint": endpoint,
        "aws_allow_http": endpoint and str(endpoint.startswith("http:")).lower(),
    }
    return {name: value for name, value in options.items() if value}
