"""runrig turns a group's GPU machines into a small cloud.

Every run's supervisor imports this package, so it loads nothing until a name is asked for.
"""

TYPE_CHECKING = False  # Importing `typing` for this one name would delay each run's start.
if TYPE_CHECKING:
    from runrig.client import Client
    from runrig.model.errors import RunrigError

__all__ = ["Client", "RunrigError"]


def __getattr__(name: str) -> object:
    if name in __all__:
        from runrig import client

        return getattr(client, name)
    raise AttributeError(f"module 'runrig' has no attribute {name!r}")
