"""The built site in headless Chromium, with outside requests blocked. Run `make html` first."""

from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import pytest
import yaml
from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]
SITE = ROOT / "_build" / "html"
CONTENTS = yaml.safe_load((ROOT / "_toc.yml").read_text("utf-8"))
PAGES = [CONTENTS["root"], *(c["file"] for part in CONTENTS["parts"] for c in part["chapters"])]

pytestmark = pytest.mark.skipif(not SITE.exists(), reason="the site is not built: run make html")


@pytest.fixture
def page(browser):
    page, trouble = browser.new_page(), []
    page.route("http*://**", lambda route: route.abort())
    page.on("requestfailed", lambda request: trouble.append(request.url))
    # Jupyter Book declares THEBE_JS_URL twice on every page, harmlessly.
    page.on("pageerror", lambda error: "THEBE_JS_URL" in str(error) or trouble.append(error))
    yield page
    found = list(trouble)
    page.close()
    assert not found


def visit(page, name):
    page.goto((SITE / f"{name}.html").as_uri())
    page.evaluate("async () => { await window.MathJax?.startup?.promise }")


@pytest.mark.parametrize("name", PAGES)
def test_page_works(page, name):
    visit(page, name)
    article = page.locator("article.bd-article")

    assert article.locator(".math:not(:has(mjx-container)), mjx-merror").count() == 0
    prose = article.locator("p, li, td").evaluate_all(
        """all => all.map(e => {
            const copy = e.cloneNode(true);
            copy.querySelectorAll('code, .math').forEach(part => part.remove());
            return copy.textContent })"""
    )
    assert [text for text in prose if "$" in text] == []

    images = article.locator("img").evaluate_all("all => all.map(i => [i.naturalWidth, i.alt])")
    assert all(width and len(alt) > 15 and "_images" not in alt for width, alt in images)

    for link in set(page.locator("a[href]").evaluate_all("all => all.map(a => a.href)")):
        address = urlsplit(link)
        if address.scheme == "file":
            target = Path(url2pathname(address.path))
            assert target.exists(), link
            if address.fragment:
                assert f'id="{unquote(address.fragment)}"' in target.read_text("utf-8"), link

    sliders = article.locator(".promptlib-slider").all()
    assert sliders or "appendix" in name
    for slider in sliders:
        control, shown = slider.locator("input"), set()
        for position in range(int(control.get_attribute("max")) + 1):
            control.fill(str(position))
            shown.add(slider.locator("img:visible").evaluate("image => image.src"))
        assert len(shown) == slider.locator("img").count() > 1

    solutions = article.locator("details:has(> summary:text-matches('Hint|[Ss]olution'))")
    solutions = solutions.or_(article.locator(".tag_hide-cell > details")).all()
    assert len(solutions) >= 8 or "appendix" in name or name == CONTENTS["root"]
    for solution in solutions:
        content = solution.locator("> :not(summary)").first
        expect(content).to_be_hidden()
        solution.locator("> summary").evaluate("summary => summary.click()")
        expect(content).to_be_visible()


@pytest.mark.parametrize("name", PAGES)
def test_page_is_no_wider_than_a_phone(page, name):
    page.set_viewport_size({"width": 375, "height": 700})
    visit(page, name)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_the_landing_pages_slider_is_on_the_first_screen(page):
    visit(page, CONTENTS["root"])
    expect(page.locator(".promptlib-slider img:visible").first).to_be_in_viewport(ratio=0.8)


def test_the_chapter_menu_opens_on_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    visit(page, PAGES[2])
    link = page.locator(".bd-sidebar-primary a", has_text="References")
    first = page.locator(".bd-sidebar-primary .toctree-l1 a").first
    expect(first).not_to_be_in_viewport()
    page.locator(".primary-toggle:visible").first.click()
    expect(first).to_be_in_viewport()
    link.click()
    expect(page.locator("article.bd-article h1")).to_contain_text("References")
