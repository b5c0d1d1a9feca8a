"""The built site in headless Chromium, with outside requests blocked. Run `make html` first."""

import importlib
import re
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import nbformat
import numpy as np
import pytest
import yaml
from playwright.sync_api import expect
from promptbook import style
from promptbook.solutions import CHECK, exercises_module

ROOT = Path(__file__).parents[2]
SITE = ROOT / "_build" / "html"
CONTENTS = yaml.safe_load((ROOT / "_toc.yml").read_text("utf-8"))
PAGES = [CONTENTS["root"], *(c["file"] for part in CONTENTS["parts"] for c in part["chapters"])]
NOTEBOOKS = [name for name in PAGES if (ROOT / f"{name}.ipynb").exists()]
ADDRESS = "http://127.0.0.1"  # the tests answer its requests, so none is sent
PHONE, DESKTOP = {"width": 390, "height": 700}, {"width": 1280, "height": 720}
# The layout has settled after the scripts' observers have run, and then what they asked for.
SETTLED = "async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame) }"

pytestmark = pytest.mark.skipif(not SITE.exists(), reason="the site is not built: run make html")


@contextmanager
def watched(browser):
    """A page on which a script's error or a failed request fails the test."""
    page, trouble = browser.new_page(), []
    page.route("http*://**", lambda route: route.abort())
    page.on("requestfailed", lambda request: trouble.append(request.url))
    # Jupyter Book declares THEBE_JS_URL twice on every page, harmlessly.
    page.on("pageerror", lambda error: "THEBE_JS_URL" in str(error) or trouble.append(error))
    yield page
    found = list(trouble)
    page.close()
    assert not found


@pytest.fixture
def page(browser):
    with watched(browser) as page:
        yield page


@pytest.fixture(scope="module", params=PAGES)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def loaded(browser, name):
    """Typesetting is slow, so the tests of one page share it."""
    with watched(browser) as page:
        visit(page, name)
        yield page


def visit(page, name):
    page.goto((SITE / f"{name}.html").as_uri())
    page.evaluate("async () => { await window.MathJax?.startup?.promise }")


def resize(page, size, unfolded=False):
    page.set_viewport_size(size)
    page.locator("article details").evaluate_all(
        "(all, open) => all.forEach(details => details.open = open)", unfolded
    )
    page.evaluate(SETTLED)
    return page


def test_page_works(loaded, name):
    page = resize(loaded, DESKTOP)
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

    # Citations and glossary links name an entry or a section.
    links = page.locator("article :is(p, td) a.internal").evaluate_all(
        "all => all.map(a => a.href)"
    )
    if not name.endswith("glossary"):
        links = [link for link in links if "references.html" in link or "glossary.html" in link]
    assert [link for link in links if not urlsplit(link).fragment] == []
    if name in NOTEBOOKS:
        assert any("glossary.html#" in link for link in links)

    # Figures are sharp, and formulas are not tab stops.
    figures = page.locator(".cell_output img:visible")
    assert all(figures.evaluate_all("all => all.map(i => i.naturalWidth >= 2 * i.width)"))
    assert page.locator("span.math[tabindex], span.math [tabindex]").count() == 0

    solutions = article.locator("details:has(> summary:text-matches('Hint|[Ss]olution'))")
    assert solutions.count() >= 6 or name not in NOTEBOOKS[1:]
    seen_before_and_after_a_click = solutions.evaluate_all(
        """all => all.map(details => {
            const seen = () => details.querySelector(':scope > :not(summary)').checkVisibility();
            const before = seen();
            details.querySelector('summary').click();
            return [before, seen()] })"""
    )
    assert seen_before_and_after_a_click == [[False, True]] * solutions.count()


def test_a_slider_changes_its_picture_and_moves_nothing(loaded, name):
    sliders = resize(loaded, PHONE).locator(".promptlib-slider").all()
    assert sliders or name not in NOTEBOOKS
    for slider in sliders:
        positions = slider.evaluate(
            """box => [...box.querySelectorAll('img')].map((_, i, frames) => {
                const control = Object.assign(box.querySelector('input'), { value: i });
                control.dispatchEvent(new Event('input'));
                const [shown, ...others] = frames.filter(frame => frame.checkVisibility());
                const { top, height } = shown.getBoundingClientRect();
                const value = box.querySelector('output').innerText.trim();
                const place = [top - box.getBoundingClientRect().top, height, others.length];
                const isNamed = shown.alt.endsWith(`: ${value})`);
                return { place, picture: shown.src, isNamed } })"""
        )
        assert len({position["picture"] for position in positions}) == len(positions) > 1
        for position in positions:
            assert position["isNamed"]
            assert position["place"] == pytest.approx([*positions[0]["place"][:2], 0], abs=0.1)


