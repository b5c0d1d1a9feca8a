"""A chapter's first run must show the same outputs as its later ones."""

import subprocess
import sys

HUB_IMPORTED_FIRST = """
from huggingface_hub.utils import are_progress_bars_disabled, logging
from promptbook import set_up
set_up()
print(are_progress_bars_disabled(), logging.get_verbosity() == logging.ERROR)
"""


def test_set_up_hides_download_bars_even_after_the_hub_client_has_read_its_environment():
    printed = subprocess.check_output([sys.executable, "-c", HUB_IMPORTED_FIRST], text=True)
    assert printed.split() == ["True", "True"]
