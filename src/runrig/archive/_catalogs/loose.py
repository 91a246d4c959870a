"""One file as an image, with no catalogue."""

from runrig.archive._catalogs import filenames, items
from runrig.archive._catalogs.scenes import Scene
from runrig.archive._errors import InvalidError
from runrig.archive._io import hrefs
from runrig.archive._io.access import Access
from runrig.archive._io.files import File


def image(place: str, access: Access) -> Scene:
    """FILE#NAME is one variable of a NetCDF or HDF5 file."""
    from runrig.archive._catalogs import scanning

    path, _, variable = place.rpartition("#")
    if not items.CONTAINER_SUFFIX.search(path.partition("?")[0]):
        path, variable = place, ""
    href = hrefs.absolute(path)
    naming = filenames.naming(href, None)
    pieces = scanning.pieces(File(href, access), variable or None, by_time=False)
    if not pieces:
        raise InvalidError(f"{hrefs.shown(href)} holds no raster.")
    (item,) = scanning.scenes([(naming, [piece for piece in pieces if piece.ground] or pieces)], "files")
    return Scene(items.checked(item, href), access)
