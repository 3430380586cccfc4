import httpx2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polynb.handler import Response
from polynb.model.machines import Target
from polynb.runtime.capabilities import urls
from polynb.runtime.capabilities.errors import OutOfBounds
from tests.capabilities.errand import KEYED, REFUNDS, WEB, Errand
from tests.support.stores import no_store, on_both

pytestmark = on_both

OUTSIDE = [
    "https://pay.example.evil.example/v1/refunds", "https://evilpay.example/v1/refunds", "https://pay.example./v1/refunds",
    "https://p\u0430y.example/v1/refunds", "https://pay\u3002example/v1/refunds", "https://pay%2eexample/v1/refunds",
    "http://pay.example/v1/refunds", "http://pay.example:443/v1/refunds", "https://pay.example:444/v1/refunds",
    "https://pay.example:0/v1/refunds", "https://files.example/a", "https://evil.example/?https://pay.example/v1/refunds",
    "https://evil.example#@pay.example/v1/refunds", "https://pay.example//v1/refunds", "https://pay.example/V1/refunds",
    f"{REFUNDS}-all", f"{REFUNDS};x", f"{REFUNDS}/..", f"{REFUNDS}/../charges", f"{REFUNDS}/%2e%2E/charges",
    f"{REFUNDS}/a/.%2e/../charges", "http://one.example/x/", "http://one.example/x/y",
]  # fmt: skip
MALFORMED = [
    "https://pay.example@evil.example/v1/refunds", "https://me:pw@pay.example/v1/refunds", "https://@pay.example/v1/refunds",
    "https://pay.example\\@evil.example/", "https://pay.example:443:1/v1/refunds", "ftp://pay.example/v1/refunds",
    "https:///pay.example/v1/refunds/..%2f", f"{REFUNDS}%2f..%2fcharges", f"{REFUNDS}/a%2Fb", f"{REFUNDS}/..%5ccharges",
    f"{REFUNDS}/..\\charges", f"{REFUNDS}/%252e%252e/charges", f"{REFUNDS}/a%252fb", f"{REFUNDS}/..;/charges",
    f"{REFUNDS}/%c0%ae%c0%ae/charges", f"{REFUNDS}/\uff0e\uff0e/charges", f"{REFUNDS}/a%00", f"{REFUNDS}/.\t./charges",
    f"{REFUNDS}/\r\nHost: evil.example", f"{REFUNDS}/\ud800", f"{REFUNDS}/{'a' * 20_000}",
]  # fmt: skip


def getting(*addresses):
    return [lambda caps, url=url: caps.egress.get(url).status for url in addresses]


def redirect(location, status=302):
    return Response(status, {"Location": location})


def test_no_url_outside_the_targets_reaches_the_transport():
    errand = Errand(WEB)
    results = errand.each(*getting(*OUTSIDE, *MALFORMED, "/v1/refunds", None))
    assert results == ["outside-targets"] * len(OUTSIDE) + ["malformed-url"] * (len(MALFORMED) + 2)
    assert errand.sent == []


def test_no_redirect_leaves_the_targets():
    locations = [*OUTSIDE, *MALFORMED, "//evil.example/v1/refunds", "charges", "/\\evil.example", "https://[x"]
    errand = Errand(WEB, *map(redirect, locations))
    assert set(errand.each(*getting(*[REFUNDS] * len(locations)))) == {"outside-targets", "malformed-url"}
    assert [request.url for request in errand.sent] == [REFUNDS] * len(locations)


def test_what_is_sent_is_the_normal_form():
    normal = {
        "HTTPS://Pay.Example:443/v1/%72efunds#top": REFUNDS,
        "https://pay.example/v1/charges/../refunds/./re_1": f"{REFUNDS}/re_1",
        f"{REFUNDS}/é 5%?next=%2Fa b": f"{REFUNDS}/%C3%A9%205%25?next=%2Fa%20b",
        "https://files.example:8443": "https://files.example:8443/",
        "https://files.example:8443/a/b/..": "https://files.example:8443/a/",
        "http://one.example:80/x?y=1": "http://one.example/x?y=1",
    }
    errand = Errand(WEB)
    errand.each(*getting(*normal), lambda caps: caps.egress.get(f"{REFUNDS}?a=1#b", params={"c": ["&", True]}))
    assert [request.url for request in errand.sent] == [*normal.values(), f"{REFUNDS}?a=1&c=%26&c=true"]


@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*"/./.%?#;@:\\ é[", "..", "%2e", "%2f", "%25", "%3f", "2e", "refunds", "/v1/"])))
@no_store
def test_the_client_reads_a_judged_url_as_the_guard_did(pieces):
    try:
        judged = urls.within(f"{REFUNDS}/{''.join(pieces)}", [Target("egress", REFUNDS)])
    except OutOfBounds:
        return
    read = httpx2.URL(str(judged))
    assert f"{read.scheme}://{read.netloc.decode()}{read.raw_path.decode()}" == str(judged)
    assert urls.normalised(str(judged)) == judged
    assert read.path.split("/")[:3] == ["", "v1", "refunds"] and ".." not in read.path.split("/")


@pytest.mark.parametrize(("hops", "result"), [(5, 200), (6, "too-many-redirects")])
def test_five_redirects_are_followed(hops, result):
    errand = Errand(WEB, *(redirect(f"/v1/refunds/{number}") for number in range(hops)))
    assert errand.each(*getting(REFUNDS)) == [result]
    assert [request.url for request in errand.sent] == [REFUNDS, *(f"{REFUNDS}/{number}" for number in range(5))]


def test_a_redirected_write_keeps_its_key_and_takes_no_secret_to_another_host():
    hops = [redirect("refunds/a", 307), redirect("https://files.example:8443/b", 308), redirect("c", 303)]
    errand = Errand(KEYED, *hops)
    errand.each(lambda caps: caps.egress.post(REFUNDS, json=1, headers={"X-Key": "k"}))
    assert [(each.method, each.body, sorted(each.headers)) for each in errand.sent] == [
        *[("POST", b"1", ["content-type", "idempotency-key", "x-key"])] * 2,
        ("POST", b"1", ["content-type", "idempotency-key"]),
        ("GET", b"", []),
    ]
