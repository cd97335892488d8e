"""The page as a person uses it, in real Chromium."""

import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import optlearn as ol

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(
    CHROMIUM is None, reason="The page was not tested in a browser: install Chromium."
)
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


@pytest.fixture
def page(browser, client):
    """A tablet's page, which must raise no error and ask for nothing from elsewhere."""
    home, problems = str(client.base_url), []
    with browser.new_context(
        base_url=home, viewport={"width": 820, "height": 1100}, reduced_motion="reduce"
    ) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on(
            "console", lambda message: "Content Security" in message.text and problems.append(message.text)
        )
        page.on(
            "request", lambda sent: sent.url.startswith((home, "data:", "file:")) or problems.append(sent.url)
        )
        yield page
    assert not problems


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()
    page.wait_for_load_state()


def test_the_lab_loop_from_upload_to_second_batch(page, examples, folder):
    page.goto("/")
    follow(page, "Upload a sheet")
    page.get_by_label("Choose your sheet").set_input_files(examples / "screen.csv")
    press(page, "Read it")
    page.wait_for_url("**/uploads/*")
    page.locator("#outcome").select_option("yield")
    expect(page.locator("#counts")).to_contain_text("20 results and 288 candidates")
    for count in (96, 288):
        page.wait_for_load_state()
        page.get_by_label("solvent", exact=True).click()
        expect(page.locator("#counts")).to_contain_text(f"{count} candidates")
    page.wait_for_load_state()
    press(page, "Create the study")
    expect(page.locator(".main-svg").first).to_be_visible()
    study = ol.Study.open(folder / "screen.db")
    expect(page.locator("#best")).to_contain_text(f"{study.best().mean:.1f}")

    follow(page, "Get the next batch")
    press(page, "Suggest runs")
    expect(page.locator(".reason")).to_have_count(4)
    expect(page.locator(".reason").first).to_have_text(study.pending[0].reason)
    page.wait_for_load_state()
    page.get_by_label("yield of run 22").fill("8")
    press(page, "Veto run 24")
    press(page, "Veto and replace")
    expect(page.locator("#messages")).to_have_text("Replaced run 24 with run 25.")
    expect(page.get_by_label("yield of run 22")).to_have_value("8")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert pd.read_csv(download.value.path()).optlearn_run.tolist() == [21, 22, 23, 25]

    follow(page, "Why run 21?")
    page.get_by_label("Supposed result").fill("99")
    press(page, "Show me")
    expect(page.locator("#what-if")).to_contain_text("Your best would become")
    page.locator("#why-not select").first.select_option("PPh3")
    press(page, "Compare")
    expect(page.locator("#why-not")).to_contain_text("Why not this run with ligand=PPh3?")

    follow(page, "Next runs")
    page.get_by_label("yield of run 21").evaluate(
        """cell => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text", "9.15\\r\\n80\\r\\nlost\\r\\nhigh\\r\\n");
            cell.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true}));
        }"""
    )
    press(page, "Save the results")
    expect(page.get_by_role("alert")).to_contain_text("Run 25: 'high' is not a result")
    assert study.result_count == 20
    page.get_by_label("yield of run 25").fill("62")
    page.keyboard.press("Enter")
    expect(page.locator("#messages")).to_contain_text("3 new")

    follow(page, "Results")
    follow(page, "Correct run 21")
    page.locator("#correct").get_by_label("yield").fill("91.5")
    press(page, "Save")
    expect(page.locator("#messages")).to_have_text("Corrected run 21.")
    follow(page, "History")
    expect(page.get_by_role("row").nth(1)).to_contain_text("corrected")
    follow(page, "Next runs")
    page.get_by_label("How many").fill("3")
    press(page, "Suggest runs")
    expect(page.locator(".reason")).to_have_count(3)
    assert study.results()["yield"].tolist()[20:] == [91.5, 80, 62]
    assert [run.id for run in study.pending] == [26, 27, 28]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_study_is_made_and_run_by_keyboard_and_its_text_stays_text(page, folder, tmp_path):
    def reach(name):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.evaluate(
                "(({labels, innerText}) => labels?.[0]?.innerText ?? innerText)(document.activeElement)"
            ).startswith(name):
                return
        pytest.fail(f"Tab does not reach {name}.")

    markup = "<img src=x onerror=oops()>"
    page.goto("/new/factors")
    typed = [
        ("Factor", markup),
        ("Levels", f"{markup}, b, c"),
        ("Outcome", markup + "!"),
        ("Name of", "typed\n"),
    ]
    for name, text in typed:
        reach(name)
        page.keyboard.type(text)
    page.wait_for_url("**/batch")
    reach("Suggest runs")
    page.keyboard.press("Enter")
    page.locator("input.cell").first.focus()
    page.wait_for_load_state()
    page.keyboard.type("1\n2\n3\n")
    expect(page.locator("#messages")).to_contain_text("3 new")

    study = ol.Study.open(folder / "typed.db")
    assert study.results()[markup + "!"].tolist() == [1, 2, 3]
    ol.explain.report(study, tmp_path / "report.html")
    for address in ("/studies/typed", (tmp_path / "report.html").as_uri()):
        page.goto(address)
        expect(page.locator(".ytick").filter(has_text=markup)).to_have_count(1)
        expect(page.locator("main img")).to_have_count(0)


def test_curves_drawn_with_the_mouse_become_the_prior(page, folder):
    page.goto("/new/sketch")
    for peak in (0.3, 0.75):
        page.locator("#canvas").scroll_into_view_if_needed()
        box = page.locator("#canvas rect").bounding_box()
        for across, down in (0.01, 0.9), (peak, 0.2), (0.99, 0.9):
            page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"], steps=4)
            if across == 0.01:
                page.mouse.down()
        page.mouse.up()
    page.get_by_label("Weight").last.fill("3")
    page.get_by_label("Name of the study").fill("drawn")
    press(page, "Use these curves as the prior")
    expect(page.locator(".legendtext").first).to_have_text("Curve 2: 75%")
    points = ol.Study.open(folder / "drawn.db").definition.belief.points
    peaks = points.loc[points.groupby("curve")["yield"].idxmax()]
    assert [*peaks.temperature, *peaks["yield"]] == pytest.approx([30, 75, 80, 80], abs=5)


def test_counts_give_a_split_and_a_comparison_can_be_cancelled(page, examples, folder):
    page.goto("/new/test")
    page.get_by_label("A file of counts").set_input_files(examples / "traffic_week1.csv")
    page.get_by_label("Name of the test").fill("checkout")
    page.get_by_label("Shares in steps").fill("5")
    press(page, "Create the test")
    expect(page.locator(".main-svg").first).to_be_visible()
    test = ol.TrafficTest.open(folder / "checkout.db")
    assert test.rules.step == 0.05
    expect(page.locator("#split dd")).to_have_text([f"{share:.1%}" for share in test.shares().values()])

    follow(page, "Compare policies")
    page.get_by_label("Experiments in a run").fill("100000")
    press(page, "Simulate")
    page.wait_for_url("**/compare/*")
    expect(page.get_by_role("progressbar")).to_be_visible()
    press(page, "Cancel")
    expect(page.get_by_role("heading", name="It was cancelled")).to_be_visible()
