"""Fetches a dashboard and all that its first page links to, which finds a file that the wheel lacks."""

import html
import re
import sys
from urllib.parse import urljoin
from urllib.request import ProxyHandler, build_opener

url = sys.argv[1]
fetch = build_opener(ProxyHandler({})).open
links = set(re.findall(r'(?:href|src)="([^"#][^"]*)"', fetch(url).read().decode()))
assert any(".css" in link for link in links), "the page has no style sheet"
for link in links:
    fetch(urljoin(url, html.unescape(link))).read()
print(f"Fetched the dashboard and {len(links)} links")
