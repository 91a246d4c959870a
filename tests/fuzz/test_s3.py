"""Signed S3 requests with one part damaged, to a server whose buckets are in a folder."""

import random
from collections import Counter
from urllib.parse import quote, urlencode

import httpx2
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.fuzz.damage import SEED, TIMES, of_text
from tests.storage.scene import Shelf

_DATE = "Wed, 01 Jan 2025 00:00:00 GMT"
_CHUNKED = {
    "x-amz-content-sha256": "STREAMING-UNSIGNED-PAYLOAD-TRAILER",
    "x-amz-decoded-content-length": "3",
    "x-amz-trailer": "x-amz-checksum-crc32",
}
_LISTING = {"prefix": "a/", "delimiter": "/", "max-keys": "1", "encoding-type": "url"}


class _Signer(S3SigV4Auth):
    def payload(self, request):
        return request.context["payload"]


def _samples(bucket, upload):
    copy, parts = {"x-amz-copy-source": f"{bucket}/a/b"}, {"uploadId": upload, "partNumber": "1"}
    listed = b"<Complete><Part><PartNumber>2</PartNumber><ETag>a</ETag></Part></Complete>"
    return [
        (
            "GET",
            "a/b",
            {"response-content-type": "a/b"},
            {"range": "bytes=1-2", "if-modified-since": _DATE},
            b"",
        ),
        ("GET", "", _LISTING | {"list-type": "2", "continuation-token": "YS9i", "start-after": "a"}, {}, b""),
        ("GET", "", _LISTING | {"marker": "a"}, {}, b""),
        ("GET", "", {"uploads": "", "max-uploads": "1", "key-marker": "a"}, {}, b""),
        ("GET", "c", {"uploadId": upload, "max-parts": "1", "part-number-marker": "0"}, {}, b""),
        (
            "PUT",
            "d/e",
            {},
            {"content-type": "a/b", "x-amz-meta-a": "b", "content-encoding": "identity"},
            b"abc",
        ),
        ("GET", "d/e", {}, {"if-unmodified-since": _DATE}, b""),
        ("PUT", "f", {}, _CHUNKED, b"3\r\nabc\r\n0\r\nx-amz-checksum-crc32:NSRBwg==\r\n\r\n"),
        ("PUT", "g", {}, copy, b""),
        ("PUT", "c", parts, copy | {"x-amz-copy-source-range": "bytes=0-1"}, b""),
        ("POST", "c", {"uploadId": upload}, {}, listed),
        (
            "POST",
            "",
            {"delete": ""},
            {},
            b'<?xml version="1.0" encoding="UTF-8"?><Delete><Object><Key>g</Key></Object></Delete>',
        ),
        ("DELETE", "d/e", {}, {}, b""),
    ]


def _damaged(shelf, sample, dice):
    method, key, query, headers, body = sample
    query, headers = dict(query), dict(headers)
    part = dice.choice([*query, *headers] * 2 + ["key"] + ["body"] * 4 * bool(body) + ["authorization"])

    def changed(text):
        return of_text(text.encode(), dice).decode()

    def in_a_header(text):
        return quote(changed(text), safe=' "%(*,/:;=').strip()

    if part in query:
        query[part] = changed(query[part])
    elif part in headers:
        headers[part] = in_a_header(headers[part])
    key, body = changed(key) if part == "key" else key, of_text(body, dice) if part == "body" else body
    place = quote(key).replace(".", "%2E")  # The client would resolve dots.
    url = f"{shelf.keys.endpoint}/{shelf.name}/{place}?{urlencode(query, quote_via=quote)}"
    request = AWSRequest(method, url, headers)
    request.context["payload"] = headers.get("x-amz-content-sha256", "UNSIGNED-PAYLOAD")
    _Signer(Credentials(shelf.keys.access_key, shelf.keys.secret_key), "s3", "us-east-1").add_auth(request)
    headers = {name.lower(): value for name, value in request.headers.items()}
    if part == "authorization":
        name = dice.choice([part, "x-amz-date"])
        headers[name] = in_a_header(headers[name])
    return httpx2.Request(method, url, headers=headers, content=body), part


def test_no_request_is_the_servers_fault(rig):
    shelf, dice, statuses, faults = Shelf(rig.up()), random.Random(SEED), Counter(), {}
    shelf.put("a/b", b"abcdef")
    upload = shelf.s3.create_multipart_upload(Bucket=shelf.name, Key="c")["UploadId"]
    shelf.s3.close()
    with httpx2.Client(trust_env=False) as http:
        for sample in _samples(shelf.name, upload) * int(15 * TIMES):
            request, part = _damaged(shelf, sample, dice)
            try:
                status = http.send(request).status_code
            except httpx2.TransportError:
                status = 500
            statuses[status] += 1
            if status >= 500 and status != 501:
                shown = request.url.raw_path[24:150], request.headers.get(part, "")[:80], request.content[:80]
                faults.setdefault((*sample[:2], part), shown)
    assert not faults, "\n".join(map(str, faults.items()))
    assert statuses.keys() >= {200, 400, 403}
