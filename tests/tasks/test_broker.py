import ssl

import pytest

from scanroom.config.settings import Settings
from scanroom.tasks.broker import celery_app


@pytest.mark.parametrize("query", ["", "?ssl_ca_certs=/etc/lab.pem"])
def test_a_redis_certificate_is_checked(query):
    connection = celery_app(
        Settings(broker_url=f"rediss://127.0.0.1/0{query}")
    ).connection_for_read()
    assert connection.ssl["ssl_cert_reqs"] == ssl.CERT_REQUIRED