def test_nothing_is_cut_off_or_too_small_on_a_phone(loaded):
    page = resize(loaded, PHONE, unfolded=True)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    hidden = page.locator("article td:visible").evaluate_all(
        "all => all.filter(e => e.getBoundingClientRect().right > 390).map(e => e.textContent)"
    )
    assert hidden == []

    # Whatever is too wide for its box has a cue.
    uncued = page.locator("article.bd-article, article.bd-article *").evaluate_all(
        """all => all.filter(e => e.clientWidth > 1 && e.scrollWidth > e.clientWidth + 2
            && getComputedStyle(e).overflowX != 'visible'
            && !e.closest('mjx-assistive-mml, mjx-math')
            && !e.previousElementSibling?.matches('.promptlib-scroll-cue:not([hidden])'))
            .map(e => e.outerHTML.slice(0, 80) + e.textContent.slice(0, 80))"""
    )
    assert uncued == []
    beyond = page.locator("article :is(p, li) > span.math mjx-math > *").evaluate_all(
        """all => all.filter(e => e.getBoundingClientRect().right > 390 && !e.closest('table'))
            .map(e => e.closest('p, li').textContent)"""
    )
    assert beyond == []

    # A line may end within a formula only after a relation, an operator or a comma.
    broken = page.locator("article span.math mjx-math").evaluate_all(
        """all => all.flatMap(formula => [...formula.querySelectorAll(':scope > :not(span)')]
            .filter((part, i, parts) => i + 1 < parts.length
                && parts[i + 1].getBoundingClientRect().right < part.getBoundingClientRect().left
                && !part.matches('mjx-mo[space], mjx-mo:has(.mjx-c2C)'))
            .map(() => formula.parentNode.textContent))"""
    )
    assert broken == []

    figures = page.locator(".cell_output img:visible").evaluate_all(
        "all => all.map(i => [i.naturalWidth, i.getBoundingClientRect().width])"
    )
    for pixels, shown in figures:
        assert style.SMALLEST_POINTS / 72 * style.DPI * shown / pixels >= 11

    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_the_landing_pages_explorer_is_on_the_first_screen(page):
    visit(page, CONTENTS["root"])
    expect(page.locator("article select").first).to_be_in_viewport()
    expect(page.locator("article .cell_output svg").first).to_be_in_viewport(ratio=0.8)


def test_after_going_back_the_landing_pages_bound_is_that_of_its_prompts(served):
    def state():
        menus = served.locator("article select")
        expect(menus.first).to_be_visible()
        chosen = menus.evaluate_all("all => all.map(menu => menu.selectedIndex)")
        return chosen, served.locator("article .errors").all_text_contents()

    served.goto(f"{ADDRESS}/{CONTENTS['root']}.html")
    first = state()
    served.get_by_label("Prompt for cat").select_option(label="black cat")
    second = state()
    served.goto(f"{ADDRESS}/book/appendix/running.html")
    served.go_back()  # Playwright turns the back/forward cache off
    served.wait_for_timeout(500)  # the browser restores controls just after the page has loaded
    assert first[1] != second[1] and state() in (first, second)


@pytest.mark.parametrize("width", [390, 1280])
def test_the_headers_buttons_show_the_keyboards_focus(page, width):
    page.set_viewport_size({"width": width, "height": 700})
    visit(page, "book/18-your-own-images")
    page.keyboard.press("Tab")
    buttons = page.locator(".bd-header-article button:visible").all()
    assert len(buttons) >= 3
    for button in buttons:
        button.focus()
        expect(button).to_have_css("outline-style", "solid")
        expect(button).to_have_css("outline-width", "3px")


@pytest.mark.parametrize(
    ("source", "link", "heading"),
    [
        ("book/18-your-own-images", "p a:has-text('Langford (2005)')", "Langford 2005"),
        ("book/appendix/glossary", "#gibbs-posterior p a", "The Gibbs posterior"),
        ("book/appendix/running", "p a:has-text('calculator')", "A calculator"),
        ("book/intro", "p a:has-text('PAC-Bayes bound')", "PAC-Bayes bound"),
    ],
)
def test_a_link_lands_on_its_heading(page, source, link, heading):
    visit(page, source)
    page.locator(f"article {link}").first.click()
    expect(page.locator("article :is(h2, h3)", has_text=heading)).to_be_in_viewport()


def test_the_apis_table_of_jobs_leads_to_its_entries(page):
    visit(page, "book/appendix/api")
    page.locator("article td a[href$='#promptlib.certify']").first.click()
    expect(page.locator("[id='promptlib.certify']")).to_be_in_viewport()


