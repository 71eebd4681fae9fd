"""A page as its reader sees it."""

import re
from base64 import b64decode
from html import unescape
from types import SimpleNamespace
from xml.etree import ElementTree

NAMES = ["<script>alert(1)</script>", r"$a_b$ & \$5", "_hidden", "прогноз", "توقعات", "予測モデル"]


def visible(text):
    return re.sub("[\u200b\u2068\u2069]", "", text)


def read_page(html):
    """Its `headline`, all its `text`, the `labels` in its pictures, and its `size` in bytes."""
    pictures = [ElementTree.fromstring(b64decode(data)) for data in re.findall(r'base64,([^"]+)', html)]
    headline = re.search(r'(?:"headline"|<strong)>(.*?)</', html)[1]
    return SimpleNamespace(
        headline=visible(unescape(headline)),
        text=visible(unescape(" ".join(re.sub(r"<[^>]*>", " ", html).split()))),
        labels=[visible(text.text or "") for svg in pictures for text in svg.iterfind(".//{*}text")],
        pictures=len(pictures),
        size=len(html.encode()),
    )
