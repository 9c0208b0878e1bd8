#!/usr/bin/env python3
"""Writes the one small seed of each format in formats.yaml. The seeds are committed, so every bench starts from the same bytes."""
import sqlite3
import struct
import subprocess
import zipfile
import zlib
from pathlib import Path


def fresh(name: str) -> Path:
    path = Path(__file__).parent / "seeds" / name
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)
    return path


def png() -> None:
    def chunk(kind: bytes, body: bytes) -> bytes:
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    rows = b"".join(b"\0" + bytes(range(row, row + 12)) for row in range(4))
    fresh("png/small.png").write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", 4, 4, 8, 2, 0, 0, 0))
        + chunk(b"tEXt", b"Title\0small")
        + chunk(b"IDAT", zlib.compress(rows))
        + chunk(b"IEND", b"")
    )


def archive() -> None:
    with zipfile.ZipFile(fresh("zip/small.zip"), "w") as out:
        out.writestr(zipfile.ZipInfo("notes.txt"), "one line, and one line more\n" * 3, zipfile.ZIP_DEFLATED)
        out.writestr(zipfile.ZipInfo("dir/raw"), "stored as it is")


def certificate() -> None:
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "/dev/null"]
        + ["-subj", "/O=Example/CN=example.test", "-outform", "DER", "-out", str(fresh("der/small.der"))],
        check=True,
    )


def pdf() -> None:
    content = zlib.compress(b"BT /F1 12 Tf 20 100 Td (Hello, world) Tj ET 10 10 50 50 re S")
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
        b"<</Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream" % (len(content), content),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    body, table = b"%PDF-1.5\n", b"xref\n0 6\n0000000000 65535 f \n"
    for number, text in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, text)
    fresh("pdf/small.pdf").write_bytes(body + table + b"trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % len(body))


def database() -> None:
    connection = sqlite3.connect(fresh("sqlite/small.db"))
    connection.executescript(
        "pragma page_size = 512; create table t(id integer primary key, name text, price real);"
        "create index by_name on t(name); insert into t values (1, 'tea', 2.5), (2, 'bread', null);"
    )
    connection.close()


for write in (png, archive, certificate, pdf, database):
    write()
