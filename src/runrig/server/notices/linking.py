"""The console's page that a notice is about."""

from urllib.parse import quote

from runrig.model.notices import Notice


def page_of(notice: Notice) -> str | None:
    subject = quote(notice.subject)
    return {
        "run": f"/runs/{subject}",
        "sweep": f"/runs?sweep={subject}",
        "instance": f"/instances/{subject}",
        "pipeline": f"/pipelines/{subject}",
        "trigger": f"/repositories/{notice.project}/{subject}",
    }.get(notice.kind.partition(".")[0])
