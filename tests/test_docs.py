import re
import subprocess
import sys
from pathlib import Path

import pytest

import learned_kernel as lk
from learned_kernel.weights import RULES

ROOT = Path(__file__).parents[1]
PAGES = {p: p.read_text("utf-8") for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```python" in PAGES[p]], ids=lambda p: p.name
)
def test_the_examples_run(page, tmp_path):
    code = "\n".join(re.findall(r"```python\n(.*?)```", PAGES[page], re.DOTALL))
    assert "assert" in code
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_and_make_targets_exist(page):
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", PAGES[page]):
        assert (page.parent / link).exists(), link
    for target in re.findall(r"(?:^|`)make ([a-z-]+)", PAGES[page], re.MULTILINE):
        assert f"\n{target}:" in (ROOT / "Makefile").read_text("utf-8")


def test_every_public_name_and_model_is_in_the_manual():
    assert not [name for name in lk.__all__ if name not in PAGES[ROOT / "docs" / "api.md"]]
    for name in " ".join(names for _, _, names in RULES).split():
        assert re.sub("Regressor|Classifier|CV", "", name) in PAGES[ROOT / "docs" / "models.md"]
