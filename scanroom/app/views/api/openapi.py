"""The OpenAPI description, made from the routes and the models that they parse and answer with."""

import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from flask import current_app, request
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema
from werkzeug.routing import AnyConverter, Rule

from scanroom import __version__
from scanroom.config import RESEARCH_NOTICE
from scanroom.store.records import Event

Json = dict[str, Any]
Content = type[BaseModel] | str
"""A model for JSON, or the media type of a file."""

_SCHEMAS = "#/components/schemas/"


class Error(BaseModel):
    """Every refusal: one sentence that names the cause and the remedy."""

    error: str


@dataclass(frozen=True)
class _Shape:
    answer: Content
    query: type[BaseModel] | None
    body: Content | None
    status: int


def described[View: Callable[..., Any]](
    answer: Content,
    *,
    query: type[BaseModel] | None = None,
    body: Content | None = None,
    status: int = 200,
) -> Callable[[View], View]:
    """Say what a route takes and gives. Its docstring says what it does."""

    def mark(view: View) -> View:
        vars(view)["shape"] = _Shape(answer, query, body, status)
        return view

    return mark


def document() -> Json:
    paths: dict[str, Json] = {}
    models: list[Content | None] = [Error, Event]
    for rule in current_app.url_map.iter_rules():
        view = current_app.view_functions[rule.endpoint]
        if shape := getattr(view, "shape", None):
            (method,) = set(rule.methods or ()) - {"HEAD", "OPTIONS"}
            path = re.sub(r"<(?:[^>]*:)?(\w+)>", r"{\1}", rule.rule)
            paths.setdefault(path, {})[method.lower()] = _operation(rule, view, shape)
            models += [shape.answer, shape.query, shape.body]
    _, schemas = models_json_schema(
        [(model, "validation") for model in dict.fromkeys(models) if isinstance(model, type)],
        ref_template=_SCHEMAS + "{model}",
    )
    slide_ended = {
        "requestBody": {"content": _content(Event)},
        "responses": {"2XX": {"description": "Received. After any other answer it is sent again."}},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Scanroom", "version": __version__, "description": RESEARCH_NOTICE},
        "servers": [{"url": request.script_root or "/"}],
        "security": [{"token": []}],
        "paths": paths,
        "webhooks": {"slide_ended": {"post": slide_ended}},
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(rule: Rule, view: Any, shape: _Shape) -> Json:
    summary, _, more = (inspect.getdoc(view) or "").partition("\n\n")
    operation = {
        "operationId": view.__name__,
        "summary": summary,
        "description": f"{more}\n\nRoles: {', '.join(sorted(view.roles))}.".strip(),
        "parameters": list(_parameters(rule, shape.query)),
        "responses": {
            str(shape.status): {"description": "Success.", "content": _content(shape.answer)},
            "default": {"description": "A refusal.", "content": _content(Error)},
        },
    }
    if shape.body:
        operation["requestBody"] = {"required": True, "content": _content(shape.body)}
    return operation


def _parameters(rule: Rule, query: type[BaseModel] | None) -> Iterator[Json]:
    for name, converter in rule._converters.items():
        schema: Json = {"type": "integer"}
        if isinstance(converter, AnyConverter):
            schema = {"type": "string", "enum": sorted(converter.items)}
        yield {"name": name, "in": "path", "required": True, "schema": schema}
    if query:
        fields = query.model_json_schema(ref_template=_SCHEMAS + "{model}")
        for name, schema in fields["properties"].items():
            required = name in fields.get("required", ())
            yield {"name": name, "in": "query", "required": required, "schema": schema}


def _content(content: Content) -> Json:
    if isinstance(content, str):
        return {content: {}}
    return {"application/json": {"schema": {"$ref": _SCHEMAS + content.__name__}}}
