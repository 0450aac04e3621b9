"""What several views read from a request."""

from typing import IO

from flask import abort, request
from pydantic import BaseModel, ValidationError

from scanroom.errors import ScanroomError


def page_number() -> int:
    return max(request.args.get("page", 1, type=int), 1)


def filled_arguments() -> dict[str, str]:
    """A form sends its empty fields too."""
    return {name: value for name, value in request.args.items() if value}


def chosen_file(field: str, what: str = "a CSV or Excel file") -> tuple[IO[bytes], str]:
    """The content and the name of a form's file."""
    file = request.files.get(field)
    if not file or not file.filename:
        raise ScanroomError(f"Choose {what} first.")
    return file.stream, file.filename[:255]


def json_body[Body: BaseModel](shape: type[Body]) -> Body:
    """What a page's script sent. A fault in it is not the user's, so it is not explained."""
    try:
        return shape.model_validate_json(request.get_data())
    except ValidationError:
        abort(400)