def test_the_page_checks_numbers_as_the_notebook_does_and_sends_the_rest_there(loaded, name):
    exercises = []
    if name in NOTEBOOKS[1:]:
        notebook = nbformat.read(ROOT / f"{name}.ipynb", as_version=4)
        module = importlib.import_module(exercises_module(notebook))
        for cell in notebook.cells:
            if "exercise" in (tags := cell.metadata.get("tags", [])) and "in-page" not in tags:
                exercises += [getattr(module, found) for found, _ in CHECK.findall(cell.source)]
    article = loaded.locator("article.bd-article")
    assert "Replace the ... and run the cell again" not in article.text_content()
    assert article.get_by_text("needs Python").count() >= sum(bool(e.cases) for e in exercises)

    forms = article.locator("form.promptlib-answer").all()
    for form, exercise in zip(forms, [e for e in exercises if not e.cases], strict=True):
        solution = np.asarray(exercise.solution)
        near = [] if solution.dtype == bool else [solution * 1.013, solution * 77]
        answers = [solution, *near, [1] * 17, *exercise.mistakes.values()]
        messages = form.evaluate(
            """(form, answers) => answers.map(answer => {
                form.querySelector('input').value = answer;
                form.requestSubmit();
                return form.querySelector('output').textContent })""",
            [", ".join(map(str, np.ravel(answer).tolist())) for answer in answers],
        )
        for answer, message in zip(answers, messages, strict=True):
            assert message.startswith(exercise.check(answer).message)


@pytest.fixture
def served(browser):
    """A page to which the site is served at ADDRESS. Search excerpts need more than file://."""
    page = browser.new_page()
    page.route("**", lambda route: route.abort())
    page.route(
        f"{ADDRESS}/**",
        lambda route: route.fulfill(path=SITE / urlsplit(route.request.url).path[1:]),
    )
    yield page
    page.unroute_all(behavior="ignoreErrors")
    page.close()


def test_an_answer_is_checked_before_mathjax_has_loaded(served):
    served.route("**/tex-chtml.js*", lambda route: None)  # it never arrives
    served.goto(url := f"{ADDRESS}/book/18-your-own-images.html", wait_until="commit")
    form = served.locator("form.promptlib-answer").first
    form.locator("input").fill("40")
    form.locator("input").press("Enter")
    expect(form.locator("output")).to_have_text("Correct.")
    assert served.url == url and served.locator("mjx-container").count() == 0


@pytest.mark.parametrize(
    ("words", "entry", "target"),
    [
        ("Occam", "Occam bound", "glossary.html#"),
        ("prior", "Prior", "glossary.html#"),
        ("Occam's razor", "Occam’s razor", "02-concentration.html"),
        ("pl.certify", "promptlib.certify", "api.html#"),
        ("pl.bounds.occam()", "promptlib.bounds.occam", "api.html#"),
    ],
)
def test_a_search_leads_with_the_definition(page, words, entry, target):
    page.goto(f"{(SITE / 'search.html').as_uri()}?q={words}")
    expect(page.locator(".search-summary")).to_contain_text("Search finished")
    first = page.locator("ul.search li a").first
    assert first.text_content().endswith(entry)
    assert target in first.get_attribute("href")


def test_a_search_shows_no_latex(served):
    served.goto(f"{ADDRESS}/search.html?q=Hoeffding")
    expect(served.locator(".search-summary")).to_contain_text("Search finished")
    served.wait_for_load_state("networkidle")
    excerpts = served.locator("ul.search p.context")
    expect(excerpts.filter(has_text="[formula]").first).to_be_visible()
    assert not re.search(r"[\\$]", served.locator("ul.search").text_content())


def test_a_wide_table_becomes_cards_that_name_their_columns(page):
    visit(resize(page, PHONE), "book/18-your-own-images")
    cards = page.locator(".promptlib-table .promptlib-cards").first
    heading = cards.locator("thead th").last.text_content()
    expect(cards.locator("td:last-child small:visible").first).to_have_text(heading)
    resize(page, {"width": 1600, "height": 900})
    expect(page.locator(".promptlib-cards, .promptlib-label:visible")).to_have_count(0)


def test_a_short_name_in_a_table_stays_on_one_line(page):
    visit(resize(page, {"width": 1280, "height": 900}), "book/17-results")
    count_lines = """cells => cells.map(cell => {
        const text = new Range();
        text.selectNode(cell.lastChild);
        return text.getClientRects().length;
    })"""
    cells = page.locator(".promptlib-table td:first-child", has_text="CIFAR-100")
    assert set(cells.evaluate_all(count_lines)) == {1}
    expect(page.locator(".promptlib-cards")).to_have_count(0)


def test_a_phone_does_not_squeeze_sentences_into_narrow_columns(page):
    visit(resize(page, PHONE), "book/17-results")
    scorecard = page.locator("table", has_text="Verdict")
    expect(scorecard).to_have_class(re.compile("promptlib-cards"))


def test_a_tap_on_a_section_closes_the_drawer_and_goes_there(page):
    visit(resize(page, PHONE), "book/18-your-own-images")
    page.locator(".secondary-toggle:visible").first.click()
    page.locator("dialog[open]").get_by_role("link", name="Exercises").click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.locator("article h2", has_text="Exercises")).to_be_in_viewport()


def test_the_chapter_menu_opens_on_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    visit(page, "book/18-your-own-images")
    link = page.locator(".bd-sidebar-primary a", has_text="References")
    first = page.locator(".bd-sidebar-primary .toctree-l1 a").first
    expect(first).not_to_be_in_viewport()
    page.locator(".primary-toggle:visible").first.click()
    expect(first).to_be_in_viewport()
    link.click()
    expect(page.locator("article.bd-article h1")).to_contain_text("References")
