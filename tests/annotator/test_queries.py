from django.core.cache import cache
from django.db import transaction

from benchmarks.interfaces import compare
from benchmarks.interfaces.sizes import Size
from benchmarks.interfaces.stopwatch import time_requests


def requests_on(size):
    cache.clear()  # The audit log skips what it has just recorded.
    with transaction.atomic():
        figures = time_requests(size, rounds=1)
        transaction.set_rollback(True)
    return figures


def test_no_page_or_main_write_makes_more_queries_with_more_data(db):
    """Both projects fit on one page of a list, so that a query for each row would show."""
    small = requests_on(Size(scans=20, slices=2, revisions=2, others=2, pixels=64))
    large = requests_on(Size(scans=44, slices=6, revisions=9, others=4, pixels=64))

    result = compare(small, large)

    assert result["queries_grow"] == {}
    # Any other refusal means that benchmarks/interfaces lacks a parameter or a query string for a new endpoint.
    assert set(result["refused"]) == {"GET welcome/*/", "GET logout/", "GET health/"}
