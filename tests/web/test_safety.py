"""Other websites, other machines, large or malformed input, and text that looks like markup."""

import io
import sys
import zipfile

import pytest
from typer.testing import CliRunner

import optlearn as ol
from optlearn.cli import app
from optlearn.web import limits

TOKEN = "a-token-of-enough-length"
NEW = {"name": "new", "factors": {"x": [1, 2]}, "maximize": "y"}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_other_websites_can_neither_read_nor_write(client, folder, headers):
    assert client.get("/api/studies", headers=headers).status_code == 403
    assert client.get("/", headers=headers).status_code == 403
    assert client.post("/api/studies", json=NEW, headers=headers).status_code == 403
    assert not folder.exists()


def test_its_own_pages_and_links_to_them_are_served(client):
    assert client.post(
        "/api/studies", json=NEW, headers={"Origin": str(client.base_url).rstrip("/")}
    ).is_success
    page = client.get(
        "/", headers={"Host": "localhost:9", "Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    )
    assert page.is_success
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]


def test_a_token_is_needed_as_a_header_or_a_cookie(serve):
    client = serve(token=TOKEN)
    for refused in client.get("/"), client.get("/?token=é"), client.post("/api/studies", json=NEW):
        assert refused.status_code == 401
    assert client.get(
        "/api/studies", headers={"Authorization": f"Bearer {TOKEN}", "Host": "lab-pc"}
    ).is_success
    signed_in = client.get(f"/?token={TOKEN}")
    assert (signed_in.headers["location"], "HttpOnly" in signed_in.headers["set-cookie"]) == ("/", True)
    assert client.get("/").is_success
    assert (
        client.post("/api/studies", json=NEW, headers={"Origin": "https://other.example"}).status_code == 403
    )


def test_serve_refuses_what_is_unsafe_or_missing(client, tmp_path, monkeypatch):
    def refusal(*arguments):
        result = CliRunner().invoke(app, ["serve", *map(str, arguments)], env={"OPTLEARN_TOKEN": None})
        assert result.exit_code == 2
        return result.output

    assert "--token" in refusal("--host", "0.0.0.0")
    assert "at least 16" in refusal("--token", "short")
    assert "no study" in refusal(tmp_path / "missing.db")
    assert "Cannot listen" in refusal("--port", client.base_url.port)
    assert "hunter2" not in refusal(f"postgresql://me:hunter2@/lab?host={tmp_path}")
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert 'pip install ".[web]"' in refusal()


def test_names_stay_inside_the_folder(client, folder, tmp_path):
    ol.Study({"x": [1, 2]}, maximize="y", storage=tmp_path / "outside.db")
    for name in ["../up", "a/b", "a\\b", "/abs", ".hidden", "", "nul", "a\0", "a\n", "sqlite://x", "x" * 61]:
        assert client.post("/api/studies", json=NEW | {"name": name}).status_code == 422
    folder.mkdir()
    (folder / "link.db").symlink_to(tmp_path / "outside.db")
    (folder / "broken.db").write_text("not a study")
    for name in ["..%2Foutside", "%2e%2e%5Coutside", "link", "%00"]:
        assert client.get(f"/api/studies/{name}").status_code == 404
    assert client.post("/api/studies", json=NEW | {"name": "link"}).status_code == 409
    assert client.get("/studies/broken").status_code == 409
    assert [one["name"] for one in client.get("/api/studies").json()["studies"]] == ["broken"]
    assert (
        client.post("/api/uploads", files={"file": ("../../up.csv", "x,y\n1,2")}).json()["file"] == "up.csv"
    )
    assert client.get("/static/..%2Fapp.py").status_code == 404
    assert sorted(path.name for path in tmp_path.iterdir()) == ["outside.db", "studies"]


def test_large_bodies_and_workbooks_are_refused(client):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(limits.MAX_UNPACKED + 1))
    refused = [
        client.post("/api/uploads", files={"file": ("a.xlsx", packed.getvalue())}),
        client.post("/api/uploads", files={"file": ("a.csv", bytes(limits.MAX_UPLOAD + 5000))}),
        client.post("/api/studies", content=iter([b" " * limits.MB] * 3)),
    ]
    assert [one.status_code for one in refused] == [413] * 3
    assert "100 MB once decompressed" in refused[0].text


def test_bad_input_is_named_and_changes_nothing(client, screen):
    client.post(f"{screen}/suggestions")
    before = client.get(screen).json()
    cases = [
        (f"{screen}/suggestions", '{"count": 0}', "count"),
        (f"{screen}/suggestions", '{"cuont": 2}', "cuont"),
        (f"{screen}/suggestions", '{"where": {"ligand": "XPhoss"}}', "XPhos"),
        (f"{screen}/results", '{"run": 21, "value": NaN}', "value"),
        (f"{screen}/results", '{"run": 21, "value": [1]}', "value"),
        (f"{screen}/results", '{"run": 21, "value": {"yield": 1}}', "yield"),
        (f"{screen}/results", f'{{"run": 21, "value": 1{"0" * 400}}}', "value"),
        (f"{screen}/results", '{"run": 21, "value": 1, "note": "\\ud800"}', "note"),
        (f"{screen}/results", '{"run": 99, "value": 1}', "99"),
        (f"{screen}/results", '{"value": 1, "settings": {"base": "KOAc"}}', "ligand"),
        (f"{screen}/results", "[" * 100_000, "body"),
        (f"{screen}/results", "{", "JSON"),
        (f"{screen}/runs/1/veto", "{}", "not pending"),
        (f"{screen}/imports", '{"text": "nonsense"}', "yield"),
        (f"{screen}/imports", '{"upload": "gone"}', "again"),
        (f"{screen}/what-if", '{"run": 21, "value": "x"}', "'x'"),
        ("/api/studies", '{"name": "screen", "factors": {"x": [1]}, "maximize": "y"}', "already"),
        ("/api/studies", '{"name": "a", "factors": {"x": "9 to 1"}, "maximize": "y"}', "low"),
        ("/api/studies", '{"name": "a", "factors": {"x": ""}, "maximize": "y"}', "'x'"),
        ("/api/studies", '{"name": "a", "factors": {"x": [1]}}', "outcome"),
        ("/api/comparisons", '{"problem": "bernoulli", "policies": ["Tompson"]}', "Thompson"),
    ]
    for address, body, named in cases:
        response = client.post(address, content=body, headers={"Content-Type": "application/json"})
        assert response.is_client_error, body[:80]
        assert named in response.json()["detail"], response.text
    assert client.get(screen).json() == before
    assert len(client.get("/api/studies").json()["studies"]) == 1


def test_text_stays_text_in_downloads(client):
    client.post("/api/studies", json=NEW | {"name": "Größe (1)", "factors": {"x": ["=1+1", "@b"]}})
    client.post("/api/studies/Größe (1)/suggestions", json={"count": 2})
    sheet = client.get("/api/studies/Größe (1)/pending.csv")
    assert (
        sheet.headers["content-disposition"]
        == "attachment; filename*=utf-8''Gr%C3%B6%C3%9Fe%20%281%29-batch.csv"
    )
    assert "=1+1" in sheet.text
    assert ",=1+1" not in sheet.text
