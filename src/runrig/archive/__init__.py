"""Search satellite archives in Earth Engine's terms, then read or download them. It needs no server.

    from runrig.archive import ee

Only `ee` and the names in `__all__` are public.
"""

from importlib.util import find_spec

_NEEDS = (
    "boto3",
    "dask",
    "dateutil",
    "deflate",
    "pyarrow",
    "pyproj",
    "rasterio",
    "shapely",
    "urllib3",
    "xarray",
)
if _lacking := [name for name in _NEEDS if not find_spec(name)]:
    raise ModuleNotFoundError(
        f"runrig.archive needs {_lacking[0]}. Install runrig with its archive extra: "
        "pip install '.[archive]'",
        name=_lacking[0],
    )

from runrig.archive import ee  # noqa: E402
from runrig.archive._catalogs.download import DownloadReport  # noqa: E402
from runrig.archive._catalogs.indexing import IndexReport, index  # noqa: E402
from runrig.archive._catalogs.interface import Catalog, Comparison, Query  # noqa: E402
from runrig.archive._errors import ArchiveError, ArchiveWarning  # noqa: E402

__all__ = [
    "ArchiveError",
    "ArchiveWarning",
    "Catalog",
    "Comparison",
    "DownloadReport",
    "IndexReport",
    "Query",
    "ee",
    "index",
]
