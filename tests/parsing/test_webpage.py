import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.documents import read, refusal
from vysol_assets.splitting.markdown import scan


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<h2>A <i>b</i><a href='#a'>¶</a></h2><p>One\n two&nbsp;&amp;<br>three", "## A b\n\nOne two\xa0&\nthree"),
        ("<style>p{}</style><script>x()</script><nav>Home</nav><!-- note --><p>Kept", "Kept"),
        ("<h1>Vec <button>Copy</button></h1><h2><button>Why?</button></h2>", "# Vec\n\n## Why?"),
        ("<ol start=3><li>a<ul><li>b</ul><li>c</ol>", "3. a\n  - b\n4. c"),
        ("<pre>a\n\t```\n  b</pre>", "````\na\n\t```\n  b\n````"),
        ("<p>See <img alt='a map' src='data:image/png;base64,QUJD'> here", "See ![a map]() here"),
        ("<p>10<sup>2</sup> men<sup><a href='#n'>3</a></sup>, 4<sup><i>th</i></sup>", "10^2 men[3], 4th"),
        ("<p><ruby>猫<rp>(</rp><rt>ねこ</rt><rp>)</rp></ruby>だ", "猫だ"),
        (
            "<table><tr><th colspan=2>a<th>b<tr><td rowspan=2>c<td>d|e<td>f<tr><td>g<td><p>h<p>i</table>",
            "| a |  | b |\n| --- | --- | --- |\n| c | d\\|e | f |\n|  | g | h i |",
        ),
        ("<table><tr><td><h1>Title</h1>Left<td>Right</table>", "# Title\n\nLeft\n\nRight"),
        ("<?xml version='1.0'?><html><head><title/></head><body><p>Kept</p></body></html>", "Kept"),
        (
            "<p>2<sup>n+1</sup>, 755<sub>8</sub>, x<sub>i</sub>y, 2<sup>2<sup>n</sup></sup>",
            "2^(n+1), 755₈, x_(i)y, 2^(2^n)",
        ),
        ("<style>p .up{vertical-align:.4em} td{vertical-align:super}</style><p>10<b class=up>5</b>", "10^5"),
        ("<p>10<span style='position:relative;top:-.5em;font-size:70%'>5</span>", "10^5"),
        ("<p><s>was <b>£9</b></s> £4</p><del><p>One<p>Two</del>", "~~was £9~~ £4\n\n~~One~~\n\n~~Two~~"),
        (
            "<table><tr><th>a<th>b<tr style='text-decoration:line-through'><td>1<td>2",
            "| a | b |\n| --- | --- |\n| ~~1~~ | ~~2~~ |",
        ),
        ("<table><tr><th>a<th>b<tr><td>1<td><ol start=4><li>x<li>y", "| a | b |\n| --- | --- |\n| 1 | 4. x 5. y |"),
        ("<ul><li><div class='checkbox checkbox-on'></div><span>a</span></ul>", "- [x] a"),
        ("<p>25 <font face=Symbol>m</font>g", "25 μg"),
        ("<ul><li><input type=checkbox checked> a<li><input type=checkbox><p>b</ul>", "- [x] a\n- [ ] b"),
        (
            "<p>Boat: <input value=Tern><input type=hidden value=x><select><option>A<option selected>B</select>",
            "Boat: Tern B",
        ),
        ("<ol type=a start=26><li>x<li>y<li value=2>z</ol>", "z. x\naa. y\nb. z"),
        ("<style>ol{list-style:upper-roman}</style><ol reversed><li>x<li>y</ol>", "II. x\nI. y"),
        ("<p><math><msqrt><mfrac><mn>3</mn><mn>4</mn></mfrac></msqrt></math>", "$\\sqrt{\\frac{3}{4}}$"),
        ("<p><math><msup><mi>x</mi><mn>2</mn></msup></math><span class=katex-html>x2</span>", "$x^{2}$"),
        ("<p>Top<noscript>Please enable JavaScript.</noscript><noscript><p>The post</noscript>", "Top\n\nThe post"),
        ("<figure><img alt=Map><figcaption>The <i>north</i></figcaption></figure>", "![Map]() ![The north]()"),
        ("<p>1<sup>1</sup>/<sub>2</sub> cups, <sup>3</sup>&frasl;<sub>4</sub>", "1 1/2 cups, 3/4"),
        ("<p>12<b style='display:block'>34</b><button>5</button>6", "12 34 5 6"),
        ("<p><input type=checkbox id=navy> a <input type=radio id=menu-2 checked> b", "[ ] a [x] b"),
        ("<p><input type=checkbox id=nav-toggle>Menu", "Menu"),
        ("<noscript><p>We teach JavaScript on Mondays.</noscript>", "We teach JavaScript on Mondays."),
        ("<span>" * 5000 + "Deep", "Deep"),
    ],
    ids=lambda value: value[:20],
)
def test_a_page_becomes_markdown(write, page, text):
    assert read(write("a.html", page)).text == text + "\n"


@pytest.mark.parametrize("words", ["# note", "```", "Title<br>===", "&lt;script> opens a script", "&lt;!-- opens"])
def test_words_that_look_like_markup_neither_make_nor_hide_a_heading(write, words):
    text = read(write("a.html", f"<p>{words}</p><h1>Real</h1><p>&lt;/script> --> end")).text
    assert [heading.label for heading in scan(text).headings] == ["Real"]


@pytest.mark.parametrize(
    ("declared", "encoding", "text"),
    [
        ("koi8-r", "koi8-r", "Мир"),
        ("iso-8859-1", "cp1252", "“a”"),
        ("iso-8859-1", "utf-8", "Zoë"),
        ("x", "utf-16", "é"),
    ],
)
def test_a_declared_encoding_counts_unless_the_bytes_prove_another(write, declared, encoding, text):
    source = read(write("a.HTM", f"<meta charset={declared}><title>{text}s</title><p>{text}".encode(encoding)))
    assert (source.text, source.grouping.session) == (text + "\n", text + "s")


def _wrapped(children):
    tags = st.sampled_from(["div", "p", "b", "h2", "ul", "li", "pre", "blockquote", "a", "sup", "table", "dd"])
    return st.builds(_element, tags, st.lists(children, min_size=1, max_size=4))


def _element(tag, children):
    if tag == "table":
        return f"<table><tr>{''.join(f'<td>{child}</td>' for child in children)}</tr></table>"
    return f"<{tag}>{''.join(children)}</{tag}>"


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.recursive(st.just("@"), _wrapped, max_leaves=15))
def test_every_word_comes_out_once_and_in_order_however_it_is_nested(tmp_path_factory, shape):
    words = [f"w{number}x" for number in range(shape.count("@"))]
    path = tmp_path_factory.getbasetemp() / "nested.html"
    path.write_text(shape.replace("@", "{}").format(*words))
    assert re.findall(r"w\d+x", read(path).text) == words


def test_merged_cells_cannot_make_a_small_page_a_huge_table(write):
    page = "<table><tr>" + "<td rowspan=64 colspan=64>a" * 500 + "<tr><td>b" * 63
    text = read(write("a.html", page)).text
    assert (text.count("a"), text.count("b")) == (500, 63)
    assert len(text) < 5 * len(page)


def test_blocks_may_be_nested_to_a_stated_depth(write):
    assert read(write("a.html", "<ul><li>a" * 3000 + "</ul>" * 3000 + "<div>b</div>" * 11_000)).text.count("a") == 3000
    assert "nested more than 10,000 deep" in refusal(write("a.html", "<ul><li>a" * 30_000)).detail
