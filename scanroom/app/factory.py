"""Builds the Flask app."""

import importlib
import mimetypes
import pkgutil

from flask import Flask
from werkzeug.routing import IntegerConverter

from scanroom.app import access, errors, security, templating, views
from scanroom.app.context import db
from scanroom.app.tile_passes import honour_passes
from scanroom.config.settings import Settings
from scanroom.store.database import Database, configure, database_url, engine_options

THREADS = 8


class _Id(IntegerConverter):
    """No longer than a database's integer."""

    regex = "[0-9]{1,9}"


def create_app(settings: Settings) -> Flask:
    Database.open(settings).close()
    # Some systems map .js to text/plain, which browsers refuse to run as a module.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("application/geo+json", ".geojson")
    app = Flask("scanroom.app", template_folder="../templates")
    app.url_map.converters["int"] = _Id
    app.config.update(
        security.flask_config(settings),
        SETTINGS=settings,
        SQLALCHEMY_DATABASE_URI=database_url(settings),
        SQLALCHEMY_ENGINE_OPTIONS={**engine_options(settings), "pool_size": THREADS},
    )
    db.init_app(app)
    with app.app_context():
        configure(db.engine)

    app.before_request(security.check_host)
    app.before_request(access.guard)
    app.after_request(security.add_headers)
    app.wsgi_app = honour_passes(app.wsgi_app)  # type: ignore[method-assign,assignment]
    errors.register(app)
    templating.register(app)
    for found in pkgutil.iter_modules(views.__path__):
        module = importlib.import_module(f"{views.__name__}.{found.name}")
        if hasattr(module, "blueprint"):
            app.register_blueprint(module.blueprint)
    return app
