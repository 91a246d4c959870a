"""Earth Engine's language, over any archive: `from runrig.archive import ee` in place of `import ee`."""

from typing import TYPE_CHECKING

from runrig.archive._errors import ArchiveError as EEException
from runrig.archive.ee import batch
from runrig.archive.ee._containers import Algorithms, Dictionary, List
from runrig.archive.ee._dates import Date, DateRange
from runrig.archive.ee._features import Feature, FeatureCollection
from runrig.archive.ee._filter import Filter, Join
from runrig.archive.ee._geometry import Geometry, Projection
from runrig.archive.ee._graph import ComputedObject
from runrig.archive.ee._graph import unsupported as _unsupported
from runrig.archive.ee._image import Image
from runrig.archive.ee._image_collection import ImageCollection
from runrig.archive.ee._reducer import Kernel, Reducer
from runrig.archive.ee._scalars import Number, String
from runrig.archive.ee._session import Authenticate, Initialize, Reset, collections
from runrig.archive.ee._terrain import Terrain
from runrig.archive.ee.batch import Export

__all__ = [
    "Algorithms",
    "Authenticate",
    "ComputedObject",
    "Date",
    "DateRange",
    "Dictionary",
    "EEException",
    "Export",
    "Feature",
    "FeatureCollection",
    "Filter",
    "Geometry",
    "Image",
    "ImageCollection",
    "Initialize",
    "Join",
    "Kernel",
    "List",
    "Number",
    "Projection",
    "Reducer",
    "Reset",
    "String",
    "Terrain",
    "batch",
    "collections",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        raise _unsupported("ee", name, __all__)
