import contextlib

import pytest
from browser import PROGRAM, Browser

pytestmark = pytest.mark.skipif(PROGRAM is None, reason="Chromium is not installed")

MARKS = "[...document.querySelectorAll('mark')].map((m) => [m.textContent, m.dataset.label, m.parentNode.localName])"
STATUS = "document.querySelector('#status').textContent"
MARKUP = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with contextlib.closing(Browser(tmp_path_factory.mktemp("profile"))) as opened:
        yield opened


@pytest.fixture
def page(browser, port):
    browser.evaluate("document.body.replaceChildren()")
    browser.send("Page.navigate", url=f"http://127.0.0.1:{port}/")
    browser.wait_for("document.querySelector('#model').textContent.includes('czech-names')")
    return browser


def test_a_pasted_text_shows_nested_entities_and_its_markup_stays_text(page):
    text = f"Jan Novák žije v Praze.\n\n{MARKUP}"
    page.evaluate("document.querySelector('textarea').focus()")
    page.send("Input.insertText", text=text)
    page.evaluate("document.querySelector('button').click()")
    page.wait_for(f"{STATUS}.endsWith('entities')")
    expected = [["Jan Novák", "P", "p"], ["Jan", "pf", "mark"], ["Novák", "ps", "mark"], ["Praze", "gu", "p"]]
    assert page.evaluate(MARKS)[:4] == expected
    assert page.evaluate("document.querySelector('article p').textContent") == text
    assert page.evaluate("[window.ran ?? 0, document.images.length]") == [0, 0]
    assert page.screenshot().startswith(b"\x89PNG")


def test_dropped_files(page, tmp_path):
    lines = "".join(
        f"<TextLine><TextEquiv><Unicode>{text}</Unicode></TextEquiv></TextLine>" for text in ["V Pra-", "ze je."]
    )
    files = {
        "page.xml": f"<PcGts><Page><TextRegion>{lines}</TextRegion></Page></PcGts>",
        "cut.xml": "<alto>",
        "big.txt": "a" * 300000,
    }
    for name, status in [
        ("cut.xml", "cut.xml:1: damaged XML"),
        ("big.txt", "limit of 200000 bytes"),
        ("page.xml", "1 entity"),
    ]:
        (tmp_path / name).write_text(files[name])
        page.drop(tmp_path / name)
        page.wait_for(f"{STATUS}.includes({status!r})")
    assert page.evaluate(MARKS) == [["Praze", "gu", "p"]]


def test_the_written_page_stands_alone_and_its_index_leads_to_the_entities(browser, kronika, nested_model, tmp_path):
    (tmp_path / "a.txt").write_text("V Praze je Jan Novák.")
    (tmp_path / "b.txt").write_text(f"Marie Tichá žije v Praze.\n\n{MARKUP}")
    kronika("tag", "--model", nested_model, tmp_path, "-o", tmp_path / "out.html")
    browser.send("Page.navigate", url=(tmp_path / "out.html").as_uri())
    browser.wait_for("document.title === 'Named entities' && document.readyState === 'complete'")
    row = "[...document.querySelectorAll('li')].find((row) => row.textContent.startsWith('Praze'))"
    assert browser.evaluate(f"{row}.textContent") == "Praze 2× 1 2"
    browser.evaluate(f"{row}.lastChild.click()")
    assert (
        browser.wait_for("document.querySelector(':target').closest('article').firstElementChild.textContent")
        == "2 b.txt"
    )
    assert browser.evaluate("[window.ran ?? 0, performance.getEntriesByType('resource').length]") == [0, 0]
