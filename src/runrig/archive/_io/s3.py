"""Buckets, through boto3. Reads are only signed here: they travel like any other HTTP request."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from runrig.archive._errors import InvalidError, ReadError
from runrig.archive._io import hrefs
from runrig.archive._io.process import PerProcess

_lock = PerProcess(threading.Lock)
_sessions: PerProcess[dict[Any, Any]] = PerProcess(dict)
_regions: dict[tuple["Service", str], str] = {}


@dataclass(frozen=True)
class Service:
    """An S3 endpoint, and the variables that hold its keys. The default is boto3's own configuration."""

    endpoint: str | None = None
    region: str | None = None
    keys: tuple[str, ...] = ()

    def _connect(self, bucket: str) -> tuple[Any, Any, Any]:
        """A client, another that only spells URLs, and the credentials, if there are any."""
        import boto3
        from botocore import UNSIGNED
        from botocore.config import Config

        region = _regions.get((self, bucket), self.region)
        with _lock.value:
            if (self, region) not in _sessions.value:
                if not all(map(os.environ.get, self.keys)):
                    raise InvalidError(f"s3://{bucket} needs keys. {self.cure()}")
                session = boto3.Session(*(os.environ[name] for name in self.keys), region_name=region)
                anonymous = os.environ.get("AWS_NO_SIGN_REQUEST", "").upper() == "YES" and not self.keys
                credentials = None if anonymous else session.get_credentials()
                signed, unsigned = (
                    session.client("s3", endpoint_url=self.endpoint, config=config)
                    for config in (Config(max_pool_connections=64), Config(signature_version=UNSIGNED))
                )
                _sessions.value[self, region] = signed if credentials else unsigned, unsigned, credentials
            connection: tuple[Any, Any, Any] = _sessions.value[self, region]
            return connection

    @contextmanager
    def client(self, href: str) -> Iterator[tuple[Any, str, str]]:
        """A client with the href's bucket and key. Its failures become the library's."""
        from boto3.exceptions import Boto3Error
        from botocore.exceptions import BotoCoreError, ClientError

        bucket, key = hrefs.split_bucket(href)
        try:
            yield self._connect(bucket)[0], bucket, key
        except (Boto3Error, BotoCoreError, ClientError) as error:
            raise ReadError(f"{href}: {error}. Check the bucket's name. {self.cure()}") from None

    def prepare(self, href: str) -> tuple[str, Mapping[str, str]]:
        from botocore.auth import S3SigV4Auth
        from botocore.awsrequest import AWSRequest

        with self.client(href) as (client, bucket, key):
            _, speller, credentials = self._connect(bucket)
            request = AWSRequest("GET", _spell(speller, bucket, key))
            if credentials:
                # Paying for a read is the user's decision, made with the variable that GDAL uses.
                if os.environ.get("AWS_REQUEST_PAYER") == "requester":
                    request.headers["x-amz-request-payer"] = "requester"
                region = client.meta.region_name.replace("aws-global", "us-east-1")
                S3SigV4Auth(credentials.get_frozen_credentials(), "s3", region).add_auth(request)
            return request.url, dict(request.headers)

    def refused(self, href: str, headers: Mapping[str, str]) -> None:
        if region := headers.get("x-amz-bucket-region"):
            _regions[self, hrefs.split_bucket(href)[0]] = region

    def cure(self) -> str:
        if self.keys:
            return f"Set {' and '.join(self.keys)} to your keys for {self.endpoint}."
        return (
            "Set AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and, outside AWS, AWS_ENDPOINT_URL; "
            "a requester-pays bucket also needs AWS_REQUEST_PAYER=requester."
        )


@lru_cache(4096)
def _spell(client: Any, bucket: str, key: str) -> str:
    return str(client.generate_presigned_url("get_object", {"Bucket": bucket, "Key": key}))


def forget() -> None:
    """Read the environment's keys and endpoint again at the next request."""
    _sessions.reset()
